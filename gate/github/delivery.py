"""Gets a new baseline onto the default branch: by a commit, or by one pull request that is kept up to date."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

from github.PullRequest import PullRequest

from gate.github import commits
from gate.github.client import Client, GitHubError, calling
from gate.support.errors import Refusal

_REFUSED = (
    403,
    405,
    409,
    422,
)  # GitHub does not document which of these a protected branch answers


@dataclass
class Delivery:
    client: Client
    branch: str  # the default branch
    measured: str  # the commit that the files follow from
    kind: str  # promotion, calibration or rebaseline
    title: str
    choice: str | None = (
        None  # a job that promotes one suite of several keeps a pull request of its own
    )

    @property
    def side_branch(self) -> str:
        return "-".join([f"casegate/{self.kind}", *re.findall(r"\w+", self.choice or "", re.ASCII)])

    def deliver(self, files: Mapping[str, str], body: str) -> str:
        """Says what was done. It only fast-forwards from the measured state, so no newer baseline is replaced."""
        tip = commits.branch_head(self.client, self.branch)
        current = tip == self.measured or (
            bool(self.choice) and self._only_other_baselines_moved(tip, files)
        )
        parent = tip if current else self.measured
        superseded = (
            f"{self.branch} has moved on since this commit, so the newer commit's run promotes."
        )
        if not current and self.kind == "promotion":
            return superseded
        if not files:
            self._close_stale()
            return "The baseline is up to date, so there is nothing to commit."
        commit = commits.create_commit(
            self.client, parent, files, f"{self.title}\n\nMeasured at {self.measured}."
        )
        if current and self.kind != "rebaseline":
            try:
                commits.move_branch(self.client, self.branch, commit, force=False)
                head = commit
            except GitHubError as error:
                head = commits.branch_head(
                    self.client, self.branch
                )  # the write may have landed all the same
                if head == parent and error.status not in _REFUSED:
                    raise
            if head == commit:
                self._close_stale()
                return f"Committed the new baseline to {self.branch} as {commit[:7]}."
            if head != parent and self.kind == "promotion":
                return superseded
        return self._propose(commit, files, body)

    def _only_other_baselines_moved(self, tip: str, files: Mapping[str, str]) -> bool:
        """Another job's promotion starts no run, so it must not count as a newer commit that will promote."""
        with calling("compare the branch with the measured commit"):
            moved = self.client.json(f"compare/{self.measured}...{tip}")
            names = [file["filename"] for file in moved["files"]]
            return moved["status"] == "ahead" and all(
                name.endswith("baseline.json") and name not in files for name in names
            )

    def _open_pull(self) -> PullRequest | None:
        owner = self.client.name.partition("/")[0]
        with calling("list pull requests (it needs `pull-requests: write`)"):
            return next(
                iter(
                    self.client.repository.get_pulls(
                        state="open", head=f"{owner}:{self.side_branch}"
                    )
                ),
                None,
            )

    def _close_stale(self) -> None:
        with suppress(GitHubError), calling("close the pull request"):
            if self.kind == "promotion" and (pull := self._open_pull()):
                pull.edit(state="closed")

    def _propose(self, commit: str, files: Mapping[str, str], body: str) -> str:
        pull = self._open_pull()
        if pull and self._already_holds(files):  # a needless push would dismiss its approvals
            return f"Pull request {pull.number} already holds the new baseline."
        commits.set_branch(self.client, self.side_branch, commit)
        if pull:
            with suppress(GitHubError), calling("update the pull request"):
                pull.edit(body=body)
            return f"Updated pull request {pull.number} with the new baseline."
        try:
            with calling("open a pull request"):
                pull = self.client.repository.create_pull(
                    self.branch, self.side_branch, title=self.title, body=body
                )
        except GitHubError as error:
            if not (pull := self._open_pull()):
                raise Refusal(
                    f"The new baseline is on the branch {self.side_branch}, but no pull request could be opened "
                    f'({error.cause}). Open it by hand, or turn on "Allow GitHub Actions to create and approve pull '
                    "requests\" in the repository's Actions settings, or pass an App's token as github-token."
                ) from error
        return f"Opened pull request {pull.number} with the new baseline."

    def _already_holds(self, files: Mapping[str, str]) -> bool:
        with suppress(GitHubError):
            return all(
                commits.read_file(self.client, path, self.side_branch) == files[path].encode()
                for path in files
            )
        return False
