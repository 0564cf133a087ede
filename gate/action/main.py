"""The action's entry point: judge, then publish. The exit code is the gate, and publishing never changes it."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr
from dataclasses import replace
from pathlib import Path

from gate.action import outputs
from gate.action.context import Context, Inputs, read_inputs
from gate.action.jobs import perform
from gate.action.relay import relayed_report, source_run
from gate.flows.result import Result
from gate.github import pulls
from gate.github.comment import MARKER_BYTES, StickyComment
from gate.measure.cancellation import Cancellation
from gate.model.case import fingerprint
from gate.model.report import EXIT_CODES, Report
from gate.repo.find_secrets import redactor_for
from gate.repo.project import Project
from gate.report import markdown, phrases
from gate.report.formats import render
from gate.support.errors import Refusal, explain
from gate.support.log import Log
from gate.support.secrets import Redactor


def main() -> int:
    if not os.environ.get("GITHUB_EVENT_PATH") or not os.environ.get("GITHUB_EVENT_NAME"):
        raise Refusal(
            "`casegate action` runs inside a GitHub workflow. Elsewhere, use `casegate check`."
        )
    started = time.time() - 2  # file times can be coarser than the clock
    workspace = Path(os.environ.get("GITHUB_WORKSPACE") or ".").resolve()
    cancellation = Cancellation.on_signals()
    log = Log(redactor_for(workspace, os.environ))
    os.chdir(workspace)
    try:
        with redirect_stderr(sys.stdout):  # one stream keeps the log in order
            return _run(Project(workspace, log, trust_owner=True, tracked_only=True), cancellation)
    finally:
        mounted = [Path(folder) for folder in ("/github/home", "/github/runner_temp")]
        outputs.return_files([workspace, *mounted], started)


def _run(project: Project, cancellation: Cancellation) -> int:
    redactor = project.log.redactor
    context = Context(dict(os.environ), Inputs(comment=False))
    relaying = False
    try:
        context.inputs = read_inputs(context.environment)
        relaying = context.job == "report"
        result = (
            Result(relayed_report(context)) if relaying else perform(context, project, cancellation)
        )
    except Exception as error:
        result = Result(Report(error=explain(error)))
    report, measuring = result.report, context.inputs.mode == "run"
    report = replace(report, report_only=report.report_only or context.inputs.report_only)
    with _publishing(redactor):
        report = replace(report, pull_request=context.pull_request)
        if not relaying:
            outputs.write_files(context, project.store, replace(result, report=report))
    if measuring and report.verdict != "error":
        return 0
    with _publishing(redactor):
        outputs.write_verdict(context, report, redactor)
    with _publishing(redactor):
        print(render(report, "table", redactor), flush=True)
        if not relaying:
            outputs.annotate_report(report, redactor)
    with _publishing(redactor):
        if context.inputs.comment and not measuring:
            _comment(context, report, redactor)
    with _publishing(redactor):
        if (
            report.kind == "release"
            and report.commit
            and not (report.partial and report.verdict == "pass")
        ):
            pulls.record_release(
                context.client, report.commit, report.verdict, phrases.headline(report)
            )
    if relaying and context.variable("EVENT_NAME") == "workflow_run" and report.suites:
        return 0  # such a job never counts as a check, so it fails only when it had nothing to post
    return 0 if context.inputs.report_only else EXIT_CODES[report.verdict]


@contextmanager
def _publishing(redactor: Redactor) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        outputs.annotate(redactor, "warning", f"{explain(error)} The verdict stands.")


def _comment(context: Context, report: Report, redactor: Redactor) -> None:
    number, head = (
        context.fact("pull_request") and context.pull_request,
        context.fact("pull_request.head.sha"),
    )
    if run := context.fact("workflow_run"):
        number, head = pulls.pull_of_run(context.client, run), run.get("head_sha")
    if not number:
        return
    report = replace(report, pull_request=number, commit=head or report.commit)
    run_id, inputs = source_run(context), context.inputs
    key = fingerprint(inputs.path, inputs.agent)[-8:] if inputs.path or inputs.agent else "report"
    text = markdown.render(
        report, redactor, markdown.COMMENT_BYTES - MARKER_BYTES, context.run_url(run_id)
    )
    StickyComment(context.client, number, key, str(head), run_id).publish(text)
