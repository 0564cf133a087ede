"""What people do to a pull request."""

from typing import TYPE_CHECKING

from tests.rig.events import Event
from tests.rig.github import Comment, Pull, PullChange, Review, user_json
from tests.rig.repository import Files

if TYPE_CHECKING:
    from tests.rig.world import World


class MergeRefused(Exception):
    """A conflict, a draft, or a required check that has not passed."""


class PullRequest:
    """It has the attributes of `github.Pull` too, such as `number`."""

    def __init__(self, world: "World", pull: Pull) -> None:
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

    def edit_title(self, title: str) -> Event:
        changes = {"title": {"from": self.pull.title}}
        self.pull.title = title
        return self._fire("edited", self.pull.author, changes=changes)

    def retarget(self, base: str) -> Event:
        """Change its base branch, which fires only `edited`."""
        old = {"ref": {"from": self.pull.base}, "sha": {"from": self.pull.base_sha}}
        self.pull.base, self.pull.base_sha = base, self.world.sha(base)
        return self._fire("edited", self.pull.author, changes={"base": old})

    def dismiss_review(self, *, by: str = "olivia") -> Event:
        """Dismiss its latest review."""
        self.pull.reviews[-1].state = "DISMISSED"
        review = {"state": "dismissed", "user": user_json(self.pull.reviews[-1].author)}
        return self.world.fire(
            self.world.pull_event("pull_request_review", self.pull, "dismissed", by, review=review)
        )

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
        """Add it to the merge queue, behind an earlier group if one is given.

        Land it with `merge(group=...)`. Only that group has to pass, as with "Only merge
        non-failing pull requests" off.
        """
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
        """Merge it, and return the push to its base. `bypass` ignores the required checks."""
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
