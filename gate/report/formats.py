"""Every format of a report, by name."""

from dataclasses import asdict, fields, replace

from gate.model.report import CaseDiff, Report, SuiteReport
from gate.report.next_steps import next_steps
from gate.report.sections import sections
from gate.support.files import decode, parse_json
from gate.support.log import inert
from gate.support.secrets import redact, redacted_json
from gate.support.validation import adapter, validating

TABLE_ROWS = 200
_ALWAYS = ("base", "candidate")
_CASE_KEYS = [key.name for key in fields(CaseDiff)]


def render(report: Report, form: str) -> str:
    if form == "json":
        return as_json(as_data(report))
    if form == "markdown":
        from gate.report import markdown

        return markdown.render(report)
    if form == "html":
        from gate.report import html as page

        return page.render(report)
    from gate.report.templating import fill

    if form == "junit":
        return inert(fill("junit.xml.j2", report=report))
    suites = [
        (suite, [section.cut(TABLE_ROWS) for section in sections(suite)]) for suite in report.suites
    ]
    return inert(fill("table.txt.j2", report=report, suites=suites, steps=next_steps(report)))


def as_data(report: Report) -> dict[str, object]:
    """`compare` of one suite gives that suite; all else gives the verdict and the suites."""
    suites = [_suite(suite) for suite in report.suites]
    if report.kind == "compare" and len(suites) == 1:
        return suites[0]
    return asdict(replace(report, suites=[])) | {"suites": suites}


def _suite(suite: SuiteReport) -> dict[str, object]:
    lists = {
        "baseline_edits": [*map(_case, suite.baseline_edits)],
        "cases": [*map(_case, suite.cases)],
    }
    return asdict(replace(suite, cases=[], baseline_edits=[])) | lists


def _case(diff: CaseDiff) -> dict[str, object]:
    return {
        key: value
        for key in _CASE_KEYS
        if (value := getattr(diff, key)) is not None or key in _ALWAYS
    }


def as_json(data: object, indent: int | None = 1) -> str:
    # The escape changes no value, and keeps a workflow's log from reading a case's text as a command.
    return redacted_json(data, indent).replace("##[", "#\\u0023[") + "\n"


def parse_report(data: bytes, name: str) -> Report:
    """A report from another job is data: its verdict is derived again, and all its text is escaped as ever."""
    document = parse_json(decode(data, name), name)
    with validating(name, "Make it again with the same version of casegate."):
        report = adapter(Report).validate_python(document)
    if not report.suites and not report.error and not report.blocks:
        report.error = f"{name} holds no suite. Give the report.json that the action wrote."
    return report.conclude()


def refused(message: str) -> Report:
    return Report(error=redact(message)).conclude()
