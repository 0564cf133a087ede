"""Plays a workflow for an event: its jobs one at a time, in the order that `needs` allows.

`timeout-minutes`, `runs-on`, `environment` and `services` are ignored.
"""

import graphlib
import itertools

from tests.rig.events import Event, triggers_of
from tests.rig.expressions import condition_holds, expand, text
from tests.rig.github import (
    OWNER,
    READ_ALL,
    REPOSITORY,
    REPOSITORY_ID,
    WRITE_ALL,
    Artifact,
    timestamp,
)
from tests.rig.jobs import Job, Step

DEFAULT_PERMISSIONS = {"contents": "read"}
PUBLISHING_MODES = ("publish", "report")


class Run:
    """A workflow run. `jobs` holds its latest attempt."""

    def __init__(self, event: Event, path: str, workflow: dict) -> None:
        self.event, self.path, self.workflow = event, path, workflow
        self.github = event.world.github
        self.id = next(self.github.ids)
        self.name = workflow.get("name", path)
        self.attempt = 0
        self.jobs: list[Job] = []
        self.status = "queued"
        self.cancelled = False
        self.created_at = timestamp()
        self._kept: list[Job] = []

    def __repr__(self) -> str:
        return f"Run({self.name}: {self.jobs})"

    @property
    def conclusion(self) -> str | None:
        if self.status != "completed":
            return None
        return "cancelled" if self.cancelled else _combined(self.jobs)

    @property
    def concurrency(self) -> tuple[str | None, bool]:
        """Its concurrency group, and whether it cancels the group's run in progress."""
        setting = expand(self.workflow.get("concurrency", {}), self._contexts([]))
        if isinstance(setting, str):
            return setting, False
        return setting.get("group"), bool(setting.get("cancel-in-progress"))

    @property
    def gates(self) -> list[Step]:
        """Every casegate step that ran, in order."""
        return [step for job in self.jobs for step in job.steps if step.mode]

    @property
    def gate(self) -> Step:
        """The last casegate step that measured or judged."""
        return [step for step in self.gates if step.mode not in PUBLISHING_MODES][-1]

    @property
    def publisher(self) -> Step:
        """The last casegate step that published another job's report."""
        return [step for step in self.gates if step.mode in PUBLISHING_MODES][-1]

    @property
    def artifacts(self) -> list[Artifact]:
        return [
            artifact for artifact in self.github.artifacts if artifact.workflow_run["id"] == self.id
        ]

    def job(self, name: str) -> Job:
        [job] = [job for job in self.jobs if name in (job.key, job.name)]
        return job

    def rerun(self, failed_only: bool = False) -> "Run":
        """Queue the next attempt, on the same commit. Re-running all jobs drops the artifacts."""
        assert self.status == "completed", "a run can be re-run only once it has completed"
        if not failed_only:
            for artifact in self.artifacts:
                self.github.artifacts.remove(artifact)
        self._kept = [job for job in self.jobs if failed_only and job.result == "success"]
        self.event.world.scheduler.queue(self)
        return self

    def set_status(self, status: str) -> None:
        self.status = status
        self.github.workflow_runs[self.id] = self.as_json()

    def cancel(self, started: bool) -> None:
        """End it with no artifact. A run that was still pending has no jobs, so no checks."""
        self.cancelled = True
        keys = self.workflow["jobs"] if started else []
        self.jobs = [Job(self, key, key, "cancelled") for key in keys]
        self.set_status("completed")

    def play(self) -> None:
        self.attempt += 1
        self.jobs, self.cancelled = [], False
        self.set_status("in_progress")
        needs = {key: _as_list(job.get("needs", [])) for key, job in self.workflow["jobs"].items()}
        for key in graphlib.TopologicalSorter(needs).static_order():
            needed = [job for job in self.jobs if job.key in needs[key]]
            keepable = self._kept if all(job in self._kept for job in needed) else []
            self._play_job(key, needed, {job.name: job for job in keepable if job.key == key})
        self.set_status("completed")

    def _play_job(self, key: str, needed: list[Job], kept: dict[str, Job]) -> None:
        definition = self.workflow["jobs"][key]
        contexts = self._contexts(needed)
        results = {job.result for job in needed}
        if not condition_holds(
            definition.get("if"),
            contexts,
            succeeded=results <= {"success"},
            failed="failure" in results,
        ):
            self.jobs.append(Job(self, key, definition.get("name", key)))
            return
        strategy = expand(definition.get("strategy", {}), contexts)
        combinations = _combinations(strategy.get("matrix", {}))
        for index, matrix in enumerate(combinations):
            own = contexts | {
                "matrix": matrix,
                "strategy": {"job-index": index, "job-total": len(combinations)},
            }
            name = definition.get("name", key)
            suffix = (
                f" ({', '.join(map(text, matrix.values()))})"
                if matrix and "matrix." not in name
                else ""
            )
            name = text(expand(name, own)) + suffix
            cancelled = (
                strategy.get("fail-fast", True) and index and self.jobs[-1].result != "success"
            )
            self.jobs.append(kept.get(name) or Job(self, key, name))
            if name not in kept and not cancelled:
                self.jobs[-1].play(definition, own, self._permissions(definition))

    def _permissions(self, job: dict) -> dict[str, str]:
        declared = job.get("permissions", self.workflow.get("permissions", DEFAULT_PERMISSIONS))
        granted = (
            {"read-all": READ_ALL, "write-all": WRITE_ALL}[declared]
            if isinstance(declared, str)
            else declared
        )
        if self.event.from_fork:
            return {scope: "read" for scope, level in granted.items() if level != "none"}
        return granted

    def secrets(self) -> dict[str, str]:
        if self.event.from_fork:
            return {}
        return (
            self.event.world.dependabot_secrets
            if self.event.from_dependabot
            else self.event.world.secrets
        )

    def _contexts(self, needed: list[Job]) -> dict:
        event, url = self.event, self.github.url
        on_pull = event.name in ("pull_request", "pull_request_target")
        inputs = self._dispatch_inputs()
        github = {
            "event_name": event.name,
            "event": event.payload,
            "sha": event.sha,
            "ref": event.ref,
            "ref_name": event.ref_name,
            "ref_type": "tag" if event.ref.startswith("refs/tags/") else "branch",
            "ref_protected": text(event.ref_name in self.github.protected),
            "head_ref": event.pull.branch if on_pull else "",
            "base_ref": event.pull.base if on_pull else "",
            "actor": event.actor,
            "triggering_actor": event.actor,
            "repository": REPOSITORY,
            "repository_id": str(REPOSITORY_ID),
            "repository_owner": OWNER,
            "workflow": self.name,
            "workflow_ref": f"{REPOSITORY}/{self.path}@{event.ref}",
            "run_id": str(self.id),
            "run_number": str(self.id),
            "run_attempt": str(self.attempt),
            "server_url": url,
            "api_url": url,
            "graphql_url": f"{url}/graphql",
        }
        needs = {}
        for key, group in itertools.groupby(needed, lambda job: job.key):
            jobs = list(group)
            needs[key] = {
                "result": _combined(jobs),
                "outputs": {k: v for job in jobs for k, v in job.outputs.items()},
            }
        # A fork's pull request gets no variables, just as it gets no secrets.
        variables = {} if event.from_fork else event.world.variables
        return {"github": github, "needs": needs, "inputs": inputs, "vars": variables}

    def _dispatch_inputs(self) -> dict:
        if self.event.name != "workflow_dispatch" or not self.event.only_workflow:
            return {}
        declared = (triggers_of(self.workflow)["workflow_dispatch"] or {}).get("inputs", {})
        given = self.event.payload["inputs"]
        assert given.keys() <= declared.keys(), (
            f"{self.path} has no input {given.keys() - declared.keys()}"
        )
        inputs = {}
        for name, spec in declared.items():
            value = given.setdefault(name, text(spec.get("default")))
            assert value in spec.get("options", [value]), f"{value} is not a choice for {name}"
            inputs[name] = value == "true" if spec.get("type") == "boolean" else value
        return inputs

    def as_json(self) -> dict:
        event, pull = self.event, self.event.pull
        # A review's run names the base repository as its head, even for a fork's pull request.
        owner = pull.head_owner if pull and event.name != "pull_request_review" else OWNER
        return {
            "id": self.id,
            "name": self.name,
            "path": self.path,
            "event": event.name,
            "status": self.status,
            "created_at": self.created_at,
            "run_started_at": self.created_at,
            "conclusion": self.conclusion,
            "run_attempt": self.attempt,
            "html_url": f"{self.github.url}/{REPOSITORY}/actions/runs/{self.id}",
            "head_branch": pull.branch if pull else event.ref_name,
            "head_sha": event.head_sha,
            "repository": self.github.repository_json(),
            "head_repository": self.github.repository_json(owner),
            "pull_requests": [{"number": pull.number}] if pull and not pull.fork else [],
        }

    def artifact_origin(self) -> dict:
        run = self.as_json()
        origin = {
            "repository_id": REPOSITORY_ID,
            "head_repository_id": run["head_repository"]["id"],
        }
        return origin | {key: run[key] for key in ("id", "head_branch", "head_sha")}


def _as_list(value: str | list[str]) -> list[str]:
    return [value] if isinstance(value, str) else value


def _combined(jobs: list[Job]) -> str:
    results = {job.result for job in jobs}
    return next((result for result in ("failure", "success") if result in results), "skipped")


def _combinations(matrix: dict) -> list[dict]:
    if matrix.keys() == {"include"}:
        return matrix["include"]
    if matrix.keys() & {"include", "exclude"}:
        raise NotImplementedError("a matrix that mixes axes with include or exclude")
    return [
        dict(zip(matrix, values, strict=True)) for values in itertools.product(*matrix.values())
    ]
