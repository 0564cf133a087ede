"""The comment, fitted to a size. It sheds detail first, then other rows, and blocking cases last."""

from gate.model.report import Report
from gate.report.next_steps import next_steps
from gate.report.sections import Section, sections
from gate.report.templating import fill
from gate.support.log import inert

COMMENT_BYTES = 65_000
MOST_DETAILS = 10
MOST_OTHER_ROWS = 50
_ROW_BYTES = 18  # around the id


def render(report: Report, limit: int = COMMENT_BYTES, link: str | None = None) -> str:
    grouped = [sections(suite) for suite in report.suites]
    steps = next_steps(report)
    blocking = [section for group in grouped for section in group if section.blocking]
    worst = list(dict.fromkeys(diff.id for section in blocking for diff in section.rows[:4]))[:4]

    def attempt(details: int, others: int, rows: int) -> str:
        cut = [
            [section.cut(rows if section.blocking else others) for section in group]
            for group in grouped
        ]
        suites = zip(report.suites, cut, strict=True)
        shortened = details < MOST_DETAILS and any(
            not section.blocking for group in grouped for section in group
        )
        values = {
            "details": details,
            "most": max(others, 3),
            "shortened": shortened,
            "steps": steps,
            "link": link,
        }
        return inert(fill("comment.md.j2", report=report, suites=suites, worst=worst, **values))

    everything = rows = max((section.total for section in blocking), default=0)
    while _least_bytes(blocking, rows, limit) > limit:
        rows = min(rows * 9 // 10, limit // _ROW_BYTES)
    roomy = [(MOST_DETAILS, MOST_OTHER_ROWS), (3, 10)] if rows == everything else []
    for details, others in [*roomy, (1, 0)]:
        text = attempt(details, others, rows)
        if len(text.encode(errors="replace")) <= limit:
            return text
    while (size := len(text.encode(errors="replace"))) > limit and rows:
        rows = int(rows * limit / size * 0.95)
        text = attempt(min(rows, 1), 0, rows)
    if size <= limit:
        return text
    # So many suites that not even their totals fit.
    return inert(
        fill(
            "comment.md.j2",
            report=report,
            suites=[],
            worst=worst,
            shortened=True,
            steps=[],
            link=link,
            most=3,
        )
    )


def _least_bytes(blocking: list[Section], rows: int, limit: int) -> int:
    return sum(
        min(len(diff.id), 120) + _ROW_BYTES
        for section in blocking
        for diff in section.rows[: min(rows, limit)]
    )
