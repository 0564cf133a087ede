"""The history branch in a clone, read and written without touching the working tree."""

import tempfile
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Protocol

from gate.repo.git import Git
from gate.support.errors import Refusal
from gate.support.log import Log
from gate.support.paths import BRANCH

_LOCAL, _REMOTE = f"refs/heads/{BRANCH}", f"refs/remotes/origin/{BRANCH}"
_NO_SUCH_REF = 2  # the exit code of `git ls-remote --exit-code`
_AUTHOR = {
    f"GIT_{role}_{key}": value
    for role in ("AUTHOR", "COMMITTER")
    for key, value in (("NAME", "casegate"), ("EMAIL", "casegate@invalid"))
}
Changes = Mapping[str, str | None]  # the new text of each file, or None to delete it


class Branch(Protocol):
    def tip(self) -> str | None:
        """Return the branch's commit, or None if there is certainly no such branch."""

    def read(self, path: str, commit: str | None = None) -> bytes | None:
        """Return a file of one of its commits, by default the latest."""

    def parent(self, commit: str) -> str | None: ...

    def append(self, parent: str | None, files: Changes, message: str) -> bool:
        """Add one commit, all or nothing. Return False if the branch has left `parent`."""

    def is_ancestor(self, commit: str, of: str | None) -> bool:
        """Return True if a commit of the project leads to `of`, or to the default branch's tip."""


def origin_lacks_the_branch(git: Git, env: dict[str, str] | None = None) -> bool:
    """Return True if origin answers, and has no such branch."""
    return git.exit_code("ls-remote", "--exit-code", "origin", _LOCAL, env=env) == _NO_SUCH_REF


class LocalBranch:
    """The local branch or origin's, whichever is ahead. Where they have parted, origin's."""

    def __init__(self, git: Git, log: Log) -> None:
        self.git, self._log = git, log

    def tip(self) -> str | None:
        return self._tip

    @cached_property
    def _tip(self) -> str | None:
        try:
            if self._is_narrow():
                self.fetch()
        except Refusal as refusal:  # most such clones have no history to fetch, and no access
            self._log.say(f"{refusal} Going on with what this clone has.")
        return self._ahead()

    def _ahead(self) -> str | None:
        local, remote = self.git.commit(_LOCAL), self.git.commit(_REMOTE)
        if local and remote and self.git.is_ancestor(remote, local):
            return local
        return remote or local

    def _is_narrow(self) -> bool:
        """Return True for a clone that `git fetch` does not bring the branch to, as in most CI."""
        if not self.has_origin:
            return False
        wanted = self.git.line("config", "--get-all", "remote.origin.fetch") or ""
        return "refs/heads/*" not in wanted or self.git.is_shallow()

    @cached_property
    def has_origin(self) -> bool:
        return self.git.line("config", "remote.origin.url") is not None

    def fetch(self) -> None:
        """Bring origin's branch up to date, or forget it if origin has none."""
        if not self.git.fetch("--no-tags", "origin", f"+{_LOCAL}:{_REMOTE}"):
            if not origin_lacks_the_branch(self.git):
                raise Refusal(
                    f"Could not fetch {BRANCH} from origin. Give this job access to origin."
                )
            self.git.ask("update-ref", "-d", _REMOTE)
        self._tip = self._ahead()

    def read(self, path: str, commit: str | None = None) -> bytes | None:
        commit = commit or self.tip()
        if commit is None or not self.git.output("ls-tree", "--full-tree", commit, "--", path):
            return None
        if (content := self.git.blob(f"{commit}:{path}", path)) is None:
            raise Refusal(f"This clone lacks {path} of {BRANCH}. Fetch that branch whole.")
        return content

    def parent(self, commit: str) -> str | None:
        return self.git.commit(f"{commit}^")

    def is_ancestor(self, commit: str, of: str | None) -> bool:
        if self._leads_to(commit, of):
            return True
        if not self.git.is_shallow():
            return False
        if not self.git.fetch("--unshallow", "--no-tags", "origin"):
            raise Refusal(
                "This clone is shallow, so the commits in the history cannot be placed. "
                "Run `git fetch --unshallow`."
            )
        return self._leads_to(commit, of)

    def _leads_to(self, commit: str, of: str | None) -> bool:
        tips = [of] if of else self.git.default_tips()
        return any(self.git.is_ancestor(commit, tip) for tip in tips)

    def append(self, parent: str | None, files: Changes, message: str) -> bool:
        return self._move_local(parent, self._commit(parent, files, message))

    def _commit(self, parent: str | None, files: Changes, message: str) -> str:
        if f"branch {_LOCAL}" in (self.git.line("worktree", "list", "--porcelain") or "").split(
            "\n"
        ):
            raise Refusal(f"{BRANCH} is checked out, so it cannot be moved. Switch away from it.")
        git = Git(Path(self.git.line("rev-parse", "--show-toplevel") or self.git.root))
        entries = []
        for path, text in files.items():
            blob = git.output("hash-object", "-w", "--stdin", stdin=(text or "").encode()).decode()
            entries.append(f"{'0' if text is None else '100644'} {blob.strip()}\t{path}\0")
        with tempfile.TemporaryDirectory() as folder:
            env = _AUTHOR | {"GIT_INDEX_FILE": str(Path(folder, "index"))}
            git.output("read-tree", parent or "--empty", env=env)
            git.output(
                "update-index", "-z", "--index-info", stdin="".join(entries).encode(), env=env
            )
            tree = git.output("write-tree", env=env).decode().strip()
        parents = ["-p", parent] if parent else []
        return (
            git.output("commit-tree", tree, *parents, "-m", message, env=_AUTHOR).decode().strip()
        )

    def _move_local(self, parent: str | None, commit: str) -> bool:
        local = self.git.commit(_LOCAL)
        is_current = self._ahead() == parent
        moved = is_current and self.git.ask("update-ref", _LOCAL, commit, local or "") is not None
        if is_current and not moved and self.git.commit(_LOCAL) == local:
            self.git.output("update-ref", _LOCAL, commit, local or "")  # or say why it cannot
            moved = True
        self._tip = self._ahead()
        return moved


class PushedBranch(LocalBranch):
    """A commit counts once origin has taken it."""

    def fetch(self) -> None:
        """Fetch the default branch too, or a later commit would look lost to a force push."""
        super().fetch()
        if name := self.git.default_branch():
            self.git.fetch("--no-tags", "origin", f"+refs/heads/{name}:refs/remotes/origin/{name}")

    def append(self, parent: str | None, files: Changes, message: str) -> bool:
        return self.push(self._commit(parent, files, message))

    def push(self, commit: str) -> bool:
        """Return False if another job got there first."""
        seen = self.git.commit(_REMOTE)
        try:
            self.git.output("push", "--quiet", "--no-verify", "origin", f"{commit}:{_LOCAL}")
        except Refusal as refusal:
            self.fetch()
            if self.git.commit(_REMOTE) != seen:
                return False
            self.git.output("update-ref", _LOCAL, commit)
            raise Refusal(
                f"Origin refused the branch {BRANCH}, so it is recorded only in this clone. Let "
                f"this job push that branch, and exempt it from the repository's rules. {refusal}"
            ) from refusal
        for ref in (_LOCAL, _REMOTE):
            self.git.output("update-ref", ref, commit)
        self._tip = commit
        return True

    def push_unpushed(self) -> None:
        tip = self.tip()
        if tip and tip != self.git.commit(_REMOTE):
            self.push(tip)
