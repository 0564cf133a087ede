"""Follows a suite's source to the files that it imports or names. Nothing is run."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from functools import cached_property

from gate.init.repository import JAVASCRIPT, SOURCE, Repository, folders_above, join, parent

_PYTHON_IMPORT = re.compile(
    r"^[ \t]*(?:from[ \t]+([\w.]+)[ \t]+import[ \t]+(\([^)]*\)|.+)|import[ \t]+(.+))", re.MULTILINE
)
_JAVASCRIPT_IMPORT = re.compile(r"""\b(?:from|import|require)\s*\(?\s*["']([^"'\n]+)["']""")
_QUOTED = re.compile(r"""["'`/}]([\w./*@-]{2,200})(?=["'`])|["'`]([\w./*@-]{2,200})/[${]""")
_FILE_ADDRESS = re.compile(r"file://([\w./*@-]+)")
_WORD = re.compile(r"[\w./*-]+[./][\w*-]+")
_TEST_GLOB = re.compile(r"\*\.(?:test|spec|eval)\.|\*\.[jt]sx?$")  # as in a runner's config
_MANIFEST = re.compile(
    r"(?:^|/)(?:package|pyproject|pnpm-workspace|tsconfig[\w.]*|[\w-]+-lock)\.\w+$"
)
_COMMENT = re.compile(r"^[ \t]*(?:#|//|/?\*).*", re.MULTILINE)
_DOCSTRING = re.compile(r'^[ \t]*""".*?"""', re.MULTILINE | re.DOTALL)


def code(text: str) -> str:
    """Return source without the comments and docstrings that stand on lines of their own."""
    return _COMMENT.sub("", _DOCSTRING.sub("", text))


def python_modules(text: str) -> Iterator[str]:
    """Yield each module that Python source may import."""
    for package, names, modules in _PYTHON_IMPORT.findall(text):
        if modules:
            yield from re.findall(r"(?:^|,)\s*([\w.]+)", modules)
            continue
        yield package
        dot = "" if package.endswith(".") else "."
        yield from (f"{package}{dot}{name}" for name in re.findall(r"\w+", names))


def javascript_modules(text: str) -> list[str]:
    return _JAVASCRIPT_IMPORT.findall(text)


class Imports:
    """Which of a repository's files lead to which."""

    def __init__(self, repository: Repository) -> None:
        self.repository = repository
        self._loads: dict[str, set[str]] = {}

    def reach(self, start: Iterable[str]) -> dict[str, int]:
        """Return the source files that these load, each with the number of imports to it."""
        distances = dict.fromkeys(sorted(start), 0)
        queue = list(distances)
        for file in queue:
            for other in sorted(self.loads(file) - distances.keys()):
                distances[other] = distances[file] + 1
                queue.append(other)
        return distances

    def loads(self, file: str) -> set[str]:
        """Return the source files that one file imports, or names in order to run them."""
        if file not in self._loads:
            text = code(self.repository.text(file))
            found = {other for other in self.names(file) if other.endswith(SOURCE)}
            if file.endswith(".py"):
                # A quoted module is one that a framework or `python -m` imports.
                quoted = re.findall(r"""["']([a-z]\w*[_.][\w.]+)(?::\w+)?["']""", text)
                for module in {*python_modules(text), *quoted}:
                    found.update(self._python_files(file, module))
                found.update(self.repository.upwards(file, "conftest.py") if _is_test(file) else ())
            elif file.endswith(JAVASCRIPT):
                for module in javascript_modules(text):
                    found.update(self._javascript_files(file, module))
            self._loads[file] = found & self.repository.files
        return self._loads[file]

    def names(self, file: str) -> set[str]:
        """Return the files and folders that one file names, from any folder above it."""
        repository = self.repository
        found, above = set(), folders_above(file)
        for word in self.words(file):
            for path in {join(folder, word.lstrip("/")) for folder in above}:
                if "*" in path and re.search(r"\w", word) and not _TEST_GLOB.search(word):
                    found |= {other for other in repository.files if fnmatchcase(other, path)}
                elif path not in above and (path in repository.files or path in repository.folders):
                    found.add(path)
        return found

    def words(self, file: str) -> set[str]:
        """Return whatever in a file could be a path, or the end of one."""
        if _MANIFEST.search(file):  # it names what the project has, not what one suite uses
            return set()
        text = code(self.repository.text(file))
        if not file.endswith((".py", *JAVASCRIPT)):
            return {*_FILE_ADDRESS.findall(text), *_WORD.findall(text.replace("file://", " "))}
        text = _JAVASCRIPT_IMPORT.sub("", text)
        return {whole or start for whole, start in _QUOTED.findall(text)}

    @cached_property
    def packages(self) -> dict[str, str]:
        """The folder of each npm package in the repository, by its name."""
        manifests = self.repository.by_name.get("package.json", [])
        return {
            str(self.repository.document(manifest).get("name")): parent(manifest)
            for manifest in sorted(manifests, key=len, reverse=True)
        }

    def _python_files(self, file: str, module: str) -> list[str]:
        parts = [part for part in module.split(".") if part]
        if module.startswith("."):
            dots = len(module) - len(module.lstrip("."))
            roots = folders_above(file)[dots - 1 : dots]
        else:
            projects = map(parent, self.repository.by_name.get("pyproject.toml", []))
            folders = (*folders_above(file), *projects)
            roots = [root for folder in folders for root in (folder, join(folder, "src"))]
        for root in roots:
            path = join(root, "/".join(parts))
            if {f"{path}.py", f"{path}/__init__.py"} & self.repository.files:
                packages = [join(root, "/".join(parts[:end])) for end in range(1, len(parts))]
                starts = [f"{package}/__init__.py" for package in (*packages, path)]
                return [f"{path}.py", f"{path}/__main__.py", *starts]
        return []

    def _javascript_files(self, file: str, module: str) -> list[str]:
        for path in self._javascript_paths(file, module):
            stem = re.sub(r"\.[cm]?jsx?$", "", path)  # TypeScript imports a.ts as a.js
            endings = [*JAVASCRIPT, *(f"/index{ending}" for ending in JAVASCRIPT)]
            for candidate in (path, *(posixpath.normpath(stem + ending) for ending in endings)):
                if candidate in self.repository.files:
                    return [candidate]
        return []

    def _javascript_paths(self, file: str, module: str) -> list[str]:
        module = module.partition("?")[0]
        if module.startswith("."):
            return [join(parent(file), module)]
        for name, folder in self.packages.items():
            if f"{module}/".startswith(f"{name}/"):
                inside = module[len(name) + 1 :]
                return [join(folder, f"src/{inside}"), join(folder, inside)]
        if "/" not in module:
            return []
        inside = re.sub(r"^(?:[@~]/|[@#$])", "", module)  # the usual aliases of a source folder
        folders = folders_above(file)
        return [join(folder, path) for folder in folders for path in (f"src/{inside}", inside)]


def _is_test(file: str) -> bool:
    return bool(re.search(r"(^|/)test_[^/]*$|_test\.py$", file))
