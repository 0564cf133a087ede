"""Sorts the steps that a job takes before it runs a suite."""

import re
from dataclasses import dataclass, field
from typing import Any

from gate.init.existing import filled
from gate.init.frameworks import executables
from gate.init.repository import Repository, join, mapping, sequence
from gate.init.scripts import Call, calls, in_folder

TOOLCHAIN_ACTIONS = (
    "actions/setup-node",
    "actions/setup-python",
    "astral-sh/setup-uv",
    "oven-sh/setup-bun",
    "pnpm/action-setup",
)
_PREPARING_ACTION = re.compile(r"^\./|setup|install|auth|login|credentials|kind|compose")
_MACHINE_COMMAND = re.compile(
    r"\b(?:sudo|apt|apt-get|brew|curl|wget|docker|pipx|corepack|source|export|if|for|while)\s"
    r"|GITHUB_|--with-deps|poetry config|uv tool|uv python|&\s*$|<<|\$\{\{",
    re.MULTILINE,
)
_SHELL_WORDS = {"echo", "if", "then", "else", "elif", "fi", "exit", "[", "[[", "-n", "-z", "ls"}
_CHECK = re.compile(
    r"\b(?:lint|test|tests|typecheck|type-check|check|format|fmt|ruff|mypy|pyright|eslint|audit"
    r"|evals?|--version|store)\b"
)
_INSTALLER = re.compile(r"(?:install[-. ](?:python-)?|astral\.sh/)(poetry|uv)\b")
_INSTALL = re.compile(r"\b(?:install|ci|sync|build|generate|i|add)\b|^yarn(?: --[\w-]+)*$")


@dataclass
class Preparation:
    """What a job does before it runs a suite.

    Attributes:
        commands: Shell commands that run as well on any machine, from the root.
        steps: Steps that only a workflow can take.
        versions: The inputs of each action that installs a toolchain.
        programs: The programs that those steps install, such as "poetry".
        left_out: The names of steps and services that may be needed, and are unsafe to copy.
        services: The containers that run beside the job.
    """

    commands: list[str] = field(default_factory=list)
    steps: list[dict[str, Any]] = field(default_factory=list)
    versions: dict[str, dict[str, str]] = field(default_factory=dict)
    programs: set[str] = field(default_factory=set)
    left_out: list[str] = field(default_factory=list)
    services: dict[str, Any] = field(default_factory=dict)

    def add_services(self, services: dict[str, Any]) -> None:
        for name, service in services.items():
            if "${{" in str(service):
                self.left_out.append(name)
            else:
                self.services[name] = service


def preparation(repository: Repository, steps: list[dict[str, Any]]) -> Preparation:
    found = Preparation()
    for step in steps:
        _add(repository, step, found)
    return found


def _add(repository: Repository, step: dict[str, Any], found: Preparation) -> None:
    action = step.get("uses", "").partition("@")[0]
    if action in TOOLCHAIN_ACTIONS:
        inputs = mapping(step, "with").items()
        versions = {key: value for key, value in inputs if "version" in key and "${{" not in value}
        found.versions[action] = versions
    elif action.startswith("./"):
        inner = Preparation()
        for inner_step in _composite_steps(repository, step):
            _add(repository, inner_step, inner)
        if inner.steps or inner.left_out:
            _keep_step(step, found)
            found.programs |= inner.programs
            found.programs |= {
                re.sub(r".*setup-|/action-setup", "", name) for name in inner.versions
            }
        else:
            found.commands += inner.commands
            found.versions |= inner.versions
    elif action:
        if _PREPARING_ACTION.search(action) and "setup-just" not in action:
            _keep_step(step, found)
    else:
        _add_script(step, found)


def _add_script(step: dict[str, Any], found: Preparation) -> None:
    # With --system, uv would pass over the environment that `doctor` makes.
    script = re.sub(r"uv pip install(.*) --system", r"pip install\1", step.get("run", ""))
    folder = join(".", step.get("working-directory", "."))
    started = list(calls(script, folder))
    if any(map(_starts_a_runner, started)) or not any(map(_prepares, started)):
        return
    if any(call.ships for call in started):
        found.left_out.append(_title(step))
        return
    if _MACHINE_COMMAND.search(script) or "env" in step or "${{" in folder:
        _keep_step(step, found)
        return
    lines = (line.strip() for line in script.replace("\\\n", " ").splitlines())
    command = " && ".join(line for line in lines if line and not line.startswith("#"))
    if folder == "." and re.search(r"\bcd ", command):
        command = f"({command})"
    found.commands.append(in_folder(folder, command))


def _prepares(call: Call) -> bool:
    """Return False for a call that only checks or prints something."""
    line = " ".join(call.words)
    if call.words[0] in _SHELL_WORDS or line.startswith(">") or "$GITHUB_ENV" in line:
        return False
    if _INSTALL.search(line) and not re.search(r"(?:test|eval)\w*:", line):
        return True
    return not _CHECK.search(line)


def _starts_a_runner(call: Call) -> bool:
    tools = {word.partition("@")[0] for word in call.words}
    return tools.isdisjoint(("install", "add", "i")) and bool(tools & executables())


def _keep_step(step: dict[str, Any], found: Preparation) -> None:
    kept: dict[str, Any] = {
        key: step[key] for key in ("uses", "with", "run", "working-directory", "env") if key in step
    }
    if "${{" in str(kept):  # it may hand a secret to the pull request's code, or need other jobs
        found.left_out.append(_title(step))
    else:
        found.steps.append(kept)
        found.programs.update(_INSTALLER.findall(f"{step.get('uses')} {step.get('run')}"))


def _title(step: dict[str, Any]) -> str:
    return str(step.get("name") or step.get("uses") or step["run"].split("\n")[0])


def _composite_steps(repository: Repository, step: dict[str, Any]) -> list[dict[str, Any]]:
    """Return the steps of the repository's own action, with its inputs written into them."""
    files = repository.named(join(".", step["uses"]), "action.y*ml")
    action = repository.document(files[0]) if files else {}
    inputs = mapping(action, "inputs")
    values = {name: mapping(inputs, name).get("default", "") for name in inputs}
    known = {f"inputs.{name}": value for name, value in (values | mapping(step, "with")).items()}
    steps = [mapping(inner) for inner in sequence(mapping(action, "runs").get("steps"))]
    return [filled(inner, known) for inner in steps if inner.get("uses") != step["uses"]]
