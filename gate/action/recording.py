"""Writes the default branch's records to the history, and keeps the issue of known regressions."""

from gate.action import asking
from gate.action.annotations import annotate
from gate.action.context import Context
from gate.action.handover import Judged
from gate.github import runs
from gate.github.history_branch import RefusedBranch, RemoteBranch
from gate.repo.history import History
from gate.repo.history_writer import write_record
from gate.report.history_readme import pages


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
    return not lost


def is_answer(context: Context) -> bool:
    return context.event.on_default_branch and context.event.fact("inputs.mode") == asking.MODE


def pass_on_answer(context: Context) -> str:
    return asking.run_checks_again(context, History(_branch(context)))


def has_history(context: Context) -> bool:
    return _branch(context).tip() is not None


def _branch(context: Context) -> RemoteBranch:
    return RemoteBranch(context.client, context.event.default_branch, None)
