"""What GitHub knows of pull requests and releases."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from typing import Any, NamedTuple

from gate.github.client import PAGE, Client, GitHubError, calling
from gate.github.runs import WorkflowRun
from gate.model.report import Verdict

RELEASE_CONTEXT = "casegate/release"


class PullHead(NamedTuple):
    """A pull request at one commit."""

    number: int
    head: str


def is_approved(client: Client, number: int, head: str | None = None) -> bool:
    """Return True if a writer other than the author approved this commit, or else the latest."""
    with calling("read the reviews (it needs `pull-requests: read`)"):
        pull = client.repository.get_pull(number).complete()
        latest = {
            review.user.login: review
            for review in pull.get_reviews()
            if review.user and review.state not in ("COMMENTED", "PENDING")
        }
        return any(
            review.state == "APPROVED"
            and review.commit_id == (head or pull.head.sha)
            and login != pull.user.login
            and _can_write(client, login)
            for login, review in latest.items()
        )


def _can_write(client: Client, login: str) -> bool:
    with suppress(GitHubError), calling("read a reviewer's permission"):
        return client.repository.get_collaborator_permission(login) in ("write", "admin")
    return False


def pull_of_run(client: Client, run: WorkflowRun) -> PullHead | None:
    """Return the open pull request whose latest commit a run is of. A fork's run lists none."""
    with calling("find the run's pull request"):
        filters = {}
        # A review's run names this repository as its head, even for a fork.
        if run["event"] != "pull_request_review":
            owner = run["head_repository"]["full_name"].partition("/")[0]
            filters["head"] = f"{owner}:{run['head_branch']}"
        for pull in _open_pulls(client, filters):
            if pull["head"]["sha"] == run["head_sha"]:
                return PullHead(int(pull["number"]), run["head_sha"])
    return None


def open_heads(client: Client) -> set[str]:
    """Return the latest commit of each open pull request."""
    with calling("list pull requests (it needs `pull-requests: read`)"):
        return {pull["head"]["sha"] for pull in _open_pulls(client, {})}


def _open_pulls(client: Client, filters: dict[str, str]) -> Iterator[Any]:
    for page in count(1):
        listed = client.json("pulls", state="open", per_page=PAGE, page=page, **filters)
        yield from listed
        if len(listed) < PAGE:
            return


def head_of(client: Client, number: int) -> Any:
    """Return a pull request's branch and its repository, as GitHub describes them."""
    with calling("read the pull request"):
        return client.json(f"pulls/{number}")["head"]


def merged_as(client: Client, commit: str) -> PullHead | None:
    """Return the pull request whose merge made a commit of the default branch."""
    with calling("find the merged pull request"):
        for pull in client.json(f"commits/{commit}/pulls"):
            if pull["merged_at"]:
                return PullHead(int(pull["number"]), pull["head"]["sha"])
    return None


def record_release(client: Client, commit: str, verdict: Verdict, description: str) -> None:
    with calling("record the release's verdict (it needs `statuses: write`)"):
        state = {"pass": "success", "block": "failure", "error": "error"}[verdict]
        client.repository.get_commit(commit).create_status(
            state, description=description[:140], context=RELEASE_CONTEXT
        )


def release_verdict(client: Client, commit: str) -> Verdict | None:
    with suppress(GitHubError), calling("read an earlier release's verdict"):
        for status in client.json(f"commits/{commit}/statuses", per_page=PAGE):  # newest first
            if status["context"] == RELEASE_CONTEXT:
                return "pass" if status["state"] == "success" else "block"
    return None
