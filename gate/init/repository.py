"""A repository's files, as `init` reads them. Paths are text, from the root."""

import json
import posixpath
import tomllib
from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any

import yaml

from gate.support.log import Log
from gate.support.paths import is_under

JAVASCRIPT = (".ts", ".tsx", ".mts", ".cts", ".js", ".jsx", ".mjs", ".cjs")
YAML = (".yaml", ".yml")
SOURCE = (".py", ".sh", *JAVASCRIPT, *YAML)
_MAX_CHARACTERS = 4_000_000


class Repository:
    """The files that git sees, each read once at most."""

    def __init__(self, root: Path, paths: Iterable[str], log: Log) -> None:
        self.root, self._log = root, log
        self.files = {path for path in paths if (root / path).is_file()}
        self._texts: dict[str, str] = {}
        self._documents: dict[str, dict[str, Any]] = {}

    @cached_property
    def folders(self) -> set[str]:
        return {folder for file in self.files for folder in folders_above(file)}

    @cached_property
    def by_name(self) -> dict[str, list[str]]:
        """The files, by the last part of their path."""
        index: dict[str, list[str]] = {}
        for file in sorted(self.files):
            index.setdefault(posixpath.basename(file), []).append(file)
        return index

    @cached_property
    def _by_folder(self) -> dict[str, list[str]]:
        index: dict[str, list[str]] = {}
        for file in sorted(self.files):
            index.setdefault(parent(file), []).append(file)
        return index

    def under(self, path: str) -> list[str]:
        return sorted(file for file in self.files if is_under(file, path))

    def named(self, folder: str, pattern: str) -> list[str]:
        """Return the files directly in a folder whose names match a glob."""
        files = self._by_folder.get(folder, [])
        return [file for file in files if fnmatchcase(posixpath.basename(file), pattern)]

    def upwards(self, path: str, *names: str) -> list[str]:
        """Return the files of these names in the path's folder and above it, nearest first."""
        folders = [path, *folders_above(path)]
        candidates = (join(folder, name) for folder in folders for name in names)
        return [file for file in candidates if file in self.files]

    def text(self, file: str) -> str:
        """Return a file's text, which is empty if git does not see the file."""
        if file in self.files and file not in self._texts:
            with (self.root / file).open(encoding="utf-8-sig", errors="replace") as stream:
                self._texts[file] = stream.read(_MAX_CHARACTERS)
        return self._texts.get(file, "")

    def document(self, file: str) -> dict[str, Any]:
        """Return the mapping in a JSON, TOML or YAML file, which is empty if there is none."""
        if file not in self._documents:
            self._documents[file] = mapping(self._parse(file))
        return self._documents[file]

    def _parse(self, file: str) -> object:
        text = self.text(file)
        try:
            if file.endswith(".json"):
                return json.loads(text or "{}")
            if file.endswith(".toml"):
                return tomllib.loads(text)
            # Every value stays text: otherwise `on` is True, and Python 3.10 is 3.1.
            return yaml.load(text, yaml.BaseLoader)
        except (ValueError, RecursionError, yaml.YAMLError) as error:
            cause = " ".join(str(error).split())
            self._log.say(f"Learnt nothing from {file}, which cannot be parsed: {cause}")
            return None


def mapping(value: object, *keys: str) -> dict[str, Any]:
    """Return the mapping that these keys lead to, or an empty one."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def sequence(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def join(folder: str, path: str) -> str:
    return posixpath.normpath(posixpath.join(folder, path))


def parent(path: str) -> str:
    return posixpath.dirname(path) or "."


def folders_above(path: str) -> list[str]:
    """Return the folders that hold a path, from the nearest to the root."""
    return [str(folder) for folder in PurePosixPath(path).parents]
