"""Follows a suite's source to the files that it imports or names. Nothing is run."""

import posixpath
import re
import sys
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from functools import cached_property

from gate.init.names import is_test
from gate.init.repository import JAVASCRIPT, SOURCE, Repository, folders_above, join, parent

_PYTHON_IMPORT = re.compile(
    r"^[ \t]*(?:from[ \t]+([\w.]+)[ \t]+import[ \t]+(\([^)]*\)|.+)|import[ \t]+(.+))", re.MULTILINE
)
_JAVASCRIPT_IMPORT = re.compile(r"""\b(?:from|import|require)\s*\(?\s*["']([^"'\n]+)["']""")
_QUOTED = re.compile(r"""["'`/}]([\w./*@-]{2,200})(?=["'`])|["'`}]([\w./*@-]{2,200})/[${]""")
_QUOTED_WITH_SPACES = re.compile(r"""["'`]([\w./-]+(?: [\w./-]+){1,6})(?=["'`])""")
_ALIAS = re.compile(r""""([^"*]+)\*?"\s*:\s*\[\s*"([^"*]+)""")  # in a tsconfig's `paths`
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


def code_of(repository: Repository, files: Iterable[str]) -> str:
    """Return the code of several files as one text."""
    return "\n".join(code(repository.text(file)) for file in files)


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
                if is_test(file):
                    found.update(self.repository.upwards(file, "conftest.py"))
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
        words = {whole or start for whole, start in _QUOTED.findall(text)}
        return words.union(_QUOTED_WITH_SPACES.findall(text))

    @cached_property
    def packages(self) -> dict[str, str]:
        """The folder of each npm package in the repository, by its name."""
        manifests = self.repository.by_name.get("package.json", [])
        return {
            str(self.repository.document(manifest).get("name")): parent(manifest)
            for manifest in sorted(manifests, key=len, reverse=True)
        }

    def python_roots(self, file: str) -> set[str]:
        """Return the folders besides its own that must be on Python's path for a file's imports."""
        modules = python_modules(code(self.repository.text(file)))
        roots = (
            self._python_root(file, module)
            for module in modules
            if module.partition(".")[0] not in ("", *sys.stdlib_module_names)
        )
        return {root for root in roots if root and root != parent(file)}

    def built_imports(self, file: str) -> set[str]:
        """Return the paths that a file imports and git does not see, such as a build's output."""
        modules = javascript_modules(code(self.repository.text(file)))
        return {
            join(parent(file), module)
            for module in modules
            if module.startswith(".") and not self._javascript_files(file, module)
        }

    def _python_root(self, file: str, module: str) -> str | None:
        """Return the folder that a module is imported from, if the repository has the module."""
        if module.startswith("."):
            dots = len(module) - len(module.lstrip("."))
            roots = folders_above(file)[dots - 1 : dots]
        else:
            projects = map(parent, self.repository.by_name.get("pyproject.toml", []))
            folders = (*folders_above(file), *projects)
            roots = [root for folder in folders for root in (folder, join(folder, "src"))]
        for root in roots:
            path = join(root, module.strip(".").replace(".", "/"))
            if {f"{path}.py", f"{path}/__init__.py"} & self.repository.files:
                return root
        return None

    def _python_files(self, file: str, module: str) -> list[str]:
        root = self._python_root(file, module)
        if root is None:
            return []
        parts = module.strip(".").split(".")
        packages = [join(root, "/".join(parts[: end + 1])) for end in range(len(parts))]
        starts = [f"{package}/__init__.py" for package in packages]
        return [f"{packages[-1]}.py", f"{packages[-1]}/__main__.py", *starts]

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
                main = str(self.repository.document(join(folder, "package.json")).get("main"))
                # Where the entry point is built, the manifest stands for the package.
                paths = (f"src/{inside}", inside, main, "package.json")
                return [join(folder, path) for path in paths]
        for config in self.repository.upwards(file, "tsconfig.json", "tsconfig.base.json"):
            text = self.repository.text(config)  # it may hold comments, and so is no JSON
            base = "".join(re.findall(r'"baseUrl"\s*:\s*"([^"]*)', text))
            for alias, target in _ALIAS.findall(text.partition('"paths"')[2]):
                if module == alias or (alias.endswith("/") and module.startswith(alias)):
                    return [join(join(parent(config), base), target + module.removeprefix(alias))]
        if "/" not in module:
            return []
        inside = re.sub(r"^(?:[@~]/|[@#$])", "", module)  # the usual aliases of a source folder
        folders = folders_above(file)
        return [join(folder, path) for folder in folders for path in (f"src/{inside}", inside)]
