"""Works out how a suite's Node packages are installed and built."""

import posixpath
import re
import shlex
from collections.abc import Iterable
from dataclasses import dataclass

from gate.init.repository import Repository, join, mapping, parent, sequence
from gate.init.scripts import in_folder, npm_scripts
from gate.support.paths import is_under

MANIFEST = "package.json"
LOCK_FILES = {
    "pnpm-lock.yaml": "pnpm",
    "bun.lock": "bun",
    "bun.lockb": "bun",
    "yarn.lock": "yarn",
    "package-lock.json": "npm",
    "npm-shrinkwrap.json": "npm",
}
_BUILD_FOLDER = re.compile(r"(?:^|/)(?:dist|build|out)/")
_DEPENDENCY_KEYS = ("dependencies", "devDependencies", "peerDependencies", "optionalDependencies")


@dataclass(frozen=True)
class NodeProject:
    """The folder that a package is installed from: its workspace's root, or its own."""

    folder: str
    manager: str
    version: str | None  # of the manager, if package.json pins it
    is_locked: bool

    def is_modern_yarn(self, repository: Repository) -> bool:
        """Return True for yarn 2 or later."""
        lock = repository.text(join(self.folder, "yarn.lock"))
        return self.manager == "yarn" and "__metadata:" in lock

    def install(self, repository: Repository, packages: Iterable[str]) -> str:
        """Return the command that installs at least the packages in these folders."""
        if not self.is_locked:
            flag = {"npm": " --no-package-lock", "pnpm": " --no-lockfile"}.get(self.manager, "")
            command = f"{self.manager} install{flag}"
        elif self.manager == "npm":
            command = "npm ci"
        elif self.is_modern_yarn(repository):
            command = "yarn install --immutable"
        else:
            command = f"{self.manager} install --frozen-lockfile"
        members = sorted({posixpath.relpath(folder, self.folder) for folder in packages} - {"."})
        if self.manager == "pnpm" and members:  # a large workspace takes minutes to install whole
            filters = [".", *(f"{{./{member}}}..." for member in members)]
            command += "".join(f" --filter {shlex.quote(one)}" for one in filters)
        return in_folder(self.folder, command)


def project_of(repository: Repository, path: str) -> NodeProject | None:
    folders = [parent(manifest) for manifest in repository.upwards(path, MANIFEST)]
    if not folders:
        return None
    roots = [folder for folder in folders if _has_member(repository, folder, folders[0])]
    is_own_root = any(join(folders[0], name) in repository.files for name in LOCK_FILES)
    folder = roots[0] if roots and not is_own_root else folders[0]
    locked = [tool for name, tool in LOCK_FILES.items() if join(folder, name) in repository.files]
    pinned = str(repository.document(join(folder, MANIFEST)).get("packageManager", ""))
    manager, _, version = pinned.partition("@")
    if manager not in LOCK_FILES.values():
        in_pnpm_workspace = join(folder, "pnpm-workspace.yaml") in repository.files
        # Of two lock files one is stale, and the workflows tell which.
        workflows = " ".join(
            map(repository.text, repository.named(".github/workflows", "*"))
        ).split()
        manager = max(locked, key=workflows.count, default="pnpm" if in_pnpm_workspace else "npm")
    return NodeProject(folder, manager, version or None, manager in locked)


def dependencies(repository: Repository, manifest: str) -> set[str]:
    document = repository.document(manifest)
    return {name for key in _DEPENDENCY_KEYS for name in mapping(document, key)}


def workspace_dependencies(repository: Repository, path: str) -> list[str]:
    """Return the folders of the workspace's packages that a path needs, in the order to build."""
    project = project_of(repository, path)
    if project is None:
        return []
    members = {
        str(repository.document(manifest).get("name")): parent(manifest)
        for manifest in repository.by_name[MANIFEST]
        if _has_member(repository, project.folder, parent(manifest))
    }
    own = parent(repository.upwards(path, MANIFEST)[0])
    ordered: list[str] = []
    seen = {own}

    def visit(folder: str) -> None:
        for name in sorted(dependencies(repository, join(folder, MANIFEST)) & members.keys()):
            if members[name] not in seen:
                seen.add(members[name])
                visit(members[name])
                ordered.append(members[name])

    visit(own)
    return ordered


