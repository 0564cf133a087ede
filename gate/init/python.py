"""Works out how a suite's Python project is installed, and how a program starts in it."""

import posixpath
import re
import shlex
from collections.abc import Collection
from dataclasses import dataclass

from gate.init.node import is_member
from gate.init.repository import Repository, join, mapping, parent, sequence
from gate.support.paths import is_under

MANIFEST = "pyproject.toml"
REQUIREMENTS = "requirements.txt"
PROJECT_FILES = (MANIFEST, REQUIREMENTS, "setup.py")
# The folders that setuptools passes over when it looks for a project's packages.
_NO_PACKAGE = re.compile(
    r"_.*|ci|bin|docs?|documentation|manpages|news|changelog|tests?|unit_tests?"
    r"|examples?|scripts|tools|utils?|python|build|dist|venv|env|requirements|tasks|fabfile"
    r"|site_scons|benchmarks?|exercises?"
)
_FOR_EVALS = re.compile(r"(?:^|[-_./])(?:dev|tests?|testing|eval\w*)(?:$|[-_.])")


@dataclass(frozen=True)
class PythonInstall:
    commands: list[str]
    prefix: list[str]  # the words before a program that starts in the project's environment


def project_folder(repository: Repository, path: str) -> str | None:
    """Return the nearest folder that declares dependencies."""
    for file in repository.upwards(path, *PROJECT_FILES):
        if not file.endswith(MANIFEST) or _declares(repository, file):
            return parent(file)
    return None


def workspace_root(repository: Repository, folder: str) -> str:
    """Return the root of the uv workspace that a project belongs to, else its own folder."""
    for manifest in repository.upwards(folder, MANIFEST):
        workspace = mapping(repository.document(manifest), "tool", "uv", "workspace")
        excluded = (f"!{glob}" for glob in sequence(workspace.get("exclude")))
        globs = [*sequence(workspace.get("members")), *excluded]
        if is_member(posixpath.relpath(folder, parent(manifest)), globs):
            return parent(manifest)
    return folder


def python_install(
    repository: Repository, path: str, package: str | None, sources: Collection[str]
) -> PythonInstall:
    """Return how to install the project of a path, with the groups for evals and the runner."""
    folder = project_folder(repository, path) or "."
    document = repository.document(join(folder, MANIFEST))
    has_uv_lock = join(workspace_root(repository, folder), "uv.lock") in repository.files
    if has_uv_lock:
        return _uv(repository, folder, package, is_locked=True)
    if join(folder, "poetry.lock") in repository.files or mapping(document, "tool", "poetry"):
        return _poetry(repository, folder, package)
    if mapping(document, "tool", "uv") and "project" in document:
        return _uv(repository, folder, package, is_locked=False)
    return _pip(repository, path, folder, package, sources)


def allows(repository: Repository, path: str, package: str, version: tuple[int, ...]) -> bool:
    """Return False if a path's project holds a package below a version."""
    name = re.sub("[-_]", "[-_]", package.partition("[")[0])
    folder = project_folder(repository, path) or "."
    locks = repository.upwards(folder, "uv.lock", "poetry.lock")[:1]
    for file in (*locks, join(folder, MANIFEST), join(folder, "requirements.txt")):
        pattern = rf'{name}(?:"\nversion = "|[^\n\d]*?(==|~=|\^|<=?) ?)(\d+(?:\.\d+)*)'
        if match := re.search(pattern, repository.text(file)):
            pinned = tuple(map(int, match[2].split(".")))
            if match[1] in ("^", "~=") and pinned[0] > 0:
                return pinned[0] >= version[0]
            return pinned >= version
    return True


def _declares(repository: Repository, manifest: str) -> bool:
    """Return False for a pyproject.toml that only configures tools."""
    document = repository.document(manifest)
    tools = mapping(document, "tool")
    return bool(
        {"project", "dependency-groups"} & document.keys() or {"poetry", "uv"} & tools.keys()
    )


def _wanted(groups: dict[str, object], package: str | None) -> list[str]:
    """Return the groups named for evals or tests; failing those, one that holds the runner."""
    named = [name for name in groups if _FOR_EVALS.search(name)]
    if any(_holds(groups[name], package) for name in named):
        return named
    return named + [name for name in groups if _holds(groups[name], package)][:1]


def _holds(requirements: object, package: str | None) -> bool:
    if package is None:
        return False
    name, _, extra = re.sub("[-_]", "[-_]", package.replace("[", " ").rstrip("]")).partition(" ")
    pattern = rf"""(?im)(?:^|["']){name}(?![\w-])(?:.{{0,60}}\b{extra}\b)"""
    return bool(re.search(pattern if extra else f"{pattern}?", str(requirements)))


