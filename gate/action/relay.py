"""The jobs that publish for other jobs, so that one which runs a suite needs no write token.

The suite's code ran beside the artifact, so what it is about comes from the event alone.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from gate.action import asking, forks, outputs, proposal, publishing, recording, reviews
from gate.action.annotations import annotate, never_failing
from gate.action.context import Context
from gate.action.handover import Handover, Judged, judged_in_run
from gate.github import pulls
from gate.github.artifacts import REPORT
from gate.github.pulls import PullHead
from gate.github.runs import BRANCH_EVENTS
from gate.model.report import EXIT_CODES, Report
from gate.report.escape import Escaper
from gate.report.json import parse_report
from gate.support.errors import Refusal, explain
from gate.support.files import read_bytes

_NO_REPORT = (
    "The run left no report, so see its check for the verdict. Either a step before casegate "
    "failed, or the artifact was not uploaded, as when the repository's storage is full."
)


def publish(context: Context) -> int:
    """Publish all that this run's other jobs found. Exit with 2 if a part could not be."""
    event = context.event
    try:
        results = _comment_on_results(context)
    except Exception as error:
        return _failed(context, error)
    tasks: list[Callable[[], str | None]] = []
    if event.on_default_branch:
        tasks += [partial(_deliver, context, judged) for judged in results]
    if recording.is_answer(context):
        tasks.append(partial(recording.pass_on_answer, context))
    if event.name in BRANCH_EVENTS:
        tasks += [partial(_record, context, report) for report in _worst_last(results)]
    if event.measured_pull:
        judged = all(one.report.verdict != "error" for one in results)
        tasks.append(partial(forks.finish_measuring, context, event.measured_pull, judged))
    return max((_attempt(context, task) for task in tasks), default=0)


def report(context: Context) -> int:
    """Comment for other jobs, and exit with their verdict where this job can be a check."""
    try:
        results = _comment_on_results(context)
    except Exception as error:
        return _failed(context, error)
    if not results:
        return 0
    worst = _worst_last(results)[-1]
    with never_failing(context.redactor):
        outputs.write_verdict(context, worst)
    if context.event.name == "workflow_run" or context.inputs.report_only:
        return 0
    return EXIT_CODES[worst.verdict]


def renew(context: Context) -> int:
    return _attempt(context, partial(reviews.renew_check, context))


def _comment_on_results(context: Context) -> list[Judged]:
    event = context.event
    source = event.fact("workflow_run")
    run_id = source["id"] if source else event.run_id
    pull = pulls.pull_of_run(context.client, source) if source else event.pull
    if source and pull is None:
        return []  # It has been closed, or has a newer commit.
    try:
        results = _results(context, run_id)
    except Refusal as refusal:
        if pull:
            with never_failing(context.redactor):
                publishing.withdraw_comments(context, Report(error=str(refusal)), pull, run_id)
        raise
    if pull:
        for judged in results:
            with never_failing(context.redactor):
                publishing.comment(context, _for_comment(context, judged, pull), pull, run_id)
    return results


def _results(context: Context, run_id: int) -> list[Judged]:
    inputs = context.inputs
    if inputs.run:
        path = Path(inputs.run)
        if path.is_dir():
            path = min(path.rglob(REPORT), default=path / REPORT)
        report = parse_report(read_bytes(path), "The report")
        return [Judged(report, Handover(inputs.path, inputs.agent))]
    results = judged_in_run(context.client, run_id)
    if not results:
        raise Refusal(_NO_REPORT)
    return results


def _for_comment(context: Context, judged: Judged, pull: PullHead) -> Judged:
    event, report = context.event, asking.ask(context, judged.report)
    if context.inputs.report_only:
        report = replace(report, report_only=True)
    if event.fact("workflow_run.head_repository.full_name") not in (None, event.repository):
        report = forks.mark_unproven(context, pull, judged.handover.key, report)
    return replace(judged, report=report)


def _worst_last(results: list[Judged]) -> list[Report]:
    return sorted((one.report for one in results), key=lambda report: EXIT_CODES[report.verdict])


def _deliver(context: Context, judged: Judged) -> str | None:
    proposal.require_allowed(context.client, context.event.sha, judged.handover)
    return publishing.deliver(context, judged)


def _record(context: Context, report: Report) -> str | None:
    if report.kind == "release" and report.commit != context.event.sha:
        raise Refusal(
            "The release's verdict was not recorded, since it is not of this run's commit. "
            "Start the workflow on the tag, and remove `ref` from the checkout."
        )
    return publishing.record_release(context, report)


def _attempt(context: Context, task: Callable[[], str | None]) -> int:
    """Do a task, say what came of it, and return its exit code."""
    try:
        outcome = task()
    except Exception as error:
        return _failed(context, error)
    if outcome:
        context.project.log.say(outcome)
        _summarize(context, outcome)
    return 0


def _failed(context: Context, error: Exception) -> int:
    message = explain(error)
    annotate(context.redactor, "error", message)
    link = error.link if isinstance(error, publishing.OpenByHand) else ""
    _summarize(context, message, link)
    if context.inputs.mode == "report":
        with never_failing(context.redactor):
            outputs.set_outputs(context, {"verdict": "error"})
    return 0 if context.inputs.report_only else EXIT_CODES["error"]


def _summarize(context: Context, text: str, link: str = "") -> None:
    with never_failing(context.redactor):
        outputs.add_to_summary(context, f"{Escaper(context.redactor).prose(text, 1500)} {link}")
