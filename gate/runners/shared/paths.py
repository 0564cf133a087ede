"""Looking through a suite's files, and naming them the same way in every checkout."""

import os
import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatch
from itertools import islice
from pathlib import Path
from typing import Any

from gate.support.errors import Refusal
from gate.support.files import parse_json, read_results

_FOREIGN_FOLDERS = {"node_modules", "site-packages", "__pycache__", "eval-runs"}
_MAX_FOLDERS = 2_000
_MAX_PEEK_BYTES = 64 * 2**10


def suite_files(suite: Path, *patterns: str) -> Iterator[Path]:
    """Yield the project's own files with such names, at or under a path.

    The search is bounded, to stay quick.
    """
    for folder, names in islice(_walk(suite), _MAX_FOLDERS):
        for name in sorted(names):
            if any(fnmatch(name, pattern) for pattern in patterns):
                yield folder / name


def _walk(top: Path) -> Iterator[tuple[Path, list[str]]]:
    """Yield each folder and the names of its files, leaving out dependencies."""
    if top.is_file():
        yield top.parent, [top.name]
    for folder, folders, names in os.walk(top):
        if "pyvenv.cfg" in names or "conda-meta" in folders:
            folders.clear()
            continue
        folders[:] = sorted(
            name for name in folders if not name.startswith(".") and name not in _FOREIGN_FOLDERS
        )
        yield Path(folder), names


def peek(path: Path) -> bytes:
    """Return the start of a file, or nothing when it cannot be read."""
    try:
        if not path.is_file():
            return b""
        with path.open("rb") as stream:
            return stream.read(_MAX_PEEK_BYTES)
    except OSError:
        return b""


def is_plain_file(path: Path) -> bool:
    """Return True for a file that is not a link, which could put any other file in a report."""
    return path.is_file() and not path.is_symlink()


def read_json(path: Path) -> Any:
    return parse_json(read_results(path), path)


def read_objects(path: Path) -> list[dict[str, Any]]:
    """Return the JSON objects of a file that grows line by line, and may be absent.

    A line that is still being written, or that a kill cut off, is left out.
    """
    if not path.is_file():
        return []
    entries = []
    for line in read_results(path).split("\n"):
        try:
            entries.append(parse_json(line, path))
        except Refusal:
            continue
    return [entry for entry in entries if isinstance(entry, dict)]


def any_holds(files: Iterable[Path], pattern: bytes) -> bool:
    """Return True if the start of any of the files matches the pattern."""
    return any(re.search(pattern, peek(file)) for file in files)


def folders_up(root: Path, path: str) -> list[Path]:
    """Return the suite's folder, then each one above it as far as the root."""
    suite = root / path
    return [
        folder
        for folder in (suite, *suite.parents)
        if folder.is_relative_to(root) and folder.is_dir()
    ]


def base_name(path: str) -> str:
    """Return the last part of a path from any system."""
    return path.replace("\\", "/").rstrip("/").rpartition("/")[2]


def in_repository(path: str, root: Path) -> str | None:
    """Return a file's path from the root, or None when it is not in the repository.

    The path may have been written in another checkout, so its longest tail that exists counts.
    """
    parts = [part for part in path.replace("\\", "/").split("/") if part not in ("", ".")]
    if Path(path).is_relative_to(root):
        return Path(path).relative_to(root).as_posix()
    tails = ("/".join(parts[start:]) for start in range(max(0, len(parts) - 30), len(parts)))
    for tail in tails:
        if ".." not in tail.split("/") and os.path.isfile(root / tail):  # noqa: PTH113
            return tail
    return None
