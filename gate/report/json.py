"""The public JSON. Its keys are named here and nowhere else, so that no rename inside breaks it."""

from dataclasses import replace
from typing import Any

from gate.model.acceptance import change_document
from gate.model.report import (
    Accepted,
    CaseDiff,
    Finding,
    Group,
    KnownRegression,
    Report,
    Side,
    SuiteReport,
    VerdictDrop,
)
from gate.support.errors import Refusal
from gate.support.files import decode, parse_json
from gate.support.secrets import Redactor
from gate.support.validation import adapter, validating

FORMAT = 1
Data = dict[str, Any]


def render(report: Report, redactor: Redactor) -> str:
    return as_json(as_data(report), redactor)


def as_json(data: object, redactor: Redactor, indent: int | None = 1) -> str:
    # The escape changes no value, and keeps a workflow's log from obeying a case's text.
    return redactor.json(data, indent).replace("##[", "#\\u0023[") + "\n"


def as_data(report: Report) -> Data:
    """Return the one suite of a `compare`; for all else, the verdict and the suites."""
    suites = [_suite(suite) for suite in report.suites]
    if report.kind == "compare" and len(suites) == 1:
        return suites[0]
    return {
        "verdict": report.verdict,
        "suites": suites,
        "format": FORMAT,
        "kind": report.kind,
        "error": report.error,
        "commit": report.commit,
        "base_commit": report.base_commit,
        "gate_changes": report.gate_changes,
        "blocks": [_finding(finding) for finding in report.findings],
        "notes": report.notes,
        "partial": report.partial,
        "report_only": report.report_only,
        "pull_request": report.pull_request,
        "needs_review": report.needs_review,
        "keyless": report.keyless,
    }


def _suite(suite: SuiteReport) -> Data:
    test, question, difference = suite.suite_test, suite.question, suite.difference
    return {
        "name": suite.name,
        "verdict": suite.verdict,
        "status": suite.status,
        "error": suite.error,
        "baseline": suite.baseline,
        "has_baseline": suite.has_baseline,
        "added": suite.added,
        "calibrated": suite.calibrated,
        "base": _side(suite.base),
        "candidate": _side(suite.candidate),
        "counts": suite.counts,
        "blocks": [_finding(finding) for finding in suite.findings],
        "accepted": [_accepted(accepted) for accepted in suite.accepted],
        "suite_test": test
        and {
            "state": test.state,
            "p_value": test.p_value,
            "base": test.base,
            "candidate": test.candidate,
        },
        "difference": difference
        and {"mean": difference.mean, "low": difference.low, "high": difference.high},
        "by_judge": [_group(judge) for judge in suite.by_judge],
        "by_tag": [_group(tag) for tag in suite.by_tag],
        "only": suite.only,
        "settings": suite.settings,
        "warnings": suite.warnings,
        "notes": suite.notes,
        "edited_files": suite.edited_files,
        "since": suite.since,
        "executions": suite.executions,
        "spent_usd": suite.spent_usd,
        "reused_executions": suite.reused_executions,
        "saved_usd": suite.saved_usd,
        "appeals_left": suite.appeals_left,
        "known": [_known(known) for known in suite.known],
        "question": question and {"cases": question.cases, "after": question.after},
        "blocks_next": [change_document(change) for change in suite.blocks_next],
        "baseline_edits": [_case(diff) for diff in suite.baseline_edits],
        "cases": [_case(diff) for diff in suite.cases],
    }


def _side(side: Side) -> Data:
    return {
        "scores": {"mean": side.mean},
        "overall_mean": side.overall_mean,
        "runs": side.runs,
        "commit": side.commit,
        "agent": side.agent,
        "model": side.model,
        "trials": side.trials,
        "cases": side.cases,
        "cost_usd": side.cost_usd,
        "judge_models": side.judge_models,
        "input_tokens": side.input_tokens,
        "output_tokens": side.output_tokens,
        "duration_ms": side.duration_ms,
        "cost_lacks": side.cost_lacks,
    }


def _group(group: Group) -> Data:
    return {
        "name": group.name,
        "base": group.base,
        "candidate": group.candidate,
        "cases": group.cases,
        "rose": group.rose,
        "fell": group.fell,
        "report_only": group.report_only,
    }


def _finding(finding: Finding) -> Data:
    return {
        "kind": finding.kind,
        "title": finding.title,
        "message": finding.message,
        "remedy": finding.remedy,
        "acceptable": finding.acceptable,
        "base": finding.base,
        "candidate": finding.candidate,
    }


def _accepted(accepted: Accepted) -> Data:
    return {
        "id": accepted.id,
        "reason": accepted.reason,
        "changes": accepted.changes,
        "merged": accepted.merged,
    }


def _known(known: KnownRegression) -> Data:
    return {
        "id": known.id,
        "level": known.level,
        "now": known.now,
        "began": known.began,
        "found_at": known.found_at,
        "excuses": known.excuses,
    }


def _case(diff: CaseDiff) -> Data:
    always = {
        "id": diff.id,
        "change": diff.change,
        "base": diff.base,
        "candidate": diff.candidate,
        "blocking": diff.blocking,
        "also_on_base": diff.also_on_base,
    }
    where_known = {
        "detail": diff.detail,
        "before": diff.before,
        "attempts": list(diff.attempts) or None,
        "passes_on_base": diff.passes_on_base or None,
        "trials": diff.trials,
        "history": diff.history,
        "why": diff.why,
        "was": diff.was,
        "definition": diff.definition,
        "accepted": diff.accepted,
        "p_value": diff.p_value,
        "verdicts": [_verdict(verdict) for verdict in diff.verdicts] or None,
        "quarantined": diff.quarantined,
        "blocked_by_rule": diff.blocked_by_rule or None,
    }
    return always | {key: value for key, value in where_known.items() if value is not None}


def _verdict(verdict: VerdictDrop) -> Data:
    return {
        "name": verdict.name,
        "history": verdict.history,
        "trials": verdict.trials,
        "confirmed": verdict.confirmed,
    }


def parse_report(data: bytes, name: str) -> Report:
    """Read another job's report as data: its verdict is derived again, and its text escaped."""
    document = parse_json(decode(data, name), name)
    cure = "Make it again with the same version of casegate."
    try:
        fields = _with_findings(document)
        fields["suites"] = [_suite_fields(suite) for suite in document.get("suites", [])]
    except (AttributeError, TypeError) as error:
        raise Refusal(f"{name} is not laid out as a report. {cure}") from error
    with validating(name, cure):
        report = adapter(Report).validate_python(fields)
    if report.suites or report.error or report.findings:
        return report
    return replace(
        report, error=f"{name} holds no suite. Give the report.json that the action wrote."
    )


def _with_findings(data: Data) -> Data:
    return data | {"findings": data.get("blocks", [])}


def _suite_fields(data: Data) -> Data:
    fields = _with_findings(data)
    for key in ("base", "candidate"):
        side = data.get(key, {})
        fields[key] = side | side.get("scores", {})
    for key in ("cases", "baseline_edits"):
        fields[key] = [
            {name: value for name, value in case.items() if name in CaseDiff._fields}
            for case in data.get(key, [])
        ]
    return fields
