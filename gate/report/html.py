"""One self-contained HTML page. The cases travel as JSON, and the script only sets text."""

from collections.abc import Iterator
from urllib.parse import urlencode

from gate.model.report import CaseDiff, Report, SuiteReport, VerdictDrop
from gate.report import figures
from gate.report.commands import Accept, command_line
from gate.report.html_case import row
from gate.report.html_trial import Data, embedded
from gate.report.next_steps import next_steps
from gate.report.sections import TITLES, Section, fixed_cases, sections, worst_first
from gate.report.templating import fill
from gate.support.secrets import Redactor
from gate.verdict.acceptances import acceptable_as, change_for

MOST_MARKED = 2_000  # cases, worst first; marking a difference takes longer than all the rest
_TONES = {"improved": "good", "higher": "info", "new": "info", "unchanged": "quiet"}


def render(report: Report, redactor: Redactor) -> str:
    found = [
        (index, section)
        for index, suite in enumerate(report.suites)
        for section in _sections(suite)
        if section.rows
    ]
    order = [*TITLES, "unchanged"]
    found.sort(key=lambda pair: order.index(pair[1].kind))
    cases: list[Data] = []
    for index, section in found:
        cases += _rows(report, index, section, MOST_MARKED - len(cases), redactor)
    data = {
        "suites": [redactor.name(suite.name) for suite in report.suites],
        "groups": {section.kind: _group(section) for _, section in found},
        "cases": cases,
    }
    return fill(
        "report.html.j2",
        redactor,
        report=report,
        figures=figures,
        worst_first=worst_first,
        fixed_cases=fixed_cases,
        steps=next_steps(report),
        data=embedded(data),
        address=lambda **view: urlencode({key: redactor.name(view[key]) for key in view}),
    )


def _sections(suite: SuiteReport) -> list[Section]:
    """Return the sections of every report, and one for the cases that the others only count."""
    listed = sections(suite)
    named = {id(diff) for section in listed for diff in section.rows}
    rest = [diff for diff in suite.cases if id(diff) not in named]
    return [*listed, Section("unchanged", "Unchanged", False, len(rest), rest)]


def _group(section: Section) -> Data:
    tone = "bad" if section.blocking else _TONES.get(section.kind, "warn")
    return {"title": section.title, "tone": tone, "blocking": section.blocking}


def _rows(
    report: Report, suite: int, section: Section, marked: int, redactor: Redactor
) -> Iterator[Data]:
    can_accept = report.kind == "check" and section.blocking
    for position, diff in enumerate(_masked(section.rows, redactor)):
        facts = row(diff, with_marks=position < marked)
        facts["suite"], facts["group"] = suite, section.kind
        if can_accept and acceptable_as(diff) and not diff.is_excused:
            request = Accept(report.suites[suite].name, change_for(section.rows[position]))
            facts["accept"] = command_line(request, redactor)
        yield facts


def _masked(diffs: list[CaseDiff], redactor: Redactor) -> list[CaseDiff]:
    """Mask secrets before anything cuts or marks the text. One search covers all the cases."""
    if redactor.data(diffs) is diffs:
        return diffs
    masked = redactor.data([diff._asdict() for diff in diffs])
    return [
        CaseDiff(**fields)._replace(verdicts=[VerdictDrop(*one) for one in fields["verdicts"]])
        for fields in masked
    ]
