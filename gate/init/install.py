"""Works out a suite's `setup` and `command`."""

import re
import shlex
from collections.abc import Collection
from dataclasses import dataclass

from gate.init import node
from gate.init.existing import EvalJob
from gate.init.frameworks import adoption_of, toolchain_of
from gate.init.grouping import Found
from gate.init.preparation import Preparation
from gate.init.python import PythonInstall, project_folder, python_install
from gate.init.repository import JAVASCRIPT, Repository
from gate.init.scripts import Call, in_folder
from gate.support.paths import is_under

_NODE_INSTALL = re.compile(r"\b(?:npm|pnpm|yarn|bun) (?:-\S+ (?:\S+ )?)*(?:install|ci|i)\b(?! -+g)")
_PYTHON_INSTALL = re.compile(
    r"\b(?:(?<!uv )pip3? install (?:.* )?(?:-[re] |\.)|uv sync|poetry install)"
)


@dataclass(frozen=True)
class Install:
    setup: list[str]
    command: str | None


def install(
    repository: Repository,
    suite: Found,
    sources: Collection[str],
    job: EvalJob | None,
    prepared: Preparation,
) -> Install:
    """Follow the existing job where it installs the project, and the lock files where not."""
    adoption = adoption_of(suite.runner)
    setup, copied = [], " && ".join(prepared.commands)
    scripts = [file for file in sources if file.endswith(JAVASCRIPT)]
    is_node = toolchain_of(suite.runner, suite.files) == "node"
    uses_python = any(file.endswith(".py") for file in sources)

    if (is_node or scripts) and not _NODE_INSTALL.search(copied):
        setup += node.install_commands(repository, suite.path, scripts)
        if "build" not in copied:
            setup += node.build_commands(repository, suite.path)
    if is_node and adoption.package and adoption.package not in copied:
        setup += node.runner_commands(repository, suite.path, adoption.package)

    prefix: list[str] = []
    if uses_python or (adoption.package and not is_node):
        own = python_install(repository, suite.path, None if is_node else adoption.package, sources)
        python = _as_the_job_does(repository, suite, job, copied) or own
        setup += python.commands
        prefix = python.prefix
        if suite.runner == "pytest" and _imports_from_the_root(suite, sources, job, python):
            prefix = [*prefix, "python", "-m"]

    setup += prepared.commands
    if adoption.tool_install and str(adoption.executable) not in copied:
        setup.append(adoption.tool_install)
    return Install(list(dict.fromkeys(setup)), _command(suite, prefix))


def _imports_from_the_root(
    suite: Found, sources: Collection[str], job: EvalJob | None, python: PythonInstall
) -> bool:
    """Return True if the suite may rely on `python -m`, which puts the root on Python's path."""
    if job:
        return job.invocation.before[-1:] == ("-m",)
    is_installed = python.prefix or any(" -e " in command for command in python.commands)
    outside = (file for file in sources if not is_under(file, suite.path))
    return not is_installed and any(not file.endswith("conftest.py") for file in outside)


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
        is_on_path = call.words[0] in ("node", "npm", "npx", "pnpm", "yarn", "bun", "sh", "bash")
        commands.append(in_folder(call.folder, line if is_on_path else f"npx --no {line}"))
    return commands


def _command(suite: Found, prefix: list[str]) -> str | None:
    """Return the command that starts the runner in the project's Python environment."""
    adoption = adoption_of(suite.runner)
    if not prefix or adoption.tool_install:
        return None
    if adoption.executable is None:
        scripts = [file for file in suite.files if file.endswith(".py")]
        return shlex.join([*prefix, "python", scripts[0]]) if scripts else None
    if toolchain_of(suite.runner, suite.files) == "node":  # for its Python providers and judges
        own = ["node"] if adoption.executable == "python3" else ["npx", "--no", adoption.executable]
        return shlex.join([*prefix, *own])
    return shlex.join([*prefix, adoption.executable])
