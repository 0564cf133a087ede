"""The files as they are on disk, named as git would name their content."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from gate.repo.git import Git
from gate.repo.suite_outputs import without_outputs
from gate.repo.trees import EVERYTHING, SUBMODULE, SYMLINK, Commit, Files, refuse_links
from gate.support.errors import Refusal
from gate.support.files import read_bytes
from gate.support.hashing import digest
from gate.support.paths import RUNS

# What tools leave behind says nothing about the code, even where no .gitignore names it.
LITTER = (
    *(f"{RUNS}/", "__pycache__/", "node_modules/", ".venv/", "*.egg-info/", ".pytest_cache/"),
    *(".deepeval/", ".vitest-evals/", ".DS_Store", "*.casegate-tmp"),
)
_WATCHED = "H"  # git's tag for an entry that is neither assume-unchanged nor skip-worktree
_SPARSE = "Ss"


@dataclass
class WorkingTree:
    """Each listing is made once, when it is first needed."""

    root: Path
    git: Git | None
    tracked_only: bool = False  # in a workflow, untracked files come from earlier steps

    def afresh(self) -> "WorkingTree":
        return replace(self)

    @cached_property
    def commit(self) -> str | None:
        return self.git.commit("HEAD") if self.git else None

    @cached_property
    def committed(self) -> Files:
        return Commit(self.git, self.commit).files if self.git and self.commit else {}

    @cached_property
    def files(self) -> Files | None:
        if self.git is None:
            return None
        return self.tracked | without_outputs(self.root, self.untracked)

    @cached_property
    def tracked(self) -> Files:
        if self.git is None:
            return {}
        files, doubtful = {}, set(self.git.paths("ls-files", "--modified", EVERYTHING))
        for row in self.git.paths("ls-files", "-v", "--stage", EVERYTHING):
            facts, path = row.split("\t", 1)
            tag, mode, name, _ = facts.split()
            files[path] = f"{mode} {name}"
            is_left_out = tag in _SPARSE and not os.path.lexists(self.root / path)
            if (tag != _WATCHED or mode == SUBMODULE) and not is_left_out:
                doubtful.add(path)
        now = self.hashed(doubtful, files)
        for path in doubtful - now.keys():
            del files[path]
        return files | now

    @cached_property
    def untracked(self) -> Files:
        if self.git is None or self.tracked_only:
            return {}
        options = ["--others", "--exclude-standard", *(f"-x{name}" for name in LITTER)]
        paths = self.git.paths("ls-files", *options, EVERYTHING)
        return self.hashed(path.removesuffix("/") for path in paths)

    @cached_property
    def ignored(self) -> list[str]:
        """Return what git ignores. A folder ends in a slash, and stands for all that is in it."""
        options = ("--others", "--ignored", "--exclude-standard", "--directory")
        return self.git.paths("ls-files", *options, EVERYTHING) if self.git else []

    def hashed(self, paths: Iterable[str], index: Files | None = None) -> Files:
        """Return those of the paths that exist, each with its mode and the id of its content."""
        if self.git is None:
            return {}
        index = index or {}
        found, plain = {}, {}
        for path in paths:
            file = self.root / path
            if file.is_symlink():
                target = os.fsencode(file.readlink())
                name = self.git.output("hash-object", "--stdin", stdin=target).decode().strip()
                found[path] = f"{SYMLINK} {name}"
            elif file.is_file():
                plain[path] = self._mode(file, index.get(path))
            elif (file / ".git").exists():
                found[path] = f"{SUBMODULE} {self._submodule_state(self.git, file)}"
            elif file.is_dir() and index.get(path, "").startswith(SUBMODULE):
                found[path] = index[path]  # it is not checked out
        names = self._content_ids(self.git, list(plain))
        return found | {path: f"{plain[path]} {name}" for path, name in names.items()}

    def _content_ids(self, git: Git, paths: list[str]) -> dict[str, str]:
        """Hash the files, leaving out any that a running suite has deleted meanwhile.

        One that cannot be read gets an id that matches nothing.
        """
        if not paths:
            return {}
        listing = b"\n".join(_quoted(self.root / path) for path in paths)
        try:
            names = git.output("hash-object", "--stdin-paths", stdin=listing).decode().split()
        except Refusal:
            if len(paths) > 1:
                half = len(paths) // 2
                return self._content_ids(git, paths[:half]) | self._content_ids(git, paths[half:])
            return {paths[0]: os.urandom(8).hex()} if (self.root / paths[0]).exists() else {}
        return dict(zip(paths, names, strict=True))

    def _mode(self, file: Path, indexed: str | None) -> str:
        if not self._has_file_modes:
            return (indexed or "100644")[:6]
        return "100755" if os.access(file, os.X_OK) else "100644"

    @cached_property
    def _has_file_modes(self) -> bool:
        return (
            self.git is not None and self.git.line("config", "--bool", "core.fileMode") != "false"
        )

    def _submodule_state(self, git: Git, folder: Path) -> str | None:
        inner = WorkingTree(folder, replace(git, root=folder), self.tracked_only)
        return inner.commit if inner.files == inner.committed else digest(inner.files)

    def read(self, path: str) -> bytes | None:
        refuse_links(self.committed, path)
        return read_bytes(self.root / path) if os.path.lexists(self.root / path) else None


def _quoted(path: Path) -> bytes:
    """Return a path as git reads it on a line of its own, whatever it holds."""
    return b'"%b"' % re.sub(rb'["\\\n\r]', lambda found: b"\\%03o" % found[0][0], os.fsencode(path))
