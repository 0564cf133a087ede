"""The git commands that casegate needs. Paths are relative to the project's root."""

import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

from gate.support.errors import Refusal
from gate.support.files import check_size
from gate.support.paths import BRANCH

FETCH_SECONDS = 120
_ANSWER_SECONDS = 10


@dataclass(frozen=True)
class Git:
    root: Path
    trust_owner: bool = False  # in a container, the workspace belongs to another user

    def ask(self, *args: str, stdin: bytes = b"", timeout: float | None = None) -> bytes | None:
        """Return the command's output, or None when it fails."""
        done = self._run(args, stdin, timeout)
        return done.stdout if done and done.returncode == 0 else None

    def exit_code(self, *args: str, env: dict[str, str] | None = None) -> int | None:
        done = self._run(args, b"", _ANSWER_SECONDS, env)
        return done.returncode if done else None

    def output(self, *args: str, stdin: bytes = b"", env: dict[str, str] | None = None) -> bytes:
        done = self._run(args, stdin, None, env)
        if not done or done.returncode:
            cause = done.stderr.decode(errors="replace").strip() if done else ""
            raise Refusal(f"git {args[0]} failed: {cause}")
        return done.stdout

    def _run(
        self,
        args: tuple[str, ...],
        stdin: bytes,
        timeout: float | None,
        env: dict[str, str] | None = None,
    ) -> "subprocess.CompletedProcess[bytes] | None":
        options = ["-c", f"safe.directory={self.root}"] if self.trust_owner else []
        env = {**os.environ, **(env or {}), "GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0"}
        try:
            return subprocess.run(
                ["git", *options, *args],
                cwd=self.root,
                env=env,
                input=stdin,
                capture_output=True,
                timeout=timeout,
            )
        except subprocess.TimeoutExpired:
            return None
        except FileNotFoundError as error:
            raise Refusal("git is not on PATH. Install it.") from error

    def line(self, *args: str) -> str | None:
        return (self.ask(*args) or b"").decode(errors="replace").strip() or None

    def paths(self, *args: str) -> list[str]:
        return [
            os.fsdecode(entry)
            for entry in self.output(args[0], "-z", *args[1:]).split(b"\0")
            if entry
        ]

    def commit(self, ref: str) -> str | None:
        return self.line(
            "rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}"
        )

    def blob(self, name: str, path: str) -> bytes | None:
        if (size := self.line("cat-file", "-s", name)) is None:
            return None
        check_size(int(size), path)
        return self.output("cat-file", "blob", name)

    def parents(self, commit: str) -> list[str]:
        """Read the parents from the object, since a shallow clone hides them elsewhere."""
        header = (
            self.output("cat-file", "commit", commit).decode(errors="replace").partition("\n\n")[0]
        )
        return [
            line.removeprefix("parent ")
            for line in header.split("\n")
            if line.startswith("parent ")
        ]

    def is_ancestor(self, commit: str, of: str) -> bool:
        return self.ask("merge-base", "--is-ancestor", "--end-of-options", commit, of) is not None

    def is_shallow(self) -> bool:
        return self.line("rev-parse", "--is-shallow-repository") == "true"

    def fetch(self, *args: str) -> bool:
        return (
            self.ask("fetch", "--quiet", "--no-recurse-submodules", *args, timeout=FETCH_SECONDS)
            is not None
        )

    def default_branch(self) -> str | None:
        """Return the remote's default branch, else a usual one, else the only one there is."""
        listed = (
            self.line("for-each-ref", "--format=%(refname)", "refs/heads", "refs/remotes/origin")
            or ""
        )
        names = {_branch_name(ref) for ref in listed.split()} - {BRANCH}
        remote = _branch_name(
            self.line("symbolic-ref", "--quiet", "refs/remotes/origin/HEAD") or ""
        )
        usual = (
            remote,
            self.line("config", "--local", "init.defaultBranch"),
            "main",
            "trunk",
            "master",
        )
        for name in usual:
            if name in names:
                return name
        return names.pop() if len(names) == 1 and not self.line("remote") else None

    def default_tips(self) -> list[str]:
        """Return the commits of the default branch: origin's and the local one."""
        branch = self.default_branch()
        refs = (f"refs/remotes/origin/{branch}", f"refs/heads/{branch}") if branch else ()
        return list(filter(None, map(self.commit, refs)))

    def merge_base(self, branch: str) -> str | None:
        """Return the merge base with the remote's branch or the local one, whichever is nearer."""
        local, remote = f"refs/heads/{branch}", f"refs/remotes/origin/{branch}"
        refs = [ref for ref in (remote, local) if self.commit(ref)]
        if self.line("symbolic-ref", "-q", "HEAD") == local:
            refs = refs[:1]  # on the branch itself, the change is what was not pushed
        return self.line("merge-base", "HEAD", *refs)


def _branch_name(ref: str) -> str:
    return ref.removeprefix("refs/heads/").removeprefix("refs/remotes/origin/")
