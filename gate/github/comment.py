"""casegate's comment on a pull request. Jobs that gate different suites each keep one."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from github.IssueComment import IssueComment

from gate.github.client import Client, GitHubError, calling
from gate.github.pulls import PullHead

ACTIONS_BOT = "github-actions[bot]"
MARKER_BYTES = 120
_MARKER = re.compile(r"<!-- casegate (?P<key>\S+) commit=(?P<head>\S*) run=(?P<run>\d{1,20}) -->")


@dataclass
class StickyComment:
    client: Client
    pull: PullHead  # at the commit that the report is about
    run_id: int

    def publish(self, key: str, markdown: str, create: bool = True) -> None:
        """Update the comment with this key. If there is none, post it only if `create` is true."""
        try:
            self._write(key, markdown, create)
        except GitHubError as error:
            if error.status is None or error.status < 500:
                raise
            # The failed write may have landed, so this looks for the marker again first.
            self._write(key, markdown, create)

    def replace_all(self, markdown: str) -> None:
        """Put the text in each comment that there is."""
        with calling("update the comment"):
            for comment, marker in self._own_comments():
                self._update(comment, marker, markdown)

    def _write(self, key: str, markdown: str, create: bool) -> None:
        with calling("post the comment"):
            for comment, marker in self._own_comments():
                if marker["key"] == key:
                    self._update(comment, marker, markdown)
                    return
            if create:
                issue = self.client.repository.get_issue(self.pull.number)
                issue.create_comment(self._body(key, markdown))

    def _update(self, comment: IssueComment, marker: re.Match[str], markdown: str) -> None:
        body = self._body(marker["key"], markdown)
        if comment.body != body and not self._is_newer(marker):
            comment.edit(body)

    def _body(self, key: str, markdown: str) -> str:
        return f"<!-- casegate {key} commit={self.pull.head} run={self.run_id} -->\n{markdown}"

    def _own_comments(self) -> Iterator[tuple[IssueComment, re.Match[str]]]:
        """Yield the comments with our marker and our author. Anyone can paste a marker."""
        for comment in self.client.repository.get_issue(self.pull.number).get_comments():
            marker = _MARKER.match(comment.body or "")
            if marker and comment.user and self._is_us(comment.user.login):
                yield comment, marker

    def _is_us(self, login: str) -> bool:
        return login == ACTIONS_BOT or login in self._own_logins

    @cached_property
    def _own_logins(self) -> tuple[str, ...]:
        # GraphQL, since an installation's token cannot GET /user.
        with suppress(GitHubError), calling("identify the token"):
            _, answer = self.client.api.requester.graphql_query("query { viewer { login } }", {})
            login = answer["data"]["viewer"]["login"]
            return login, f"{login}[bot]"
        return ()

    def _is_newer(self, marker: re.Match[str]) -> bool:
        """Return True if the comment is about a later commit than this report."""
        if marker["head"] == self.pull.head:
            return False
        later_run = int(marker["run"]) > self.run_id
        with suppress(GitHubError), calling("read the pull request"):
            tip = self.client.json(f"pulls/{self.pull.number}")["head"]["sha"]
            return tip != self.pull.head and (tip == marker["head"] or later_run)
        return later_run
