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
    Comment,
    GitHub,
    Pull,
    PullChange,
    Push,
    Review,
    user_json,
)
from tests.rig.jobs import Launcher, Step, launch_from_source
from tests.rig.repository import NO_COMMIT, Files, git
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
MOST_RUNS = 300


class MergeRefused(Exception):
    """A conflict, a draft, or a required check that has not passed."""


class World:
    """Use it as a context manager: leaving it fails the test if GitHub would have rejected a request."""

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
        """The latest result of each job and status on a commit. Where they share a name, both must pass."""
        runs = [
            run
            for run in self.runs
            if run.event.head_sha == sha and run.event.name in EVENTS_THAT_COUNT_AS_CHECKS
        ]
        jobs = {job.name: job.result for run in runs for job in run.jobs}
        statuses = {
            status.context: status.state for status in self.github.statuses if status.sha == sha
        }
        return (
            jobs | statuses | {name: result for name, result in jobs.items() if result == "failure"}
        )

    def clone(self, ref: str = "main") -> Path:
        """A developer's full clone, on a branch or at a commit. `changes_in` gives back what was edited there."""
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
        """By alice, or from a fork by the outsider mallory. For Dependabot, pass `by="dependabot[bot]"`."""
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
        """The event for a finished run, not yet played. The world fires one itself when a workflow listens."""
        payload = {"action": "completed", "workflow_run": run.as_json()}
        return self.event("workflow_run", payload, by=run.event.actor)

    def approve_runs(self) -> list[Event]:
        """Play the runs that wait for a writer because the job's token opened or updated their pull request."""
        events, self.awaiting_approval = self.awaiting_approval, []
        return [self.fire(event) for event in events]

    @contextlib.contextmanager
    def hold(self) -> Iterator[list[Event]]:
        """Events fired inside are collected, not played. Call `play()` on each later, in any order."""
        outer, self._held = self._held, []
        try:
            yield self._held
        finally:
            self._held = outer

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
        return self._start(
            event, ".github/workflows/casegate.yml", {"name": "casegate", "jobs": {"casegate": job}}
        ).gate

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
        """None while the pull request conflicts, since GitHub then runs nothing."""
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
        if self._held is None:
            self.play(event)
        else:
            self._held.append(event)
        return event

    def announce(self) -> list[Event]:
        """Fire the events for what has changed on GitHub. The job's own token starts no workflow by itself."""
        changes, self.github.unannounced = self.github.unannounced, []
        events = []
        for change in changes:
            if change.actor != ACTIONS_BOT:
                events += (
                    [self._push_event(change)]
                    if isinstance(change, Push)
                    else self.pull_events(change)
                )
            elif isinstance(change, PullChange) and change.action != "closed":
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

    def play(self, event: Event) -> None:
        for path, workflow in self._listeners(event).items():
            self._start(event, path, workflow)

    def _start(self, event: Event, path: str, workflow: dict) -> Run:
        assert len(self.runs) < MOST_RUNS, "the workflows keep starting each other"
        run = Run(event, path, workflow)
        self.runs.append(run)
        event.runs.append(run)
        run.play()
        self.finished(run)
        return run

    def finished(self, run: Run) -> None:
        self.announce()
        if self._listeners(event := self.workflow_run(run)):
            self.fire(event)


