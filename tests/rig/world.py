"""A repository on GitHub and the people around it.

Whatever someone does fires its events, and the workflows committed at that point play at once:

    world.commit({"casegate.toml": ..., ".github/workflows/casegate.yml": ...})
    pull = world.open_pull_request({"agent.py": worse})
    assert pull.event.gate.exit_code == 1 and "refund" in pull.comment
    pull.push({"agent.py": better})
    assert pull.merge().gate.outputs["verdict"] == "pass"

With no workflow, start the action on an event yourself:

    step = world.action(pull.event, {"mode": "check"})

`world.github` is what GitHub holds, and `world.server` has the calls and injects faults.
alice and bob can write, olivia is an admin, trish can triage, and anyone else is an outsider.
"""

import contextlib
import signal
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import yaml

from tests.rig.events import Event
from tests.rig.github import (
    ACTIONS_BOT,
    WRITE_ALL,
    Dispatch,
    GitHub,
    Pull,
    PullChange,
    Push,
    Rerun,
    user_json,
)
from tests.rig.jobs import Launcher, Step, launch_from_source
from tests.rig.pull_request import PullRequest
from tests.rig.repository import NO_COMMIT, Files, git
from tests.rig.scheduler import Scheduler
from tests.rig.server import Server
from tests.rig.standins import CacheEntry
from tests.rig.workflows import Run

MAIN = "refs/heads/main"
EVENTS_THAT_COUNT_AS_CHECKS = (
    "push",
    "pull_request",
    "pull_request_review",
    "pull_request_target",
    "merge_group",
)
BEST_FIRST = ("skipped", "success", "pending", "cancelled", "error", "failure")
MOST_RUNS = 300


