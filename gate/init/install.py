"""Works out a suite's `setup` and `command`."""

import re
import shlex
from collections.abc import Collection
from dataclasses import dataclass

from gate.init import node
from gate.init.existing import EvalJob
from gate.init.frameworks import adoption_of, toolchain_of
from gate.init.grouping import Found
from gate.init.imports import Imports
from gate.init.preparation import Preparation
from gate.init.python import PythonInstall, is_importable, project_folder, python_install
from gate.init.repository import JAVASCRIPT, Repository
from gate.init.scripts import Call, in_folder
from gate.support.paths import is_under

_NODE_INSTALL = re.compile(
    r"\b(?:npm|pnpm|yarn|bun) (?:-\S+ (?:\S+ )?)*(?:install|ci|i)\b(?! -+g)"
    r"|(?:^|&& )yarn(?: --[\w-]+)*(?:$|\)| &&)"
)
_PYTHON_INSTALL = re.compile(
    r"\b(?:(?<!uv )pip3? install (?:.* )?(?:-[re] |\.)|uv sync|poetry install)"
)


@dataclass(frozen=True)
class Install:
    setup: list[str]
    command: str | None


def install(
    imports: Imports,
    suite: Found,
    sources: Collection[str],
    job: EvalJob | None,
    prepared: Preparation,
) -> Install:
    """Follow the existing job where it installs the project, and the lock files where not."""
    repository, adoption = imports.repository, adoption_of(suite.runner)
    copied = " && ".join(prepared.commands)
    is_node = toolchain_of(suite.runner, suite.files) == "node"
    setup = _node_setup(imports, suite, sources, copied, is_node)

    prefix: list[str] = []
    if any(file.endswith(".py") for file in sources) or (adoption.package and not is_node):
        own = python_install(repository, suite.path, None if is_node else adoption.package, sources)
        python = _as_the_job_does(repository, suite, job, copied) or own
        setup += python.commands
        prefix = python.prefix
        if suite.runner == "pytest":
            prefix = _with_python_path(prefix, _python_path(imports, suite, sources, job))

    setup += prepared.commands
    if adoption.tool_install and str(adoption.executable) not in copied:
        setup.append(adoption.tool_install)
    return Install(list(dict.fromkeys(setup)), _command(repository, suite, prefix))


def _node_setup(
    imports: Imports, suite: Found, sources: Collection[str], copied: str, is_node: bool
) -> list[str]:
    """Return the commands for Node's packages that the copied ones lack."""
    repository = imports.repository
    package = adoption_of(suite.runner).package if is_node else None
    files = [file for file in sources if file.endswith(JAVASCRIPT)]
    built = {path for file in files for path in imports.built_imports(file)}
    if package:
        files += node.declaring_files(repository, suite.path, package)[:1]
    setup = []
    if (is_node or files) and not _NODE_INSTALL.search(copied):
        setup += node.install_commands(repository, suite.path, files)
        if "build" not in copied:
            setup += node.build_commands(repository, suite.path, built)
    if package and package not in copied:
        setup += node.runner_commands(repository, suite.path, package)
    return setup


def _python_path(
    imports: Imports, suite: Found, sources: Collection[str], job: EvalJob | None
) -> list[str]:
    """Return the folders that the suite imports from, and that no install makes importable."""
    own = (file for file in sources if is_under(file, suite.path) and file.endswith(".py"))
    roots = {root for file in own for root in imports.python_roots(file)}
    roots = {root for root in roots if not is_importable(imports.repository, root)}
    if job and job.invocation.before[-1:] == ("-m",):
        roots.add(job.invocation.folder)
    return sorted(roots)


def _with_python_path(prefix: list[str], folders: list[str]) -> list[str]:
    if not folders:
        return prefix
    if folders == ["."]:
        return [*prefix, "python", "-m"]
    # It adds to the variable, which already leads to casegate's plugin.
    script = f'PYTHONPATH={shlex.quote(":".join(folders))}:$PYTHONPATH "$0" "$@"'
    return ["bash", "-c", script, *prefix]


def _as_the_job_does(
    repository: Repository, suite: Found, job: EvalJob | None, copied: str
) -> PythonInstall | None:
    """Return how the existing job starts Python, if that is known."""
    if job is None:
        return None
    before, folder = list(job.invocation.before), job.invocation.folder
    if before[-2:] in (["python", "-m"], ["python3", "-m"]):
        before = before[:-2]
    project = [] if folder == "." else ["--project", folder]
    if before[:2] == ["uv", "run"] and "$" not in " ".join(before):
        options = [*project, *before[2:]]
        can_sync = not any(word.startswith(("--with", "--env-file")) for word in options)
        sync = [shlex.join(["uv", "sync", *options])] if can_sync else []
        return PythonInstall([] if "uv " in copied else sync, ["uv", "run", *options])
    installed = _PYTHON_INSTALL.search(copied)
    if installed is None:
        return None
    own = project_folder(repository, suite.path) or "."
    project = [] if own == "." else ["--project", own]
    if installed[0] == "uv sync":
        return PythonInstall([], ["uv", "run", *project, "--no-sync"])
    if installed[0] == "poetry install":
        return PythonInstall([], ["poetry", *project, "run"])
    return PythonInstall([], [])


def preparing_commands(calls: list[Call]) -> list[str]:
    """Return as commands what a suite's npm script runs before the runner, such as a generator."""
    commands = []
    for call in calls:
        line = shlex.join(call.words)
        if call.words[0] in ("echo", "export", "rm", "clear", "source") or "$" in line:
            continue
        if call.ships:
            continue
        is_on_path = call.words[0] in ("node", "npm", "npx", "pnpm", "yarn", "bun", "sh", "bash")
        commands.append(in_folder(call.folder, line if is_on_path else f"npx --no {line}"))
    return commands


def _command(repository: Repository, suite: Found, prefix: list[str]) -> str | None:
    """Return the command that starts the runner in the project's environment, if it needs one."""
    adoption = adoption_of(suite.runner)
    program = adoption.executable
    if adoption.tool_install:
        return None
    if program is None:
        scripts = [file for file in suite.files if file.endswith(".py")]
        return shlex.join([*prefix, "python", scripts[0]]) if prefix and scripts else None
    words = [program]
    if toolchain_of(suite.runner, suite.files) == "node":
        program = "node" if program == "python3" else program
        if through_yarn := node.plug_and_play_command(repository, suite.path, program):
            return shlex.join([*prefix, *through_yarn])
        words = [program] if program == "node" else ["npx", "--no", program]
    return shlex.join([*prefix, *words]) if prefix else None
