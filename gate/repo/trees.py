"""The files of a commit, and the interface that the working tree shares with it.

A tree lists the whole repository. In a project below its root, other paths start with `../`.
"""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Protocol

from gate.repo.git import Git
from gate.support.errors import Refusal

Files = dict[str, str]  # path -> "mode object-id"
SYMLINK, SUBMODULE = "120000", "160000"
EVERYTHING = ":/"  # git's name for the root of the repository


class Tree(Protocol):
    @property
    def commit(self) -> str | None: ...

    @property
    def files(self) -> Files | None:
        """Return None when the files cannot be listed, so nothing may be assumed unchanged."""

    def read(self, path: str) -> bytes | None:
        """Return None only when the file is certainly absent."""


@dataclass
class Commit:
    git: Git
    commit: str

    @cached_property
    def files(self) -> Files:
        files = {}
        for row in self.git.paths("ls-tree", "-r", self.commit, EVERYTHING):
            facts, path = row.split("\t", 1)
            mode, _, name = facts.split()
            files[path] = f"{mode} {name}"
        return files

    def read(self, path: str) -> bytes | None:
        refuse_links(self.files, path)
        if path not in self.files:
            return None
        if (content := self.git.blob(self.files[path].split()[1], path)) is None:
            raise Refusal(f"This clone lacks {path} at {self.commit[:7]}. Fetch that commit whole.")
        return content


def refuse_links(files: Files, path: str) -> None:
    """Refuse a path behind a link. A commit does not hold it, which reads as "no baseline"."""
    for part in (Path(path), *Path(path).parents):
        if files.get(part.as_posix(), "").startswith((SYMLINK, SUBMODULE)):
            raise Refusal(
                f"{path} is behind a symbolic link or a submodule. "
                "Keep it as a plain file of the repository."
            )


def changed_paths(before: Files, after: Files) -> list[str]:
    return sorted({path for path, _ in before.items() ^ after.items()})
