"""The annotations in the job's log. Nothing that goes wrong here changes a verdict."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice

from gate.model.report import CaseDiff, Report, SuiteReport
from gate.report import phrases
from gate.report.escape import Escaper
from gate.support.errors import explain
from gate.support.secrets import Redactor
from gate.support.text import inert

MOST_ANNOTATIONS = 10


@contextmanager
def never_failing(redactor: Redactor) -> Iterator[None]:
    """Turn any failure inside into a warning."""
    try:
        yield
    except Exception as error:
        annotate(redactor, "warning", f"{explain(error)} The verdict is unchanged.")


def annotate(
    redactor: Redactor, level: str, message: str, title: str = "casegate", file: str | None = None
) -> None:
    def escaped(text: str, most: int) -> str:
        return inert(Escaper(redactor).line(text, most)).replace("%", "%25")

    named = {"title": title, "file": file}
    properties = ",".join(
        f"{key}={escaped(value, 200).replace(':', '%3A').replace(',', '%2C')}"
        for key, value in named.items()
        if value
    )
    print(f"::{level} {properties}::{escaped(message, 1000)}", flush=True)


def annotate_report(report: Report, redactor: Redactor) -> None:
    level = "warning" if report.report_only else "error"
    for message, title, file in islice(_annotations(report), MOST_ANNOTATIONS):
        annotate(redactor, level, message, title, file)


def _annotations(report: Report) -> Iterator[tuple[str, str, str | None]]:
    """Yield the message, title and file of each reason to block."""
    wholes: list[Report | SuiteReport] = [report, *report.suites]
    for whole in wholes:
        if whole.error:
            yield whole.error, "casegate", None
        for finding in whole.findings:
            yield finding.message, "casegate", None
    for suite in report.suites:
        for diff in suite.blocking:
            file = diff.detail.get("file") if diff.detail else None
            yield _describe(diff), f"{suite.name}: {diff.id}", file or suite.baseline


def _describe(diff: CaseDiff) -> str:
    note = phrases.note(diff)
    parts = [
        f"{diff.id} {diff.change}: {phrases.movement(diff)}.",
        note and f"Note: {note}.",
        diff.detail.get("error_message") if diff.detail else None,
        *(reasoning for _, _, reasoning in phrases.failings(diff.detail)),
    ]
    return " ".join(part for part in parts if part)
