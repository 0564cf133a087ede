"""The one comment on a pull request."""

import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from github.IssueComment import IssueComment

from gate.github.client import Client, GitHubError, calling

ACTIONS_BOT = "github-actions[bot]"
MARKER_BYTES = 120


@dataclass
class StickyComment:
    client: Client
    number: int
    key: str  # tells apart jobs that gate different suites
    head: str  # the commit that the report is about
    run_id: int

    def publish(self, markdown: str) -> None:
        body = f"<!-- casegate {self.key} commit={self.head} run={self.run_id} -->\n{markdown}"
        try:
            self._write(body)
        except GitHubError as error:
            if error.status is None or error.status < 500:
                raise
            self._write(
                body
            )  # it looks for the marker again first, since the failed write may have landed

    def _write(self, body: str) -> None:
        with calling("post the comment"):
            issue = self.client.repository.get_issue(self.number)
            existing = next(
                (comment for comment in issue.get_comments() if self._is_ours(comment)), None
            )
            if existing is None:
                issue.create_comment(body)
            elif existing.body != body and not self._is_newer(existing):
                existing.edit(body)

    def _is_ours(self, comment: IssueComment) -> bool:
        """Anyone can paste a marker, so the author counts too."""
        if (
            not (comment.body or "").startswith(f"<!-- casegate {self.key} ")
            or comment.user is None
        ):
            return False
        return comment.user.login == ACTIONS_BOT or comment.user.login in self._own_logins

    @cached_property
    def _own_logins(self) -> tuple[str, ...]:
        with (
            suppress(GitHubError),
            calling("identify the token"),
        ):  # an installation's token cannot GET /user
            login = self.client.api.requester.graphql_query("query { viewer { login } }", {})[1][
                "data"
            ]["viewer"]["login"]
            return login, f"{login}[bot]"
        return ()

    def _is_newer(self, comment: IssueComment) -> bool:
        marker = re.match(r"<!-- casegate \S+ commit=(\S*) run=(\d{1,20}) -->", comment.body)
        if marker is None or marker[1] == self.head:
            return False
        later_run = int(marker[2]) > self.run_id
        with suppress(GitHubError), calling("read the pull request"):
            tip = self.client.json(f"pulls/{self.number}")["head"]["sha"]
            return tip != self.head and (tip == marker[1] or later_run)
        return later_run
