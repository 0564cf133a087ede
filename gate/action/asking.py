"""Asks the default branch before a change is blamed, and runs the checks again on its answer."""

from collections.abc import Iterator
from dataclasses import replace

from gate.action.context import Context
from gate.action.handover import judged_in_run
from gate.github import pulls, runs
from gate.github.client import GitHubError
from gate.model.history import is_fresh
from gate.model.history_log import THE_SUITE
from gate.model.report import Question, Report
from gate.repo.history import History
from gate.repo.run_store import now
from gate.support.errors import Refusal

MODE = "ask"
_MOST_WAITING = 20
_MOST_ATTEMPTS = 10  # of one check, so that workflows can never keep starting each other


def can_ask(context: Context) -> bool:
    """Return True for the check of a pull request from this repository, which can be run again."""
    event = context.event
    is_for_main = event.fact("pull_request.base.ref") == event.default_branch
    return event.name == "pull_request" and is_for_main and not event.from_fork


def without_questions(report: Report) -> Report:
    return replace(report, suites=[replace(suite, question=None) for suite in report.suites])


def ask(context: Context, report: Report) -> Report:
    """Start the default branch's workflow for the report's question, or take the question out."""
    event = context.event
    if not can_ask(context) or all(suite.question is None for suite in report.suites):
        return without_questions(report)
    try:
        runs.dispatch(context.client, event.workflow, event.default_branch, {"mode": MODE})
    except GitHubError as error:
        return without_questions(report).with_notes(
            f"The default branch could not be asked whether it fails too ({error.cause}). That "
            f"needs `actions: write`, and `{MODE}` among the workflow's modes: see `casegate init`."
        )
    return report


def _waiting(context: Context) -> Iterator[tuple[runs.WorkflowRun, dict[str, Question]]]:
    """Yield the latest check of each open pull request that has questions, with those by suite."""
    client, event = context.client, context.event
    heads, left = pulls.open_heads(client), _MOST_WAITING
    for run in runs.find_runs(client, event="pull_request"):
        if run["head_sha"] not in heads or runs.workflow_file(run["path"]) != event.workflow:
            continue
        heads.discard(run["head_sha"])
        is_ours = (run["head_repository"] or {}).get("full_name") == event.repository
        may_wait = run["conclusion"] in (None, "failure") and is_fresh(run["run_started_at"], now())
        if left and is_ours and may_wait:
            left -= 1
            if own := _questions_of(context, run):
                yield run, own


def _questions_of(context: Context, run: runs.WorkflowRun) -> dict[str, Question]:
    try:
        judged = judged_in_run(context.client, run["id"])
    except Refusal as refusal:  # one change's artifact must not keep the others waiting
        context.project.log.say(f"Run {run['id']} is left out. {refusal}")
        return {}
    suites = (suite for one in judged for suite in one.report.suites)
    return {suite.name: suite.question for suite in suites if suite.question}


def questions(context: Context) -> dict[str, set[str]]:
    """Return what all waiting checks ask, by suite, since a run may replace those before it."""
    asked: dict[str, set[str]] = {}
    for _, own in _waiting(context):
        for suite, question in own.items():
            asked.setdefault(suite, set()).update(question.cases or [THE_SUITE])
    return asked


def run_checks_again(context: Context, history: History) -> str:
    """Run each waiting check again, if main has answered since it looked."""
    again = 0
    for run, own in _waiting(context):
        latest = {suite: history.latest(suite) for suite in own}
        is_answered = any(
            one and one.facts.answered > own[name].after for name, one in latest.items()
        )
        if is_answered and run["conclusion"] and run["run_attempt"] < _MOST_ATTEMPTS:
            runs.rerun(context.client, run)
            again += 1
    return f"Checks that run again with this answer: {again}."
