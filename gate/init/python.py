"""Works out how a suite's Python project is installed, and how a program starts in it."""

import posixpath
import re
import shlex
from collections.abc import Collection
from dataclasses import dataclass

from gate.init.node import is_member
from gate.init.repository import Repository, folders_above, join, mapping, parent, sequence
from gate.support.paths import is_under

MANIFEST = "pyproject.toml"
PROJECT_FILES = (MANIFEST, "requirements.txt", "setup.py")
PYTEST_CONFIGS = ("pytest.ini", MANIFEST, "setup.cfg", "tox.ini")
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
    return next(iter(_project_folders(repository, path)), None)


def _project_folders(repository: Repository, path: str) -> list[str]:
    return [
        folder
        for folder in (path, *folders_above(path))
        if _declares(repository, join(folder, MANIFEST))
        or join(folder, "setup.py") in repository.files
        or _requirement_files(repository, folder)
    ]


def is_importable(repository: Repository, folder: str) -> bool:
    """Return True if the project's install, or its pytest settings, put a folder on the path."""
    project = project_folder(repository, folder) or "."
    if any("pythonpath" in repository.text(join(project, name)) for name in PYTEST_CONFIGS):
        return True
    document = repository.document(join(project, MANIFEST))
    tools = mapping(document, "tool")
    if False in (mapping(tools, "poetry").get("package-mode"), mapping(tools, "uv").get("package")):
        return False
    is_built = "build-system" in document or join(project, "setup.py") in repository.files
    return is_built and not _cannot_be_built(repository, project)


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
    parents = dict.fromkeys(parent(file) for file in sources if file.endswith(".py"))
    imported = [found for one in parents if (found := project_folder(repository, one))]
    # Evals that lie beside a project run in the one that they import.
    beside = [one for one in imported if _declares(repository, join(one, MANIFEST))]
    folder = project_folder(repository, path) or next(iter(beside), ".")
    document = repository.document(join(folder, MANIFEST))
    if join(workspace_root(repository, folder), "uv.lock") in repository.files:
        return _uv(repository, folder, package, imported)
    if join(folder, "poetry.lock") in repository.files or mapping(document, "tool", "poetry"):
        return _poetry(repository, folder, package)
    if mapping(document, "tool", "uv") and "project" in document:
        return _uv(repository, folder, package, imported)
    return _pip(repository, folder, package, imported)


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
    tables = {"project", "dependency-groups", "build-system"} & document.keys()
    return bool(tables or {"poetry", "uv"} & tools.keys())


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


def _uv(
    repository: Repository, folder: str, package: str | None, imported: list[str]
) -> PythonInstall:
    manifest = join(folder, MANIFEST)
    document = repository.document(manifest)
    options = [] if folder == "." else ["--project", folder]
    root = workspace_root(repository, folder)
    if join(root, "uv.lock") in repository.files:
        options.append("--frozen")
    members = {one for one in imported if one != folder and workspace_root(repository, one) == root}
    if folder == root and members:  # the root need not depend on the members that its evals import
        options.append("--all-packages")
    for group in _wanted(mapping(document, "dependency-groups"), package):
        options += ["--group", group]
    for extra in _extras(document, package):
        options += ["--extra", extra]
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
    repository: Repository, folder: str, package: str | None, imported: list[str]
) -> PythonInstall:
    """Install each project from the root down to the suite, whose own may only add to them."""
    folders = [folder]
    if not _declares(repository, join(folder, MANIFEST)):
        folders = _project_folders(repository, folder)[::-1] or folders
    inner = {one for one in imported if is_under(one, folders[0])}
    words, declared = [], ""
    for one in (*folders, *sorted(inner.difference(folders))):
        for file in _requirement_files(repository, one):
            words += ["-r", file]
            declared += f"{repository.text(file)}\n"
        words += _pip_arguments(repository, one, package)
        document = repository.document(join(one, MANIFEST))
        declared += str(mapping(document, "project"))
    if package and not _holds(declared, package) and not _holds(words, package):
        words.append(package)
    return PythonInstall([shlex.join(["pip", "install", *words])] if words else [], [])


def _pip_arguments(repository: Repository, folder: str, package: str | None) -> list[str]:
    """Return what pip must be given for a folder's own project and its groups."""
    document = repository.document(join(folder, MANIFEST))
    project, extras = mapping(document, "project"), _extras(document, package)
    words = []
    if project and _cannot_be_built(repository, folder):
        words += sequence(project.get("dependencies"))
        for extra in extras:
            words += sequence(mapping(project, "optional-dependencies").get(extra))
    elif project or "build-system" in document or join(folder, "setup.py") in repository.files:
        local = "." if folder == "." else f"./{folder}"
        words += ["-e", f"{local}[{','.join(extras)}]" if extras else local]
    groups = mapping(document, "dependency-groups")
    for group in _wanted(groups, package):
        words += sequence(groups[group])  # spelt out, since only a recent pip knows --group
    return [word for word in words if isinstance(word, str)]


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
    names = {file: posixpath.basename(file) for file in files}
    return [
        file
        for file, name in names.items()
        if name in ("requirements.txt", "base.txt") or _FOR_EVALS.search(name)
    ]
