"""Mode report: takes up a report that another job made, so that the job which runs the code needs no write token."""

from dataclasses import replace
from pathlib import Path

from gate.action.context import Context
from gate.github.artifacts import REPORT, report_of_run
from gate.model.report import Report
from gate.report.json import parse_report
from gate.support.files import read_bytes


def relayed_report(context: Context) -> Report:
    if context.inputs.run:
        path = Path(context.inputs.run)
        data = read_bytes(
            path if not path.is_dir() else min(path.rglob(REPORT), default=path / REPORT)
        )
    else:
        data = report_of_run(context.client, source_run(context))
    report = replace(parse_report(data, "The report"), kind="check")
    source = context.fact("workflow_run.head_repository.full_name")
    if source not in (None, context.variable("REPOSITORY")):
        report.notes.insert(
            0,
            "This report comes from a fork's own run, which the fork controls. It proves nothing.",
        )
    return report


def source_run(context: Context) -> int:
    return int(context.fact("workflow_run.id") or context.run_id)
