"""Takes a job that runs a suite from its result to its exit code, which is the gate."""

from dataclasses import replace

from gate.action import asking, forks, judging, outputs, publishing, recording, reviews
from gate.action.annotations import annotate_report, never_failing
from gate.action.context import Context
from gate.action.handover import Handover, Judged
from gate.flows.check.judge import approved
from gate.flows.result import Result
from gate.github.baseline_pulls import Kind
from gate.model.report import EXIT_CODES, Report
from gate.report.formats import render
from gate.support.errors import Refusal, explain


def gate(job: judging.Judge, kind: Kind | None, context: Context) -> int:
    """Judge, then publish. `kind` is that of the baseline which the job makes, if it makes one."""
    try:
        result = judging.run(context, job)
    except Exception as error:
        return fail(context, error)
    return _conclude(context, result, kind)


def fail(context: Context, error: Exception) -> int:
    """Report that nothing could be judged."""
    return _conclude(context, Result(Report(error=explain(error))), None)


def _conclude(context: Context, result: Result, kind: Kind | None) -> int:
    inputs, redactor = context.inputs, context.redactor
    measures_only = inputs.mode == "run"
    publishes = inputs.publish and not measures_only
    judged = _judged(context, result, kind)
    if publishes:
        judged = replace(judged, report=_delivered(context, judged))
    report = judged.report
    with never_failing(redactor):
        outputs.write_artifact(context, judged, result.runs)
    if measures_only and report.verdict != "error":
        return 0
    with never_failing(redactor):
        outputs.write_verdict(context, report)
    with never_failing(redactor):
        print(render(report, "table", redactor), flush=True)
        annotate_report(report, redactor)
    if publishes:
        _publish(context, judged)
    return 0 if inputs.report_only else EXIT_CODES[report.verdict]


def _judged(context: Context, result: Result, kind: Kind | None) -> Judged:
    inputs = context.inputs
    report = replace(
        result.report, report_only=inputs.report_only, pull_request=context.event.pull_number
    )
    if not asking.can_ask(context):
        report = asking.without_questions(report)
    approval = reviews.approval_of(context, report)
    if approval == "given":
        report = approved(report)
    handover = Handover(inputs.path, inputs.agent, records=result.records, approval=approval)
    if kind and (result.files or report.verdict == "pass"):
        files = dict(result.files)
        handover = replace(handover, kind=kind, files=files, needs_review=result.needs_review)
    return Judged(report, handover)


def _delivered(context: Context, judged: Judged) -> Report:
    """Deliver any new baseline, and return the report with what became of it."""
    try:
        outcome = publishing.deliver(context, judged)
    except Refusal as refusal:
        if isinstance(refusal, publishing.OpenByHand):
            with never_failing(context.redactor):
                outputs.add_to_summary(context, refusal.link)
        return replace(judged.report, error=str(refusal))
    return judged.report.with_notes(outcome) if outcome else judged.report


def _publish(context: Context, judged: Judged) -> None:
    event, report = context.event, judged.report
    if event.pull:
        with never_failing(context.redactor):
            judged = replace(judged, report=asking.ask(context, report))
            publishing.comment(context, judged, event.pull, event.run_id)
    with never_failing(context.redactor):
        publishing.record_release(context, report)
    if recording.is_answer(context):
        with never_failing(context.redactor):
            recording.pass_on_answer(context)
    if event.measured_pull:
        with never_failing(context.redactor):
            forks.finish_measuring(context, event.measured_pull, report.verdict != "error")
