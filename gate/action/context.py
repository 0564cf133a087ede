"""What every job is given."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from gate.action.event import Event
from gate.action.inputs import Inputs
from gate.github.client import Client
from gate.measure.cancellation import Cancellation
from gate.repo.git import Git
from gate.repo.project import Project
from gate.support.errors import Refusal
from gate.support.secrets import Redactor


@dataclass(frozen=True)
class Context:
    event: Event
    inputs: Inputs
    environment: Mapping[str, str]
    project: Project
    cancellation: Cancellation

    @cached_property
    def client(self) -> Client:
        url = self.environment.get("GITHUB_API_URL") or "https://api.github.com"
        return Client(url, self.inputs.github_token, self.event.repository)

    @property
    def redactor(self) -> Redactor:
        return self.project.log.redactor

    def checkout(self) -> tuple[Git, str]:
        """Return the workspace's repository and the commit that it holds."""
        git, head = self.project.git, self.project.tree.commit
        if git is None or head is None:
            raise Refusal(
                "The workspace holds no git checkout. "
                "Put `uses: actions/checkout` before this step."
            )
        return git, head