class World:
    """A context manager. Leaving it fails the test if GitHub would have rejected a request."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.github = GitHub(folder / "origin.git")
        self.repository = self.github.repository
        self.server = Server(self.github)
        self.launcher: Launcher = launch_from_source
        self.secrets: dict[str, str] = {}
        self.dependabot_secrets: dict[str, str] = {}
        self.variables: dict[str, str] = {}
        self.required_checks: list[str] = []
        self.events: list[Event] = []
        self.runs: list[Run] = []
        self.caches: list[CacheEntry] = []
        self.awaiting_approval: list[Event] = []
        self.processes: list[subprocess.Popen] = []
        self.scheduler = Scheduler(self.finished)
        self._held: list[Event] | None = None

    def __enter__(self) -> "World":
        return self

    def __exit__(self, *error) -> None:
        self.server.close()
        assert not self.server.violations, "\n".join(self.server.violations)

    # Looking

    def read(self, path: str, ref: str = "main") -> str | None:
        content = self.repository.read(ref, path)
        return None if content is None else content.decode()

    def sha(self, ref: str = "main") -> str:
        return self.repository.sha(ref)

    def paths(self, ref: str = "main") -> list[str]:
        return [
            entry["path"]
            for entry in self.repository.entries(ref, recursive=True)
            if entry["type"] == "blob"
        ]

    @property
    def pull_requests(self) -> list["PullRequest"]:
        """All of them, oldest first, including those that the action opened."""
        return [PullRequest(self, pull) for pull in self.github.pulls.values()]

    def checks(self, sha: str) -> dict[str, str]:
        """Return the result of each job and status on a commit, by name.

        A run replaces only the earlier runs of its own workflow and event. Of the checks that are
        left with one name, the worst counts.
        """
        latest = {}
        for run in self.runs:
            if run.event.head_sha == sha and run.event.name in EVENTS_THAT_COUNT_AS_CHECKS:
                latest |= {(job.name, run.path, run.event.name): job.result for job in run.jobs}
        for status in self.github.statuses:
            if status.sha == sha:
                latest[status.context, "", "status"] = status.state
        best_first = sorted(latest.items(), key=lambda check: BEST_FIRST.index(check[1]))
        return {name: result for (name, _, _), result in best_first}

    def clone(self, ref: str = "main") -> Path:
        """Make a developer's full clone. `changes_in` gives back what was edited there."""
        folder = Path(tempfile.mkdtemp(prefix="clone-", dir=self.folder))
        git(folder, "clone", "--quiet", str(self.repository.path), ".")
        git(folder, "checkout", "--quiet", ref)
        return folder

    def changes_in(self, clone: Path) -> Files:
        git(clone, "add", "--all")
        names = (
            git(clone, "diff", "-z", "--cached", "--name-only", "--no-renames")
            .decode()
            .split("\0")[:-1]
        )
        return {
            name: (clone / name).read_bytes() if (clone / name).exists() else None for name in names
        }

    # Doing

    def commit(
        self, files: Files, message: str = "Change", *, branch: str = "main", by: str = "olivia"
    ) -> Event:
        """Push a commit straight to a branch, as an admin can even when it is protected."""
        ref = f"refs/heads/{branch}"
        parent = self.repository.resolve(ref) or self.repository.resolve(MAIN)
        return self.push(ref, self.repository.commit_files(parent, files, message, by), by)

    def push(self, ref: str, sha: str, by: str) -> Event:
        self.github.move_ref(ref, sha, by)
        return self.announce()[0]

    def open_pull_request(
        self,
        files: Files,
        *,
        by: str | None = None,
        fork: bool = False,
        draft: bool = False,
        branch: str = "",
        base: str = "main",
    ) -> "PullRequest":
        """Open one by alice, or from a fork by mallory. Dependabot is `by="dependabot[bot]"`."""
        author = by or ("mallory" if fork else "alice")
        branch = branch or f"change-{len(self.github.pulls) + 1}"
        sha = self.repository.commit_files(self.sha(base), files, f"Work on {branch}", author)
        if not fork:
            self.github.move_ref(f"refs/heads/{branch}", sha, author)
        pull = self.github.open_pull(
            author, branch, sha, base, title=f"Work on {branch}", fork=fork, draft=draft
        )
        self.repository.git("update-ref", pull.head_ref, sha)
        self.announce()
        return PullRequest(self, pull)

    def open_from_branch(self, branch: str, *, by: str = "bob") -> "PullRequest":
        """Open a pull request from a branch that exists."""
        pull = self.github.open_pull(by, branch, self.sha(branch), title=branch)
        self.announce()
        return PullRequest(self, pull)

    def tag(self, name: str, ref: str = "main", *, by: str = "olivia") -> Event:
        return self.push(f"refs/tags/{name}", self.sha(ref), by)

    def protect(self, *required_checks: str) -> None:
        """Refuse the API's writes to main, and refuse merges until the named checks pass."""
        self.github.protected.add("main")
        self.required_checks = list(required_checks)

    def dispatch(
        self,
        workflow: str | None = None,
        inputs: dict | None = None,
        *,
        branch: str = "main",
        by: str = "olivia",
    ) -> Event:
        """Press "Run workflow" on the workflow with that file name."""
        ref = f"refs/heads/{branch}"
        payload = {"inputs": dict(inputs or {}), "ref": ref}
        return self.fire(self.event("workflow_dispatch", payload, ref, by, only_workflow=workflow))

    def schedule(self) -> Event:
        return self.fire(self.event("schedule", {"schedule": "0 6 * * 1"}))

    def workflow_run(self, run: Run) -> Event:
        """Return the event for a finished run, unplayed."""
        payload = {"action": "completed", "workflow_run": run.as_json()}
        return self.event("workflow_run", payload, by=run.event.actor)

    def approve_runs(self) -> list[Event]:
        """Play the runs that wait for a writer, since a job's token made their pull request."""
        events, self.awaiting_approval = self.awaiting_approval, []
        return [self.fire(event) for event in events]

    @contextlib.contextmanager
    def hold(self) -> Iterator[list[Event]]:
        """Collect the events fired inside. Their runs stay queued until `play()` is called."""
        self._held, self.scheduler.holding = [], True
        try:
            yield self._held
        finally:
            self._held, self.scheduler.holding = None, False

    @contextlib.contextmanager
    def git_pushes(self, *, by: str = "bob") -> Iterator[None]:
        """Fire the events for the branches that a real `git push` moves inside."""
        before = self.repository.branches()
        yield
        for ref, sha in self.repository.branches().items():
            if before.get(ref) != sha:
                self.github.unannounced.append(Push(ref, before.get(ref), sha, by))
        self.announce()

    def action(
        self,
        event: Event,
        inputs: dict | None = None,
        *,
        env: dict | None = None,
        permissions: dict[str, str] = WRITE_ALL,
        checkout: dict | None = None,
        before: str | None = None,
        upload: bool = False,
    ) -> Step:
        """Run the action on an event with no workflow; `world.runs[-1]` is the run.

        `checkout` holds inputs for the checkout, `before` is a shell step ahead of the action,
        and `upload` keeps the action's artifact.
        """
        artifact = {
            "name": "${{ steps.gate.outputs.artifact-name }}",
            "path": "${{ steps.gate.outputs.artifact-path }}",
        }
        steps = [
            {"uses": "actions/checkout", "with": checkout},
            {"run": before, "name": "before", "if": bool(before)},
            {"uses": "casegate", "id": "gate", "with": inputs},
            {"uses": "actions/upload-artifact", "with": artifact, "if": upload and "always()"},
        ]
        job = {"permissions": permissions, "env": env or {}, "steps": steps}
        workflow = {"name": "casegate", "jobs": {"casegate": job}}
        run = self._new_run(event, ".github/workflows/casegate.yml", workflow)
        self.scheduler.queue(run)
        return run.gates[-1]

    def signal(self, number: int = signal.SIGKILL) -> None:
        """Signal the step that is running. Call it from `server.before` or from another thread."""
        self.processes[-1].send_signal(number)

    # From deeds to events to runs

    def event(
        self,
        name: str,
        payload: dict,
        ref: str = MAIN,
        by: str = "olivia",
        sha: str = "",
        **details,
    ) -> Event:
        payload = {"repository": self.github.repository_json(), "sender": user_json(by), **payload}
        return Event(self, name, payload, sha or self.sha(ref), ref, by, **details)

    def pull_event(self, name: str, pull: Pull, action: str, by: str, **payload) -> Event | None:
        """Return the event, or None while the pull request conflicts and GitHub runs nothing."""
        sha, ref = self.sha(pull.base), f"refs/heads/{pull.base}"
        if name != "pull_request_target" and not pull.merged:
            sha, ref = self.github.test_merge(pull), f"refs/pull/{pull.number}/merge"
        payload |= {
            "action": action,
            "number": pull.number,
            "pull_request": self.github.pull_json(pull),
        }
        return self.event(name, payload, ref, by, sha, pull=pull) if sha else None

    def fire(self, event: Event) -> Event:
        self.events.append(event)
        if self._held is not None:
            self._held.append(event)
        listeners = {} if event.skips_ci else self._listeners(event)
        for path, workflow in listeners.items():
            self.scheduler.queue(self._new_run(event, path, workflow))
        return event

    def announce(self) -> list[Event]:
        """Fire the events for what has changed on GitHub.

        The job's own token starts a workflow only by a dispatch or a re-run.
        """
        changes, self.github.unannounced = self.github.unannounced, []
        events = []
        for change in changes:
            match change:
                case Rerun():
                    [run] = [run for run in self.runs if run.id == change.run_id]
                    run.rerun(change.failed_only)
                case Dispatch():
                    self.dispatch(
                        change.workflow, change.inputs, branch=change.branch, by=change.actor
                    )
                case Push() if change.actor != ACTIONS_BOT:
                    events.append(self._push_event(change))
                case PullChange() if change.actor != ACTIONS_BOT:
                    events += self.pull_events(change)
                case PullChange() if change.action != "closed":
                    self.awaiting_approval += self.pull_events(change)
        return [self.fire(event) for event in events]

    def pull_events(self, change: PullChange, **payload) -> list[Event]:
        def event(name: str) -> Event | None:
            return self.pull_event(name, change.pull, change.action, change.actor, **payload)

        target = event("pull_request_target")
        return [
            each for each in (event("pull_request"), self._listeners(target) and target) if each
        ]

    def _push_event(self, push: Push) -> Event:
        commit = {
            "id": push.after,
            "message": self.repository.git("log", "-1", "--format=%B", push.after),
        }
        payload = {
            "ref": push.ref,
            "before": push.before or NO_COMMIT,
            "after": push.after,
            "head_commit": commit,
        }
        return self.event(
            "push",
            payload | {"created": not push.before, "deleted": False},
            push.ref,
            push.actor,
            push.after,
        )

    def _listeners(self, event: Event) -> dict[str, dict]:
        paths = self.repository.git(
            "ls-tree", "--name-only", event.sha, ".github/workflows/"
        ).splitlines()
        workflows = {
            path: yaml.safe_load(self.read(path, event.sha))
            for path in paths
            if path.endswith((".yml", ".yaml"))
        }
        return {
            path: workflow for path, workflow in workflows.items() if event.starts(path, workflow)
        }

    def _new_run(self, event: Event, path: str, workflow: dict) -> Run:
        assert len(self.runs) < MOST_RUNS, "the workflows keep starting each other"
        run = Run(event, path, workflow)
        self.runs.append(run)
        event.runs.append(run)
        return run

    def finished(self, run: Run) -> None:
        self.announce()
        if self._listeners(event := self.workflow_run(run)):
            self.fire(event)
