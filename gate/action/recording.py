"""Writes the default branch's records to the history, and keeps the issue of known regressions."""

from gate.action import asking
from gate.action.annotations import annotate, never_failing
from gate.action.context import Context
from gate.action.handover import Judged
from gate.github import issue, runs
from gate.github.history_branch import RefusedBranch, RemoteBranch
from gate.model.report import Report, SuiteReport
from gate.repo.history import History
from gate.repo.history_writer import write_record
from gate.report import known_issue
from gate.report.accept_link import AcceptAt
from gate.report.history_readme import pages
from gate.verdict import known


def record(context: Context, judged: Judged) -> bool:
    """Record what a run of the default branch found. No other run's word is taken.

    Return False if another job got there first, so that a new run was started to do it again.
    """
    event, records = context.event, judged.handover.records
    if not event.on_default_branch or not records:
        return True
    branch, lost = _branch(context), False
    try:
        for one in records:
            is_whole = write_record(branch, one, event.sha, pages, context.redactor)
            lost |= one.is_urgent and not is_whole
    except RefusedBranch as refusal:
        annotate(context.redactor, "warning", str(refusal))
        return True
    if lost:
        mode = asking.MODE if is_answer(context) else "promote"
        runs.dispatch(context.client, event.workflow, event.default_branch, {"mode": mode})
    elif any(one.is_urgent for one in records):
        with never_failing(context.redactor):
            _keep_issue(context, History(branch, branch.tip()))
    return not lost


def is_answer(context: Context) -> bool:
    return context.event.on_default_branch and context.event.fact("inputs.mode") == asking.MODE


def pass_on_answer(context: Context) -> str:
    return asking.run_checks_again(context, History(_branch(context)))


def has_history(context: Context) -> bool:
    return _branch(context).tip() is not None


def _branch(context: Context) -> RemoteBranch:
    return RemoteBranch(context.client, context.event.default_branch)


def _keep_issue(context: Context, history: History) -> None:
    latest = filter(None, map(history.latest, history.index()))
    suites = [SuiteReport(one.facts.suite, known=known.listed(one)) for one in latest if one.known]
    report = Report(suites, "promotion", commit=context.event.sha)
    event = context.event
    accept_at = AcceptAt(event.url("").rstrip("/"), event.default_branch)
    text = known_issue.render(report, context.redactor, accept_at) if suites else None
    issue.keep(context.client, text)