class PullRequest:
    """What people do to a pull request. It has the attributes of `github.Pull` too, such as `number`."""

    def __init__(self, world: World, pull: Pull) -> None:
        self.world, self.pull = world, pull

    def __getattr__(self, name: str):
        return getattr(self.pull, name)

    @property
    def event(self) -> Event:
        """Its latest `pull_request` event."""
        return [
            each
            for each in self.world.events
            if each.pull is self.pull and each.name == "pull_request"
        ][-1]

    @property
    def comment(self) -> str:
        """The text of its only comment."""
        assert len(self.pull.comments) == 1, f"it has {len(self.pull.comments)} comments"
        return self.pull.comments[0].body

    @property
    def checks(self) -> dict[str, str]:
        return self.world.checks(self.pull.head_sha)

    def push(self, files: Files, message: str = "Update", *, by: str | None = None) -> Event:
        author = by or self.pull.author
        return self._move_to(
            self.world.repository.commit_files(self.pull.head_sha, files, message, author), author
        )

    def update_branch(self) -> Event:
        """Merge the base into it."""
        return self._move_to(
            self._merge_commit([self.pull.head_sha, self.world.sha(self.pull.base)]),
            self.pull.author,
        )

    def say(self, body: str, *, by: str = "bob") -> None:
        self.pull.comments.append(Comment(next(self.world.github.ids), by, body))

    def label(self, name: str, *, by: str = "bob") -> Event:
        self.pull.labels.append(name)
        return self._fire("labeled", by, label={"name": name})

    def unlabel(self, name: str, *, by: str = "bob") -> Event:
        self.pull.labels.remove(name)
        return self._fire("unlabeled", by, label={"name": name})

    def ready(self) -> Event:
        self.pull.draft = False
        return self._fire("ready_for_review", self.pull.author)

    def review(self, state: str = "APPROVED", *, by: str = "bob") -> Event:
        """Review its current head: APPROVED, CHANGES_REQUESTED or COMMENTED."""
        self.pull.reviews.append(Review(next(self.world.github.ids), by, state, self.pull.head_sha))
        review = {"state": state.lower(), "user": user_json(by), "commit_id": self.pull.head_sha}
        return self.world.fire(
            self.world.pull_event("pull_request_review", self.pull, "submitted", by, review=review)
        )

    def target_event(self) -> Event:
        """Its `pull_request_target` event, not played."""
        return self.world.pull_event(
            "pull_request_target", self.pull, "synchronize", self.pull.author
        )

    def close(self, *, by: str = "bob") -> None:
        self.world.github.set_pull_state(self.pull, "closed", by)
        self.world.announce()

    def enqueue(self, behind: Event | None = None, *, by: str = "bob") -> Event:
        """Add it to the merge queue, on top of an earlier group if one is given. Land it with `merge(group=...)`."""
        base = behind.sha if behind else self.world.sha(self.pull.base)
        sha = self._merge_commit([base, self.pull.head_sha])
        ref = f"refs/heads/gh-readonly-queue/{self.pull.base}/pr-{self.pull.number}-{base}"
        self.world.repository.git("update-ref", ref, sha)
        group = {
            "head_sha": sha,
            "head_ref": ref,
            "base_sha": base,
            "base_ref": f"refs/heads/{self.pull.base}",
        }
        payload = {"action": "checks_requested", "merge_group": group}
        return self.world.fire(self.world.event("merge_group", payload, ref, by))

    def merge(
        self,
        *,
        squash: bool = False,
        group: Event | None = None,
        bypass: bool = False,
        by: str = "bob",
    ) -> Event:
        """Merge it, and return the push to its base. `bypass` ignores required checks, as an admin can."""
        checks = self.world.checks(group.sha) if group else self.checks
        unmet = [
            name
            for name in self.world.required_checks
            if checks.get(name) not in ("success", "skipped")
        ]
        if self.pull.draft or self.pull.state != "open" or (unmet and not bypass):
            raise MergeRefused(
                f"{self.pull.state}, draft: {self.pull.draft}, needs {unmet}, has {checks}"
            )
        sha = (
            group.sha
            if group
            else self._merge_commit([self.world.sha(self.pull.base), self.pull.head_sha], squash)
        )
        self.pull.merged, self.pull.merge_sha = True, sha
        self.world.github.move_ref(f"refs/heads/{self.pull.base}", sha, by)
        self.world.github.set_pull_state(self.pull, "closed", by)
        return self.world.announce()[0]

    def _merge_commit(self, parents: list[str], squash: bool = False) -> str:
        tree = self.world.repository.merged_tree(*parents)
        if not tree:
            raise MergeRefused("it conflicts with its base")
        message = f"{self.pull.title} (#{self.pull.number})"
        return self.world.repository.write_commit(
            tree, parents[:1] if squash else parents, message, self.pull.author
        )

    def _move_to(self, sha: str, by: str) -> Event:
        self.world.github.move_ref(self.pull.head_ref, sha, by)
        self.world.announce()
        return self.event

    def _fire(self, action: str, by: str, **payload) -> Event:
        for event in self.world.pull_events(PullChange(self.pull, action, by), **payload):
            self.world.fire(event)
        return self.event
