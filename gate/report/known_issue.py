"""The body of the one GitHub issue that lists the default branch's known regressions."""

from gate.model.report import Report
from gate.report.accept_link import AcceptAt, link_for
from gate.report.commands import AcceptAll, command_line
from gate.report.offer import known_changes
from gate.report.templating import fill
from gate.support.secrets import Redactor
from gate.support.text import inert

ISSUE_BYTES = 60_000  # GitHub's limit, less room for a marker
_MOST_LISTED = 200


def render(report: Report, redactor: Redactor, accept_at: AcceptAt | None) -> str:
    """List them, with the way to accept them. The same regressions give the same text."""
    rows = [(suite.name, known) for suite in report.suites for known in suite.known]
    wanted = known_changes(report)
    found = [known.found_at for _, known in rows]
    most = _MOST_LISTED
    while True:
        listed = wanted[:most]
        text = fill(
            "known-issue.md.j2",
            redactor,
            rows=rows[:most],
            left_out=len(rows[most:]),
            link=accept_at and link_for(listed, accept_at, found, redactor),
            command=listed and command_line(AcceptAll(listed), redactor),
        )
        if len(text.encode(errors="replace")) <= ISSUE_BYTES:
            return inert(text)
        most //= 2
