"""The action's inputs and the event that started it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from annotated_types import Ge

from gate.support.errors import Refusal
from gate.support.files import parse_json, read_text
from gate.support.validation import adapter, validating

if TYPE_CHECKING:
    from gate.github.client import Client

Mode = Literal["auto", "check", "promote", "release", "calibrate", "rebaseline", "run", "report"]
Job = Literal["check", "watch", "promote", "release", "calibrate", "rebaseline", "report"]
_PULL_REQUEST_EVENTS = ("pull_request", "pull_request_review", "pull_request_review_comment")
_BRANCH_EVENTS = ("push", "workflow_dispatch", "schedule", "repository_dispatch", "release")


@dataclass(frozen=True)
class Inputs:
    github_token: str = ""
    path: str | None = None
    run: str = ""
    comment: bool = True
    mode: Mode = "auto"
    agent: str | None = None
    shard: str | None = None
    trials: Annotated[int, Ge(2)] = 10
    max_cost_usd: Annotated[float, Ge(0)] | None = None
    since: str | None = None
    jobs: Annotated[int, Ge(1)] = 1
    wait_on_draft: bool = False
    report_only: bool = False


def read_inputs(environment: Mapping[str, str]) -> Inputs:
    """A container action gets INPUT_GITHUB-TOKEN; a shell can only pass INPUT_GITHUB_TOKEN."""
    given = {
        name.lower().replace("-", "_"): value.strip()
        for name, value in environment.items()
        if value.strip()
    }
    values = {
        key.name: given[f"input_{key.name}"]
        for key in fields(Inputs)
        if f"input_{key.name}" in given
    }
    with validating("The action's inputs", "Correct it under the step's `with`."):
        return adapter(Inputs).validate_python(values)


@dataclass
class Context:
    environment: Mapping[str, str]
    inputs: Inputs

    def variable(self, name: str) -> str:
        return self.environment.get(f"GITHUB_{name}", "")

    @cached_property
    def event(self) -> dict[str, Any]:
        path = self.variable("EVENT_PATH")
        event = parse_json(read_text(Path(path)), path)
        return event if isinstance(event, dict) else {}

    def fact(self, path: str) -> Any:
        """A dotted path into the event, or None."""
        value: Any = self.event
        for key in path.split("."):
            value = value.get(key) if isinstance(value, dict) else None
        return value

    @cached_property
    def client(self) -> "Client":
        from gate.github.client import Client

        url = self.variable("API_URL") or "https://api.github.com"
        return Client(url, self.inputs.github_token, self.variable("REPOSITORY"))

    @property
    def run_id(self) -> int:
        return int(self.variable("RUN_ID") or 0)

    def run_url(self, run_id: int) -> str | None:
        server = self.variable("SERVER_URL")
        return (
            f"{server}/{self.variable('REPOSITORY')}/actions/runs/{run_id}#artifacts"
            if server and run_id
            else None
        )

    @property
    def default_branch(self) -> str | None:
        scheduled = (
            self.variable("EVENT_NAME") == "schedule"
        )  # always there, and its event may not say so
        return (
            self.variable("REF").removeprefix("refs/heads/")
            if scheduled
            else self.fact("repository.default_branch")
        )

    @property
    def pull_request(self) -> int | None:
        queued = re.search(r"/pr-(\d+)-\w+$", self.fact("merge_group.head_ref") or "")
        return int(queued[1]) if queued else self.fact("pull_request.number") or self.fact("number")

    @property
    def keyless(self) -> bool:
        """Forks and Dependabot get none of the repository's secrets."""
        head = self.fact("pull_request.head") or {}
        source = self.fact("pull_request.head.repo.full_name")
        fork = "repo" in head and (
            head["repo"] is None or source not in (None, self.variable("REPOSITORY"))
        )
        return fork or self.variable("ACTOR") == "dependabot[bot]"

    @cached_property
    def job(self) -> Job:
        """What to do. Mode `run` prepares for whatever `auto` would do."""
        name, mode, ref = self.variable("EVENT_NAME"), self.inputs.mode, self.variable("REF")
        on_default = name in _BRANCH_EVENTS and ref == f"refs/heads/{self.default_branch}"
        if mode == "report" or (mode == "auto" and name == "workflow_run"):
            return "report"
        if name not in (*_PULL_REQUEST_EVENTS, *_BRANCH_EVENTS, "merge_group"):
            raise Refusal(
                f"casegate does not run a suite on {name}: there it would hand a fork's code the repository's secrets, "
                "or measure the wrong commit. Use pull_request, and post a fork's results with mode report."
            )
        if mode == "promote" or mode == "calibrate" or mode == "rebaseline":
            if not on_default:
                raise Refusal(
                    f"Mode {mode} writes the baseline, so it runs only on the default branch. Start it there."
                )
            return mode
        if mode == "release" or (mode != "check" and ref.startswith("refs/tags/")):
            return "release"
        if on_default and mode != "check":
            return "promote" if name == "push" else "watch"
        return "check"
