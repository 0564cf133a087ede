"""Chooses among a tree's files by folder or by glob, quickly enough for a large repository."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from functools import cache, cached_property
from typing import TYPE_CHECKING

from gate.repo.trees import SUBMODULE, SYMLINK, Files
from gate.support.errors import Refusal
from gate.support.hashing import digest

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

Globs = tuple[str, ...]


class Listing:
    def __init__(self, files: Files) -> None:
        self.files = files
        self._matches: dict[Globs, Files] = {}
        self._digests: dict[Globs, str] = {}

    @cached_property
    def _sorted(self) -> list[str]:
        return sorted(self.files)

    @cached_property
    def gateways(self) -> list[str]:
        """Return the links and submodules. Each is one entry that may stand for many files."""
        return [path for path, one in self.files.items() if one.startswith((SYMLINK, SUBMODULE))]

    def under(self, place: str) -> list[str]:
        if place == ".":
            return self._sorted
        # "0" is the character after "/".
        start, end = (bisect_left(self._sorted, place + last) for last in "/0")
        return self._sorted[start:end] + ([place] if place in self.files else [])

    def each_match(self, globs: Globs) -> Iterator[str]:
        places = {fixed_start(glob) for glob in globs if not glob.startswith("!")}
        for place in ["."] if "." in places else places:
            yield from filter(spec(globs).match_file, self.under(place))

    def matching(self, globs: Globs) -> Files:
        """Return the files that the globs choose; with no globs, all of them."""
        if not globs:
            return self.files
        if globs not in self._matches:
            self._matches[globs] = {path: self.files[path] for path in self.each_match(globs)}
        return self._matches[globs]

    def digest_of(self, globs: Globs) -> str:
        if globs not in self._digests:
            self._digests[globs] = digest(self.matching(globs))
        return self._digests[globs]


@cache
def spec(globs: Globs) -> "GitIgnoreSpec":
    from pathspec import GitIgnoreSpec  # slow to load, and only `inputs` needs it

    try:
        return GitIgnoreSpec.from_lines(re.sub(r"^(!?)\./", r"\1/", glob) for glob in globs)
    except ValueError as error:
        raise Refusal(
            f"`inputs` holds a bad glob: {error}. Write it as you would in .gitignore."
        ) from error


@cache
def fixed_start(glob: str) -> str:
    """Return the file or folder that holds all that the glob can match."""
    glob = glob.strip().removeprefix("!").rstrip("/")
    if "/" not in glob:  # as in .gitignore, it matches at any depth
        return "."
    parts = []
    for part in glob.removeprefix("./").lstrip("/").split("/"):
        if re.search(r"[*?[\\]", part):
            break
        parts.append(part)
    return "/".join(parts) or "."
