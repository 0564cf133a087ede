"""`require_review`: finds the approvals, and renews a check when they change."""

from gate.action.context import Context
from gate.action.handover import Approval, judged_in_run
from gate.flows.check.findings import REVIEW
from gate.github import commits, merge_queue, pulls, runs
from gate.github.client import GitHubError
from gate.model.report import Report
from gate.support.errors import Refusal
from gate.support.paths import ACCEPTED, CONFIG, is_under


def approval_of(context: Context, report: Report) -> Approval | None:
    """Return whether the change has the approval that it needs, or None if it needs none."""
    if not any(finding.kind == REVIEW for finding in report.findings):
        return None
    try:
        return "given" if _is_approved(context, str(report.base_commit)) else "awaited"
    except GitHubError as error:
        context.project.log.say(str(error))
        return "awaited"


def _is_approved(context: Context, base: str) -> bool:
    event, client = context.event, context.client
    if event.name == "merge_group":
        entries = merge_queue.entries_since(client, event.fact("merge_group"), base)
        if entries is None:
            return False
        editing = [entry for entry in entries if _edits_the_gate(context, entry)]
        return bool(editing) and all(pulls.is_approved(client, one.number) for one in editing)
    # A measuring run's report is used again later, when the approval may have been dismissed.
    if event.pull is None or event.measured_pull:
        return False
    return pulls.is_approved(client, *event.pull)


def _edits_the_gate(context: Context, entry: merge_queue.Entry) -> bool:
    paths = commits.changed_paths(context.client, entry.parent, entry.commit)
    if paths is None:
        return True
    places = [CONFIG, ACCEPTED, *(one.baseline for one in context.project.config.suites.values())]
    return any(is_under(path, place) for path in paths for place in places)


def renew_check(context: Context) -> str:
    """Run a reviewed pull request's check again if that can change its verdict."""
    client, review = context.client, context.event.fact("workflow_run")
    pull = pulls.pull_of_run(client, review)
    if pull is None:
        return "The review is not of an open pull request's latest commit."
    check = runs.latest_check(client, runs.workflow_file(review["path"]), pull.head)
    if check is None or check["conclusion"] not in runs.CAN_BE_RERUN:
        return f"Pull request {pull.number} has no finished check to renew."
    approval = "given" if pulls.is_approved(client, *pull) else "awaited"
    judged = judged_in_run(client, check["id"])
    if judged and all(one.handover.approval in (None, approval) for one in judged):
        return f"The review changes nothing for the check of pull request {pull.number}."
    try:
        runs.rerun(client, check)
    except GitHubError as error:
        raise Refusal(
            f"{error} GitHub runs a check again for 30 days and 50 times. After that, push a "
            "commit, or close and reopen the pull request."
        ) from error
    return f"The check of pull request {pull.number} is running again."
