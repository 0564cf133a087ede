"""Reads the job that runs casegate, and adds variables to it."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import yaml

from gate.init.existing import job_steps
from gate.init.preparation import Preparation, preparation
from gate.init.repository import Repository, mapping
from gate.init.toolchain import INSTALL_POETRY, INSTALL_YARN, PYTHON
from gate.init.workflows import FOLDER
from gate.model.diagnosis import GateJob
from gate.support.errors import Refusal

_OWN_WORKFLOW = f"{FOLDER}/casegate.yml"
_PUBLISHING = ("publish", "report")  # these modes hold a write token, and run no suite
_MANAGERS = ("bun", "pnpm", "poetry", "uv")  # neither GitHub's machines nor the container have them


def gate_job(repository: Repository) -> GateJob | None:
    """Return the first job that runs suites with casegate's action."""
    files = sorted(repository.named(FOLDER, "*.y*ml"), key=lambda file: file != _OWN_WORKFLOW)
    for file in files:
        workflow = repository.document(file)
        for job in map(mapping, mapping(workflow, "jobs").values()):
            steps = job_steps(workflow, job)
            for position, step in enumerate(steps):
                if _runs_suites(step):
                    env = mapping(workflow, "env") | mapping(job, "env") | mapping(step, "env")
                    services = [f"the service {name}" for name in mapping(job, "services")]
                    return _described(repository, file, steps[: position + 1], env, services)
    if _OWN_WORKFLOW in repository.files:
        raise Refusal(
            f"Found no step that runs casegate in {_OWN_WORKFLOW}. "
            "Repair it, or delete it and run `casegate init`."
        )
    return None


def with_variables(text: str, variables: Mapping[str, str]) -> str:
    """Return a workflow in which each step that runs suites also gets these variables."""
    additions: dict[int, list[str]] = {}  # by the line that they go before
    for step in _step_nodes(yaml.compose(text, yaml.BaseLoader)):
        env = _child(step, "env")
        place = env or step
        if not isinstance(place, yaml.MappingNode) or place.flow_style:
            return text
        new = [f"{name}: {value}" for name, value in variables.items() if not _child(place, name)]
        if env is None:
            new = ["env:", *(f"  {line}" for line in new)]
        key = place.value[0 if env else -1][0].start_mark
        follows_the_dash = env is None and len(place.value) == 1
        number = key.line + 1 if follows_the_dash else key.line
        additions[number] = [" " * key.column + line for line in new]
    lines = text.split("\n")
    for number in sorted(additions, reverse=True):
        lines[number:number] = additions[number]
    return "\n".join(lines)


def _runs_suites(step: dict[str, Any]) -> bool:
    is_casegate = step.get("id") == "casegate" or "casegate" in str(step.get("uses", "")).lower()
    return is_casegate and "uses" in step and mapping(step, "with").get("mode") not in _PUBLISHING


def _described(
    repository: Repository,
    file: str,
    steps: list[dict[str, Any]],
    env: dict[str, Any],
    services: list[str],
) -> GateJob:
    *before, own = steps
    prepared = preparation(repository, before)
    names = [
        (step.get("uses") or step["run"]).strip().partition("\n")[0] for step in prepared.steps
    ]
    toolchains = (INSTALL_POETRY, INSTALL_YARN)
    on_host = re.search(r"/host(?:@|$)", own["uses"])
    installed = f"{before} {prepared.programs} {prepared.versions}" if on_host else ""
    installed = installed.replace("corepack", "pnpm")
    return GateJob(
        file=file,
        action=own["uses"],
        passed={name: None if "${{" in str(value) else str(value) for name, value in env.items()},
        commands=prepared.commands,
        own_steps=[*services, *(n for n in names if n not in toolchains), *prepared.left_out],
        lacks=[name for name in _MANAGERS if not re.search(rf"\b{name}\b", installed)],
        python=_python_version(repository, prepared) if on_host else PYTHON,
    )


def _python_version(repository: Repository, prepared: Preparation) -> str | None:
    inputs = prepared.versions.get("actions/setup-python", {})
    given = inputs.get("python-version") or repository.text(inputs.get("python-version-file", ""))
    version = re.match(r"3\.\d+", given)
    return version[0] if version else None


def _step_nodes(workflow: yaml.Node | None) -> Iterator[yaml.Node]:
    jobs = _child(workflow, "jobs")
    for _, job in jobs.value if jobs else ():
        steps = _child(job, "steps")
        for step in steps.value if steps else ():
            if _runs_suites(mapping(yaml.BaseLoader("").construct_object(step))):
                yield step


def _child(node: yaml.Node | None, name: str) -> yaml.Node | None:
    pairs = node.value if isinstance(node, yaml.MappingNode) else ()
    return next((value for key, value in pairs if key.value == name), None)
