"""Commits that the checkout lacks, and new commits made through the API."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any
from urllib.parse import quote

from github import InputGitTreeElement

from gate.github.client import Client, GitHubError, calling
from gate.repo.git import Git
from gate.repo.history_branch import Changes
from gate.repo.trees import Commit, Files, Tree, refuse_links

# GitHub does not document which of these a protected branch answers.
REFUSED = (403, 405, 409, 422)
_MOST_COMPARED_FILES = 300


@dataclass
class RemoteCommit:
    """A commit that is read through the API."""

    client: Client
    git: Git
    commit: str

    @cached_property
    def files(self) -> Files | None:
        """The commit's files, or None if GitHub did not list them all."""
        short = self.commit[:7]
        try:
            with calling(f"list the files of commit {short}"):
                tree = self.client.json(f"git/trees/{self.commit}", recursive="1")
                if tree.get("truncated"):
                    return None
                return {
                    entry["path"]: f"{entry['mode']} {entry['sha']}"
                    for entry in tree["tree"]
                    if entry["type"] != "tree"
                }
        except GitHubError:
            # A file's 404 means "absent" only once the commit is known to exist.
            hint = "`fetch-depth: 2` on the checkout spares this call"
            with calling(f"read the base commit {short} ({hint})"):
                self.client.json(f"git/commits/{self.commit}")
            return None

    def read(self, path: str) -> bytes | None:
        if self.files is not None:
            refuse_links(self.files, path)
            if path not in self.files:
                return None
            if (unchanged := self.git.blob(self.files[path].split()[1], path)) is not None:
                return unchanged
        try:
            return read_file(self.client, path, self.commit)
        except GitHubError as error:
            if error.status == 404 and self.files is None:
                return None
            raise


def read_file(client: Client, path: str, ref: str) -> bytes:
    # The raw media type, since the usual one is empty past 1 MB.
    with calling(f"read {path} at {ref.removeprefix('refs/heads/')[:16]}"):
        return client.download(
            f"contents/{quote(path)}", "application/vnd.github.raw+json", ref=ref
        )


def read_if_present(client: Client, path: str, ref: str) -> bytes | None:
    """Return a file of a commit that is known to exist, or None if it has no such file."""
    try:
        return read_file(client, path, ref)
    except GitHubError as error:
        if error.status == 404:
            return None
        raise


def tree_of(client: Client, git: Git, commit: str) -> Tree:
    """Return a commit's files: from the checkout, else from a fetch, else through the API."""
    if git.commit(commit) or (
        git.is_shallow() and git.fetch("--depth=1", "--no-tags", "origin", commit)
    ):
        return Commit(git, commit)
    return RemoteCommit(client, git, commit)


def merge_base(client: Client, base: str, head: str) -> str:
    with calling("find the merge base (`fetch-depth: 0` on the checkout spares this call)"):
        return str(
            client.json(f"compare/{quote(base)}...{head}", per_page=1)["merge_base_commit"]["sha"]
        )


def compare(client: Client, base: str, head: str) -> Any:
    """Return GitHub's comparison: the merge base, and the commits and files since it."""
    with calling(f"compare {head[:12]} with {base[:12]}"):
        return client.json(f"compare/{quote(base)}...{head}")


def changed_paths(client: Client, base: str, head: str) -> list[str] | None:
    """Return the paths that differ, or None if there are more than GitHub lists."""
    files = compare(client, base, head)["files"]
    if len(files) >= _MOST_COMPARED_FILES:
        return None
    return [file[key] for file in files for key in ("filename", "previous_filename") if key in file]


def is_ancestor(client: Client, commit: str, of: str) -> bool:
    return commit == of or merge_base(client, of, commit) == commit


def branches_under(client: Client, folder: str) -> dict[str, str]:
    """Return the commit of each branch whose name is FOLDER/...."""
    with calling(f"list the branches under {folder}/"):
        refs = client.json(f"git/matching-refs/heads/{quote(folder)}")
        found = {ref["ref"].removeprefix("refs/heads/"): ref["object"]["sha"] for ref in refs}
    return {name: commit for name, commit in found.items() if name.startswith(f"{folder}/")}


def branch_head(client: Client, branch: str) -> str:
    with calling(f"read the branch {branch}"):
        return str(client.json(f"git/ref/heads/{quote(branch)}")["object"]["sha"])


def create_commit(client: Client, parent: str | None, files: Changes, message: str) -> str:
    """Create a commit and move no branch. It names no author, so that GitHub signs it."""
    repository = client.repository
    with calling("create a commit (it needs `contents: write`)"):
        parents = [repository.get_git_commit(parent).complete()] if parent else []
        elements = [_tree_entry(path, text) for path, text in files.items()]
        tree = repository.create_git_tree(elements, *(before.tree for before in parents))
        return repository.create_git_commit(message, tree, parents).sha


def _tree_entry(path: str, text: str | None) -> InputGitTreeElement:
    if text is None:
        return InputGitTreeElement(path, "100644", "blob", sha=None)
    return InputGitTreeElement(path, "100644", "blob", content=text)


def move_branch(client: Client, branch: str, commit: str, force: bool) -> None:
    with calling(f"update the branch {branch}"):
        client.send("PATCH", f"git/refs/heads/{quote(branch)}", {"sha": commit, "force": force})


def delete_branch(client: Client, branch: str) -> None:
    with calling(f"delete the branch {branch}"):
        client.send("DELETE", f"git/refs/heads/{quote(branch)}")


def create_branch(client: Client, branch: str, commit: str) -> None:
    with calling(f"create the branch {branch}"):
        client.repository.create_git_ref(f"refs/heads/{branch}", commit)


def set_branch(client: Client, branch: str, commit: str) -> None:
    """Create the branch at the commit, or force it there."""
    try:
        create_branch(client, branch, commit)
    except GitHubError:
        move_branch(client, branch, commit, force=True)
