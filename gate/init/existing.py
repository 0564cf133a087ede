"""Finds the job of an existing workflow that runs a suite."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from gate.init.grouping import Found
from gate.init.invocation import Fit, Invocation, best_invocation
from gate.init.repository import YAML, Repository, join, mapping, sequence
from gate.init.scripts import all_calls
from gate.init.workflows import FOLDER

_EXPRESSION = re.compile(r"\$\{\{\s*(.*?)\s*\}\}")


@dataclass(frozen=True)
class EvalJob:
    """A workflow's job, and the position of the step in it that runs the suite."""

    file: str
    workflow: dict[str, Any]
    job: dict[str, Any]
    position: int
    invocation: Invocation

    @property
    def steps(self) -> list[dict[str, Any]]:
        return job_steps(self.workflow, self.job)

    @property
    def own_env(self) -> dict[str, str]:
        """The variables that are given to the suite's step alone."""
        step = self.steps[self.position]
        # An action for evals takes its keys as inputs.
        inputs = " ".join(map(str, mapping(step, "with").values()))
        keys = {
            name: f"${{{{ secrets.{name} }}}}" for name in re.findall(r"secrets\.(\w+)", inputs)
        }
        return keys | _texts(mapping(step, "env"))

    @property
    def shared_env(self) -> dict[str, str]:
        """The variables that every step of the job gets."""
        shared = mapping(self.workflow, "env") | mapping(self.job, "env")
        return _texts(filled(shared, _known_values(self.workflow, self.job)))

    @property
    def environment(self) -> str | None:
        name = mapping(self.job, "environment").get("name", self.job.get("environment"))
        return name if isinstance(name, str) and "${{" not in name else None

    @property
    def path_filter(self) -> list[str]:
        """The globs of the files whose change starts the job. None are given if any change does."""
        triggers = mapping(self.workflow, "on")
        trigger = mapping(triggers, "pull_request" if "pull_request" in triggers else "push")
        if ignored := sequence(trigger.get("paths-ignore")):
            return ["**", *(f"!{glob}" for glob in ignored if not str(glob).startswith("!"))]
        return list(map(str, sequence(trigger.get("paths"))))


def eval_job(repository: Repository, suite: Found) -> EvalJob | None:
    """Return the job that runs a suite. Of several, prefer one with keys, for pull requests."""

    def rank(found: EvalJob) -> tuple[bool, bool, Fit]:
        has_keys = "secrets." in str(found.own_env | found.shared_env)
        return has_keys, "pull_request" in str(found.workflow.get("on")), found.invocation.fit

    return max(_eval_jobs(repository, suite), key=rank, default=None)


def filled(value: Any, known: Mapping[str, str]) -> Any:
    """Return a part of a workflow with each expression whose value is known put in its place."""
    if isinstance(value, dict):
        return {key: filled(item, known) for key, item in value.items()}
    if isinstance(value, list):
        return [filled(item, known) for item in value]

    def replacement(match: re.Match[str]) -> str:
        default = re.fullmatch(r"(?:github\.event\.)?inputs\.[\w-]+ *\|\| *'([^']*)'", match[1])
        dotted = re.sub(r"\['(\w+)'\]", r".\1", match[0])  # secrets['A'] is secrets.A
        return default[1] if default else known.get(match[1], dotted)

    return _EXPRESSION.sub(replacement, str(value))


def _eval_jobs(repository: Repository, suite: Found) -> Iterator[EvalJob]:
    for file in repository.named(FOLDER, "*"):
        workflow = repository.document(file) if file.endswith(YAML) else {}
        for name in mapping(workflow, "jobs"):
            job = mapping(workflow, "jobs", name)
            for position, step in enumerate(job_steps(workflow, job)):
                title = f"{file} {name} {step.get('name', '')}"
                if invocation := _starts(repository, suite, step, title):
                    yield EvalJob(file, workflow, job, position, invocation)


def _starts(
    repository: Repository, suite: Found, step: dict[str, Any], title: str
) -> Invocation | None:
    folder = join(".", step.get("working-directory", "."))
    if re.match(rf"{suite.runner}\w*/", step.get("uses", "")):  # the framework's own action
        return Invocation(Fit.STARTS_THE_RUNNER, folder)
    script = step.get("run", "")
    names = re.findall(r"\b(?:npm|pnpm|yarn|bun|make|just) (?:run )?([\w:-]+)", script)
    among = all_calls(repository, script, folder, suite.path)
    return best_invocation(repository, suite, among, " ".join([title, *names]))


def job_steps(workflow: dict[str, Any], job: dict[str, Any]) -> list[dict[str, Any]]:
    """Return a job's steps, with its default folder and its known values written into them."""
    defaults = mapping(workflow, "defaults", "run") | mapping(job, "defaults", "run")
    folder = {key: value for key, value in defaults.items() if key == "working-directory"}
    steps = [mapping(step) for step in sequence(job.get("steps"))]
    steps = [folder | step if "run" in step else step for step in steps]
    return list(filled(steps, _known_values(workflow, job)))


def _known_values(workflow: dict[str, Any], job: dict[str, Any]) -> dict[str, str]:
    """Return the literal variables, the inputs' defaults and the matrix's last values."""
    known = {}
    for name, value in _texts(mapping(workflow, "env") | mapping(job, "env")).items():
        known[f"env.{name}"] = value
    for name, values in mapping(job, "strategy", "matrix").items():
        if sequence(values) and isinstance(values[-1], str):
            known[f"matrix.{name}"] = values[-1]
    for name, given in mapping(workflow, "on", "workflow_dispatch", "inputs").items():
        if default := mapping(given).get("default"):
            known[f"inputs.{name}"] = known[f"github.event.inputs.{name}"] = str(default)
    return known


def _texts(values: dict[str, Any]) -> dict[str, str]:
    return {name: str(value) for name, value in values.items()}
