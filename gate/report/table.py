"""The report for a terminal."""

from gate.model.report import CaseDiff, Report
from gate.report import phrases
from gate.report.columns import aligned
from gate.report.escape import Escaper
from gate.report.next_steps import next_steps
from gate.report.sections import sections
from gate.report.templating import fill
from gate.support.secrets import Redactor
from gate.support.text import inert

MOST_ROWS = 200


def render(report: Report, redactor: Redactor) -> str:
    line, name = Escaper(redactor).line, Escaper(redactor).name

    def rows(diffs: list[CaseDiff]) -> list[tuple[CaseDiff, str]]:
        cells = [(name(d.id, 100), phrases.movement(d), line(phrases.note(d))) for d in diffs]
        return list(zip(diffs, aligned(cells), strict=True))

    suites = [(one, [section.cut(MOST_ROWS) for section in sections(one)]) for one in report.suites]
    steps = next_steps(report)
    return inert(
        fill("table.txt.j2", redactor, report=report, suites=suites, steps=steps, rows=rows)
    )
