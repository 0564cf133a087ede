"""The event that started the workflow, and the run that it made."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gate.flows.measure_pull import parse_ref
from gate.github.merge_queue import pull_of_entry
from gate.github.pulls import PullHead
from gate.github.runs import BRANCH_EVENTS, workflow_file
from gate.support.errors import Refusal
from gate.support.files import parse_json, read_text

DEPENDABOT = "dependabot[bot]"


@dataclass(frozen=True)
class Event:
    name: str
    payload: Mapping[str, Any] = field(default_factory=dict)
    ref: str = ""
    sha: str = ""
    actor: str = ""
    repository: str = ""
    workflow: str = ""  # the file's name
    run_id: int = 0
    server_url: str = ""

    def fact(self, path: str) -> Any:
        """Return the value at a dotted path of the payload, or None."""
        value: Any = self.payload
        for key in path.split("."):
            value = value.get(key) if isinstance(value, dict) else None
        return value

    @property
    def default_branch(self) -> str:
        if self.name == "schedule":  # It runs there, and its payload may not name the branch.
            return self.ref.removeprefix("refs/heads/")
        return str(self.fact("repository.default_branch") or "")

    @property
    def on_default_branch(self) -> bool:
        return self.name in BRANCH_EVENTS and self.ref == f"refs/heads/{self.default_branch}"

    @property
    def measured_pull(self) -> PullHead | None:
        """The pull request that `casegate measure` pushed this branch for."""
        found = parse_ref(self.ref)
        return PullHead(*found) if found else None

    @property
    def pull(self) -> PullHead | None:
        """The pull request whose comment this run writes."""
        if self.fact("pull_request"):
            number = self.fact("pull_request.number") or self.fact("number")
            return PullHead(number, self.fact("pull_request.head.sha"))
        return self.measured_pull

    @property
    def pull_number(self) -> int | None:
        if self.pull:
            return self.pull.number
        return pull_of_entry(self.fact("merge_group.head_ref") or "")

    @property
    def from_fork(self) -> bool:
        head = self.fact("pull_request.head") or {}
        # The repository is null once the fork has been deleted.
        return "repo" in head and self.fact("pull_request.head.repo.full_name") != self.repository

    @property
    def lacks_secrets(self) -> bool:
        """Whether GitHub keeps the repository's secrets from this run."""
        return self.from_fork or self.actor == DEPENDABOT

    def url(self, path: str) -> str:
        return f"{self.server_url}/{self.repository}/{path}"

    def artifacts_url(self, run_id: int) -> str | None:
        return self.url(f"actions/runs/{run_id}#artifacts") if self.server_url and run_id else None


def read_event(environment: Mapping[str, str]) -> Event:
    def variable(name: str) -> str:
        return environment.get(f"GITHUB_{name}", "")

    path = variable("EVENT_PATH")
    if not path or not variable("EVENT_NAME"):
        raise Refusal(
            "`casegate action` runs inside a GitHub workflow. Elsewhere, use `casegate check`."
        )
    payload = parse_json(read_text(Path(path)), path)
    return Event(
        name=variable("EVENT_NAME"),
        payload=payload if isinstance(payload, dict) else {},
        ref=variable("REF"),
        sha=variable("SHA"),
        actor=variable("ACTOR"),
        repository=variable("REPOSITORY"),
        workflow=workflow_file(variable("WORKFLOW_REF")),
        run_id=int(variable("RUN_ID") or 0),
        server_url=variable("SERVER_URL"),
    )