def install_commands(repository: Repository, path: str, sources: Iterable[str]) -> list[str]:
    """Return the commands that install a suite's project, and those of the files it imports."""
    manifests = {file for one in (path, *sources) for file in repository.upwards(one, MANIFEST)[:1]}
    # What a package depends on is installed with it.
    folders = set(map(parent, manifests)).difference(workspace_dependencies(repository, path))
    packages: dict[NodeProject, list[str]] = {}
    for folder in sorted(folders):
        project = project_of(repository, folder)
        if project and (project.is_locked or is_under(path, project.folder)):
            packages.setdefault(project, []).append(folder)
    return [project.install(repository, members) for project, members in packages.items()]


def build_commands(repository: Repository, path: str, imported: Iterable[str]) -> list[str]:
    """Return the commands that build the packages whose entry point or imported file is built."""
    needed = workspace_dependencies(repository, path)
    folders = [folder for folder in needed if _has_built_entry(repository, folder)]
    for file in sorted(filter(_BUILD_FOLDER.search, imported)):
        folders += map(parent, repository.upwards(file, MANIFEST)[:1])
    return [
        in_folder(folder, f"{project.manager} run build")
        for folder in folders
        if "build" in npm_scripts(repository, join(folder, MANIFEST))
        and (project := project_of(repository, folder))
    ]


def runner_commands(repository: Repository, path: str, package: str) -> list[str]:
    """Return the command that installs a runner which the project does not."""
    if declaring_files(repository, path, package):
        return []
    # Installing into a project would disturb what its own package manager laid out.
    where = "--global" if project_of(repository, path) else "--no-save"
    return [f"npm install {where} {package}"]


def declaring_files(repository: Repository, path: str, package: str) -> list[str]:
    """Return the manifests and lock files that install a package for a path, nearest first."""
    files = repository.upwards(path, MANIFEST, *LOCK_FILES)
    pattern = rf"""(?m)(?:^ *["'/]?|node_modules/|[{{,]\s*"){re.escape(package)}(?:@|":)"""
    return [file for file in files if re.search(pattern, repository.text(file))]


def plug_and_play_command(repository: Repository, path: str, program: str) -> list[str]:
    """Return the words that start a program through yarn, where it makes no node_modules."""
    project = project_of(repository, path)
    if project is None or not project.is_modern_yarn(repository):
        return []
    if repository.document(join(project.folder, ".yarnrc.yml")).get("nodeLinker", "pnp") != "pnp":
        return []
    manifest = repository.upwards(path, MANIFEST)[0]
    folder = parent(manifest)
    if program == "node":
        return ["yarn", "node"]
    words = ["yarn", "--cwd", folder, "run", "--binaries-only"]
    if program not in dependencies(repository, manifest):
        words.append("--top-level")
    # A runner that is given a command does not look for the evals' own config.
    configs = repository.named(folder, f"{program}.eval*.config.*")[:1]
    return [*words, program, *(f"--config={posixpath.basename(file)}" for file in configs)]


def _has_built_entry(repository: Repository, folder: str) -> bool:
    document = repository.document(join(folder, MANIFEST))
    entries = str([document.get(key) for key in ("main", "module", "exports", "bin")])
    files = [join(folder, entry) for entry in re.findall(r"'([^'*]+\.\w+)'", entries)]
    return not repository.files.issuperset(files)


def _has_member(repository: Repository, root: str, folder: str) -> bool:
    declared = repository.document(join(root, MANIFEST)).get("workspaces")
    globs = [
        *sequence(repository.document(join(root, "pnpm-workspace.yaml")).get("packages")),
        *sequence(declared),
        *sequence(mapping(declared).get("packages")),
    ]
    return is_under(folder, root) and is_member(posixpath.relpath(folder, root), globs)


def is_member(folder: str, globs: Iterable[object]) -> bool:
    """Return True if a workspace's globs choose a folder. The last glob that matches decides."""
    chosen = False
    for glob in map(str, globs):
        pattern = re.escape(posixpath.normpath(glob.removeprefix("!")))
        if re.fullmatch(pattern.replace(r"\*\*", ".*").replace(r"\*", "[^/]*"), folder):
            chosen = not glob.startswith("!")
    return chosen
