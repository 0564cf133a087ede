"""The files of a commit and of the working tree, behind one interface."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Protocol

from gate.repo.git import Git
from gate.support.errors import Refusal
from gate.support.files import read_bytes
from gate.support.paths import RUNS

Files = dict[str, str]  # path -> "mode object-id"
SYMLINK, SUBMODULE = "120000", "160000"

# What tools leave behind says nothing about the code, even where no .gitignore names it.
_LITTER = (
    *(f"{RUNS}/", "__pycache__/", "node_modules/", ".venv/", "*.egg-info/", ".pytest_cache/"),
    *(".deepeval/", ".vitest-evals/", ".DS_Store", "*.casegate-tmp"),
)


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
        rows = (row.split("\t", 1) for row in self.git.paths("ls-tree", "-r", self.commit))
        return {path: f"{facts.split()[0]} {facts.split()[2]}" for facts, path in rows}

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


@dataclass
class WorkingTree:
    root: Path
    git: Git | None
    tracked_only: bool = False  # in a workflow, untracked files come from earlier steps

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
        rows = (row.split("\t", 1) for row in self.git.paths("ls-files", "--stage"))
        files = {path: facts.rpartition(" ")[0] for facts, path in rows}
        others = (
            []
            if self.tracked_only
            else ["--others", "--exclude-standard", *(f"-x{name}" for name in _LITTER)]
        )
        plain = []
        for path in dict.fromkeys(self.git.paths("ls-files", "--modified", *others)):
            file = self.root / path
            if not os.path.lexists(file):
                files.pop(path, None)
            elif file.is_file() and not file.is_symlink() and path.isprintable():
                plain.append(path)
            else:
                files[path] = (
                    f"{SUBMODULE} {os.urandom(8).hex()}"  # changed in a way that cannot be hashed
                )
        if plain:
            listing = os.fsencode("\n".join(str(self.root / path) for path in plain))
            blobs = self.git.output("hash-object", "--stdin-paths", stdin=listing).decode().split()
            files |= {
                path: f"{files.get(path, '100644')[:6]} {blob}"
                for path, blob in zip(plain, blobs, strict=True)
            }
        return files

    def read(self, path: str) -> bytes | None:
        refuse_links(self.committed, path)
        return read_bytes(self.root / path) if os.path.lexists(self.root / path) else None


def changed_paths(before: Files, after: Files) -> list[str]:
    return sorted({path for path, _ in before.items() ^ after.items()})
