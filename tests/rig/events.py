"""An event, and which workflows it starts."""

import re
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from tests.rig.github import Pull

if TYPE_CHECKING:
    from tests.rig.jobs import Step
    from tests.rig.workflows import Run
    from tests.rig.world import World

DEFAULT_TYPES = {
    name: ["opened", "synchronize", "reopened"] for name in ("pull_request", "pull_request_target")
}
DEPENDABOT = "dependabot[bot]"


@dataclass
class Event:
    """What happened, frozen at that moment: playing it later still tests the same commit."""

    world: "World" = field(repr=False)
    name: str
    payload: dict = field(repr=False)
    sha: str
    ref: str
    actor: str
    pull: Pull | None = field(default=None, repr=False)
    only_workflow: str | None = None
    runs: list["Run"] = field(default_factory=list)

    def play(self) -> "Event":
        """Play the runs of a held event, each as soon as its concurrency group allows."""
        for run in self.runs:
            self.world.scheduler.release(run)
        return self

    @property
    def run(self) -> "Run":
        """The one workflow run that it started."""
        assert len(self.runs) == 1, f"{self.name} started {[run.name for run in self.runs]}"
        return self.runs[0]

    @property
    def gate(self) -> "Step":
        """The casegate step of that run that judged."""
        return self.run.gate

    @property
    def publisher(self) -> "Step":
        """The casegate step of that run that published."""
        return self.run.publisher

    @property
    def skips_ci(self) -> bool:
        if self.name not in ("push", "pull_request"):
            return False
        message = self.world.repository.git("log", "-1", "--format=%B", self.head_sha)
        return "[skip ci]" in message

    @property
    def runs_pull_request_code(self) -> bool:
        return self.ref.startswith("refs/pull/")

    @property
    def from_fork(self) -> bool:
        return self.runs_pull_request_code and self.pull.fork

    @property
    def from_dependabot(self) -> bool:
        return self.runs_pull_request_code and self.actor == DEPENDABOT

    @property
    def head_sha(self) -> str:
        """The commit that its checks and artifacts are attached to."""
        return self.payload["pull_request"]["head"]["sha"] if self.pull else self.sha

    @property
    def ref_name(self) -> str:
        return self.ref.split("/", 2)[2]

    def starts(self, path: str, workflow: dict) -> bool:
        triggers = triggers_of(workflow)
        if self.name not in triggers or (
            self.only_workflow and not path.endswith(f"/{self.only_workflow}")
        ):
            return False
        filters = triggers[self.name] if isinstance(triggers[self.name], dict) else {}
        if unknown := filters.keys() - {"types", "branches", "tags", "workflows", "inputs"}:
            raise NotImplementedError(f"{path} filters on {unknown}")
        types = filters.get("types", DEFAULT_TYPES.get(self.name))
        if types and self.payload["action"] not in types:
            return False
        if (
            "workflows" in filters
            and self.payload["workflow_run"]["name"] not in filters["workflows"]
        ):
            return False
        kind, name = self._filtered_ref()
        return not filters.keys() & {"branches", "tags"} or _selects(filters.get(kind, []), name)

    def _filtered_ref(self) -> tuple[str, str]:
        if self.pull:
            return "branches", self.pull.base
        if self.name == "merge_group":
            return "branches", self.payload["merge_group"]["base_ref"].removeprefix("refs/heads/")
        if self.name == "workflow_run":
            return "branches", self.payload["workflow_run"]["head_branch"]
        return "tags" if self.ref.startswith("refs/tags/") else "branches", self.ref_name


def triggers_of(workflow: dict) -> dict:
    triggers = workflow.get("on", workflow.get(True))  # YAML 1.1 reads a bare `on` as true
    return (
        triggers
        if isinstance(triggers, dict)
        else dict.fromkeys([triggers] if isinstance(triggers, str) else triggers)
    )


def _selects(patterns: list[str], name: str) -> bool:
    """GitHub's filter patterns: the last one that matches decides, and `!` negates."""
    wildcards = {"**": ".*", "*": "[^/]*", ".": r"\."}
    selected = False
    for pattern in patterns:
        if re.fullmatch(
            re.sub(r"\*\*?|\.", lambda match: wildcards[match[0]], pattern.removeprefix("!")), name
        ):
            selected = not pattern.startswith("!")
    return selected
