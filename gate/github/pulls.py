"""What GitHub knows of pull requests and releases."""

from contextlib import suppress
from typing import Any

from gate.github.client import PAGE, Client, GitHubError, calling
from gate.model.report import Verdict
from gate.support.log import Log

RELEASE_CONTEXT = "casegate/release"


def is_approved(client: Client, number: int, head: str | None, log: Log) -> bool:
    """By a writer other than the author, on the very commit: an approval must not outlive a later push."""
    try:
        with calling("read the reviews (it needs `pull-requests: read`)"):
            pull = client.repository.get_pull(number).complete()
            decided = (
                review
                for review in pull.get_reviews()
                if review.user and review.state not in ("COMMENTED", "PENDING")
            )
            latest = {review.user.login: review for review in decided}
            return any(
                review.state == "APPROVED"
                and review.commit_id == (head or pull.head.sha)
                and login != pull.user.login
                and _can_write(client, login)
                for login, review in latest.items()
            )
    except GitHubError as error:
        log.say(str(error))
        return False


def _can_write(client: Client, login: str) -> bool:
    with suppress(GitHubError), calling("read a reviewer's permission"):
        return client.repository.get_collaborator_permission(login) in ("write", "admin")
    return False


def pull_of_run(client: Client, run: dict[str, Any]) -> int | None:
    """From the event alone, never from the artifact. A fork's run lists no pull request, so it is looked up."""
    with calling("find the run's pull request"):
        source = run["head_repository"]["full_name"]
        for pull in client.json(
            "pulls", state="open", head=f"{source.partition('/')[0]}:{run['head_branch']}"
        ):
            if (
                pull["head"]["sha"] == run["head_sha"]
                and (pull["head"]["repo"] or {}).get("full_name") == source
            ):
                return int(pull["number"])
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