def _extras(document: dict[str, object], package: str | None) -> list[str]:
    extras = mapping(document, "project", "optional-dependencies")
    return _wanted(extras | mapping(document, "tool", "poetry", "extras"), package)


def _uv(repository: Repository, folder: str, package: str | None, is_locked: bool) -> PythonInstall:
    manifest = join(folder, MANIFEST)
    document = repository.document(manifest)
    options = [] if folder == "." else ["--project", folder]
    if is_locked:
        options.append("--frozen")
    for group in _wanted(mapping(document, "dependency-groups"), package):
        options += ["--group", group]
    for extra in _extras(document, package):
        options += ["--extra", extra]
    root = workspace_root(repository, folder)
    # A lock also holds what other members need, so it speaks for the workspace's root alone.
    lock = repository.text(join(root, "uv.lock")) if root == folder else ""
    is_declared = _holds(document, package) or _holds(lock, package) or not package
    added = [] if is_declared else ["--with", str(package)]
    return PythonInstall([shlex.join(["uv", "sync", *options])], ["uv", "run", *options, *added])


def _poetry(repository: Repository, folder: str, package: str | None) -> PythonInstall:
    document = repository.document(join(folder, MANIFEST))
    poetry = ["poetry"] if folder == "." else ["poetry", "--project", folder]
    install = [*poetry, "install"]
    groups = mapping(document, "tool", "poetry", "group") | mapping(document, "dependency-groups")
    if wanted := _wanted(groups, package):
        install += ["--with", ",".join(wanted)]
    for extra in _extras(document, package):
        install += ["--extras", extra]
    commands = [shlex.join(install)]
    lock = repository.text(join(folder, "poetry.lock"))
    if package and not _holds(document, package) and not _holds(lock, package):
        commands.append(shlex.join([*poetry, "run", "pip", "install", package]))
    return PythonInstall(commands, [*poetry, "run"])


def _pip(
    repository: Repository, path: str, folder: str, package: str | None, sources: Collection[str]
) -> PythonInstall:
    """Install each project from the root down to the suite, whose own may only add to them."""
    words, declared = [], ""
    folders = dict.fromkeys(parent(file) for file in repository.upwards(path, *PROJECT_FILES))
    own_only = _declares(repository, join(folder, MANIFEST))
    wanted = [folder] if own_only else list(reversed(folders or ["."]))
    imported = (file for source in sources for file in repository.upwards(source, REQUIREMENTS)[:1])
    wanted += sorted({parent(file) for file in imported if is_under(file, wanted[0])} - {*wanted})
    for one in wanted:
        for file in _requirement_files(repository, one):
            words += ["-r", file]
            declared += repository.text(file)
        document = repository.document(join(one, MANIFEST))
        if "project" in document and _cannot_be_built(repository, one):
            extras_of = mapping(document, "project", "optional-dependencies")
            words += sequence(mapping(document, "project").get("dependencies"))
            words += [
                item
                for name in _extras(document, package)
                for item in sequence(extras_of.get(name))
            ]
        elif "project" in document or join(one, "setup.py") in repository.files:
            extras = ",".join(_extras(document, package))
            local = "." if one == "." else f"./{one}"
            words += ["-e", f"{local}[{extras}]" if extras else local]
            declared += str(document)
        groups = mapping(document, "dependency-groups")
        for group in _wanted(groups, package):
            # Spelt out, since only a recent pip knows --group.
            words += [item for item in sequence(groups[group]) if isinstance(item, str)]
    if package and not _holds(declared, package) and not _holds(words, package):
        words.append(package)
    return PythonInstall([shlex.join(["pip", "install", *map(str, words)])] if words else [], [])


def _cannot_be_built(repository: Repository, folder: str) -> bool:
    """Return True where setuptools would find several top-level packages, which it refuses."""
    document = repository.document(join(folder, MANIFEST))
    backend = str(mapping(document, "build-system").get("build-backend", "setuptools"))
    names = {posixpath.basename(one) for one in repository.folders if one != folder == parent(one)}
    is_configured = mapping(document, "tool", "setuptools") or repository.named(folder, "setup.*")
    if not backend.startswith("setuptools") or is_configured or "src" in names:
        return False
    return sum(name.isidentifier() and not _NO_PACKAGE.fullmatch(name) for name in names) > 1


def _requirement_files(repository: Repository, folder: str) -> list[str]:
    files = repository.named(folder, "*requirements*.txt")
    files += repository.named(join(folder, "requirements"), "*.txt")
    return [
        file
        for file in files
        for name in [posixpath.basename(file)]
        if name in ("requirements.txt", "base.txt") or _FOR_EVALS.search(name)
    ]
