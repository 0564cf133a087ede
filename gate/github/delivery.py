"""Gets a new baseline onto the default branch: by a commit, or by a pull request."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from gate.github import baseline_pulls, commits, runs
from gate.github.baseline_pulls import BaselinePull, Kind
from gate.github.client import Client, GitHubError, calling
from gate.repo.history_branch import Changes
from gate.support.errors import Refusal

TITLES: dict[Kind, str] = {
    "promotion": "Promote the eval baseline",
    "calibration": "Calibrate the eval baseline",
    "rebaseline": "Accept the default branch's eval scores",
}
_ATTEMPTS = 3


class NoPullRequest(Refusal):
    """The baseline is on its branch, and a person has to open the pull request."""

    def __init__(self, branch: str, cause: str) -> None:
        super().__init__(
            f"The new baseline is on the branch {branch}, but no pull request could be opened "
            f'({cause}). Open it by hand, or turn on "Allow GitHub Actions to create and approve '
            'pull requests" under Settings > Actions > General.'
        )
        self.branch = branch


@dataclass
class Delivery:
    client: Client
    branch: str  # the default branch
    measured: str  # the commit that the files follow from
    workflow: str  # the file of the workflow that is running
    kind: Kind
    choice: str | None = None  # the suite, where the job has only one of several
    by_pull_request: bool = False  # someone has to see it, even where a commit would be allowed

    def deliver(self, files: Changes, body: str) -> str:
        """Commit or propose the files, and say what was done. No newer baseline is replaced."""
        for _ in range(_ATTEMPTS):
            tip = commits.branch_head(self.client, self.branch)
            outcome = self._deliver_on(tip, files, body)
            if outcome:
                return outcome
        raise Refusal(f"{self.branch} kept moving during the commit. Re-run the job.")

    def _deliver_on(self, tip: str, files: Changes, body: str) -> str | None:
        """Return what was done, or None if the branch left this tip meanwhile."""
        if tip != self.measured:
            if self.kind == "promotion" and self._newer_run_promotes(tip):
                return f"{self.branch} has moved on, so the newer commit's run promotes."
            files = {path: text for path, text in files.items() if not self._has(tip, path, text)}
            if self._differ(files, self.measured, tip):
                return self._measure_again()
        if not files:
            self._close_replaced(files)
            return "The baseline is up to date, so there is nothing to commit."
        message = f"{TITLES[self.kind]}\n\nMeasured at {self.measured}."
        commit = commits.create_commit(self.client, tip, files, message)
        head = tip if self.by_pull_request else self._fast_forward(tip, commit)
        if head == commit:
            self._close_replaced(files)
            return f"Committed the new baseline to {self.branch} as {commit[:7]}."
        if head == tip:
            return self._propose(tip, commit, files, body)
        return None

    def _newer_run_promotes(self, tip: str) -> bool:
        """Return True if a later commit has a run. A bot's push and [skip ci] start none."""
        compared = commits.compare(self.client, self.measured, tip)
        if compared["status"] != "ahead":
            return True
        later = {tip, *(commit["sha"] for commit in compared["commits"])}
        with suppress(GitHubError):
            return any(
                run["head_sha"] in later
                and run["conclusion"] != "cancelled"
                and runs.workflow_file(run["path"]) == self.workflow
                for run in runs.find_runs(self.client, event="push", branch=self.branch)
            )
        return False

    def _measure_again(self) -> str:
        """Start a promotion of the branch's tip, whose baseline this run did not see."""
        changed = f"The baseline on {self.branch} has changed since this commit"
        if self.kind != "promotion":
            raise Refusal(f"{changed}. Start the {self.kind} again.")
        try:
            runs.dispatch(self.client, self.workflow, self.branch, {"mode": "promote"})
        except GitHubError:
            return f"{changed}, so the next push promotes."
        return f"{changed}, so a new run was started to promote."

    def _fast_forward(self, tip: str, commit: str) -> str:
        """Try to move the branch to the commit, and return where the branch is now."""
        try:
            commits.move_branch(self.client, self.branch, commit, force=False)
        except GitHubError as error:
            # The write may have landed although its answer was lost.
            head = commits.branch_head(self.client, self.branch)
            if head == tip and error.status not in commits.REFUSED:
                raise
            return head
        return commit

    @property
    def _own_branch(self) -> str:
        return baseline_pulls.branch_for(self.kind, self.choice)

    @cached_property
    def _open_pulls(self) -> list[BaselinePull]:
        return baseline_pulls.all_open(self.client, self.branch)

    def _close_replaced(self, files: Changes) -> None:
        """Close this job's own pull request, and those that would conflict with the files."""
        with suppress(GitHubError):
            for waiting in self._open_pulls:
                if waiting.branch == self._own_branch or waiting.paths & files.keys():
                    baseline_pulls.close(waiting)

    def _propose(self, tip: str, commit: str, files: Changes, body: str) -> str:
        """Keep one pull request for these files: two would conflict."""
        rivals = [
            waiting
            for waiting in self._open_pulls
            if waiting.branch != self._own_branch and waiting.paths & files.keys()
        ]
        for rival in rivals:
            # What a person asked and paid for goes first, as long as it can still be merged.
            asked_for = self.kind == "promotion" and rival.kind != "promotion"
            if asked_for and not self._differ(rival.paths, rival.parent, tip):
                return (
                    f"Pull request {rival.pull.number} holds a {rival.kind}. "
                    "The promotion follows when that is merged."
                )
        for rival in rivals:
            baseline_pulls.close(rival)
        own = next((one for one in self._open_pulls if one.branch == self._own_branch), None)
        if own:
            return self._update(own, tip, commit, files, body)
        commits.set_branch(self.client, self._own_branch, commit)
        return self._open(body)

    def _update(self, own: BaselinePull, tip: str, commit: str, files: Changes, body: str) -> str:
        # A needless push would dismiss its approvals.
        holds = all(self._has(own.branch, path, text) for path, text in files.items())
        if holds and own.paths == files.keys() and not self._differ(files, own.parent, tip):
            return f"Pull request {own.pull.number} already holds the new baseline."
        commits.move_branch(self.client, own.branch, commit, force=True)
        with suppress(GitHubError), calling("update the pull request"):
            own.pull.edit(body=body)
        return f"Updated pull request {own.pull.number} with the new baseline."

    def _open(self, body: str) -> str:
        try:
            with calling("open a pull request"):
                pull = self.client.repository.create_pull(
                    self.branch, self._own_branch, title=TITLES[self.kind], body=body
                )
        except GitHubError as error:
            opened_anyway = baseline_pulls.open_from(self.client, self._own_branch)
            if opened_anyway is None:
                raise NoPullRequest(self._own_branch, error.cause) from error
            pull = opened_anyway
        return f"Opened pull request {pull.number} with the new baseline."

    def _has(self, ref: str, path: str, text: str | None) -> bool:
        wanted = None if text is None else text.encode()
        return commits.read_if_present(self.client, path, ref) == wanted

    def _differ(self, paths: Iterable[str], one: str, other: str) -> bool:
        """Return True if any of the files is not the same in the two commits."""
        return one != other and any(
            commits.read_if_present(self.client, path, one)
            != commits.read_if_present(self.client, path, other)
            for path in paths
        )
