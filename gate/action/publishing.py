"""Every write to GitHub that a result leads to, from the job that judged or from a later one."""

from contextlib import suppress
from dataclasses import replace
from urllib.parse import quote

from gate.action import recording
from gate.action.context import Context
from gate.action.handover import Judged
from gate.github import pulls
from gate.github.client import GitHubError
from gate.github.comment import MARKER_BYTES, StickyComment
from gate.github.delivery import Delivery, NoPullRequest
from gate.github.pulls import PullHead
from gate.model.report import Report
from gate.report import markdown, phrases
from gate.report.accept_link import AcceptAt
from gate.support.errors import Refusal


def comment(context: Context, judged: Judged, pull: PullHead, run_id: int) -> None:
    """Keep the pull request's comment up to date, as the `comment` input asks."""
    if context.inputs.comment == "false":
        return
    text = _comment_text(context, judged.report, pull, run_id)
    create = context.inputs.comment == "true" or judged.report.verdict != "pass"
    StickyComment(context.client, pull, run_id).publish(judged.handover.key, text, create)


def withdraw_comments(context: Context, report: Report, pull: PullHead, run_id: int) -> None:
    """Replace what earlier runs said, when this one has no result."""
    if context.inputs.comment != "false":
        text = _comment_text(context, report, pull, run_id)
        StickyComment(context.client, pull, run_id).replace_all(text)


def _comment_text(context: Context, report: Report, pull: PullHead, run_id: int) -> str:
    report = replace(report, kind="check", pull_request=pull.number, commit=pull.head)
    limit = markdown.COMMENT_BYTES - MARKER_BYTES
    link = context.event.artifacts_url(run_id)
    branch = _head_branch(context, pull) if report.verdict != "pass" else None
    return markdown.render(report, context.redactor, limit, link, branch)


def accept_at(context: Context) -> AcceptAt | None:
    """Return the branch that an acceptance of what this job found belongs on, if it has one."""
    event = context.event
    if event.pull:
        return _head_branch(context, event.pull)
    if event.on_default_branch or event.ref.startswith("refs/tags/"):
        return AcceptAt(event.url("").rstrip("/"), event.default_branch)
    return None


def _head_branch(context: Context, pull: PullHead) -> AcceptAt | None:
    """Return the pull request's branch, as the event or GitHub names it, and never an artifact."""
    head = context.event.fact("pull_request.head")
    if head is None:
        with suppress(GitHubError):
            head = pulls.head_of(context.client, pull.number)
    if not head or not head.get("repo"):  # a deleted fork has no repository
        return None
    return AcceptAt(head["repo"]["html_url"], head["ref"])


def deliver(context: Context, judged: Judged) -> str | None:
    """Bring the default branch's history and baseline up to date. Only its own run may."""
    event, handover = context.event, judged.handover
    if not recording.record(context, judged):
        return "Another job wrote to the history meanwhile, so a new run was started."
    if handover.kind is None or not event.on_default_branch:
        return None
    delivery = Delivery(
        context.client,
        branch=event.default_branch,
        measured=event.sha,
        workflow=event.workflow,
        kind=handover.kind,
        choice=handover.path,
        by_pull_request=handover.by_pull_request,
    )
    body = markdown.render(judged.report, context.redactor, link=event.artifacts_url(event.run_id))
    try:
        return delivery.deliver(handover.files, body)
    except NoPullRequest as refusal:
        if handover.kind == "promotion" and recording.has_history(context):
            return f"{refusal} Checks do not wait for it, since they read the history."
        raise _ask_to_open(context, refusal) from refusal
    except Refusal as refusal:
        if not handover.files:
            return None  # There was only a stale pull request to look for.
        raise Refusal(f"The baseline was not promoted. {refusal}") from refusal


class OpenByHand(Refusal):
    """A baseline's pull request has to be opened by a person, with this link."""

    def __init__(self, message: str, link: str) -> None:
        super().__init__(message)
        self.link = link


def _ask_to_open(context: Context, refusal: NoPullRequest) -> OpenByHand:
    """Tell whoever merged, since few people read the default branch's runs."""
    event = context.event
    url = event.url(f"compare/{quote(event.default_branch)}...{refusal.branch}?expand=1")
    link = f"[Open the baseline's pull request]({url})"
    with suppress(GitHubError):
        merged = pulls.merged_as(context.client, event.sha)
        if merged and context.inputs.comment != "false":
            text = f"casegate has a new baseline, and may not open pull requests here. {link}."
            StickyComment(context.client, merged, event.run_id).publish("baseline", text)
    return OpenByHand(str(refusal), link)


def record_release(context: Context, report: Report) -> str | None:
    """Set a release's status on its commit. A pass of only some suites does not count."""
    if report.kind != "release" or report.commit is None:
        return None
    if report.partial and report.verdict == "pass":
        return None
    pulls.record_release(context.client, report.commit, report.verdict, phrases.headline(report))
    return f"Recorded the release's verdict on {report.commit[:7]}: {report.verdict}."
