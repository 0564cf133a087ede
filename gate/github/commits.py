"""Commits that the checkout lacks, and new commits made through the API."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import quote

from github import InputGitTreeElement

from gate.github.client import Client, GitHubError, calling
from gate.repo.git import Git
from gate.repo.trees import Commit, Files, Tree, refuse_links


@dataclass
class RemoteCommit:
    client: Client
    git: Git
    commit: str

    @cached_property
    def files(self) -> Files | None:
        try:
            with calling(f"list the files of commit {self.commit[:7]}"):
                tree = self.client.json(f"git/trees/{self.commit}", recursive="1")
                entries = (entry for entry in tree["tree"] if entry["type"] != "tree")
                return (
                    None
                    if tree.get("truncated")
                    else {e["path"]: f"{e['mode']} {e['sha']}" for e in entries}
                )
        except GitHubError:
            # A file's 404 may be read as "absent" only once the commit itself is known to be there.
            with calling(
                f"read the base commit {self.commit[:7]} (`fetch-depth: 2` on the checkout spares this call)"
            ):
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
    with calling(
        f"read {path} at {ref[:12]}"
    ):  # the raw type, since the usual one is empty past 1 MB
        return client.download(
            f"contents/{quote(path)}", "application/vnd.github.raw+json", ref=ref
        )


def tree_of(client: Client, git: Git, commit: str) -> Tree:
    """From the checkout, else from a fetch (which works while the checkout keeps its credentials), else the API."""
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


def branch_head(client: Client, branch: str) -> str:
    with calling(f"read the branch {branch}"):
        return str(client.json(f"git/ref/heads/{quote(branch)}")["object"]["sha"])


def create_commit(client: Client, parent: str, files: Mapping[str, str], message: str) -> str:
    """With no author named, GitHub signs it. No branch moves, so a kill here changes nothing."""
    repository = client.repository
    with calling("create the baseline's commit (it needs `contents: write`)"):
        before = repository.get_git_commit(parent).complete()
        elements = [
            InputGitTreeElement(path, "100644", "blob", content=text)
            for path, text in files.items()
        ]
        return repository.create_git_commit(
            message, repository.create_git_tree(elements, before.tree), [before]
        ).sha


def move_branch(client: Client, branch: str, commit: str, force: bool) -> None:
    with calling(f"update the branch {branch}"):
        path = f"/repos/{client.name}/git/refs/heads/{quote(branch)}"
        client.api.requester.requestJsonAndCheck(
            "PATCH", path, input={"sha": commit, "force": force}
        )


def set_branch(client: Client, branch: str, commit: str) -> None:
    try:
        with calling(f"create the branch {branch}"):
            client.repository.create_git_ref(f"refs/heads/{branch}", commit)
    except GitHubError:
        move_branch(client, branch, commit, force=True)
