"""The comment, fitted to a size. It sheds detail, then other rows, and blocking cases last."""

from gate.model.report import Report
from gate.report.next_steps import next_steps
from gate.report.sections import Section, sections
from gate.report.templating import fill
from gate.support.secrets import Redactor
from gate.support.text import inert

COMMENT_BYTES = 65_000
MOST_DETAILS = 10
MOST_OTHER_ROWS = 50
_ROW_BYTES = 18  # around the id
_LONGEST_ID = 120


def render(
    report: Report, redactor: Redactor, limit: int = COMMENT_BYTES, link: str | None = None
) -> str:
    comment = _Comment(report, redactor, link)
    everything = rows = max((section.total for section in comment.blocking), default=0)
    while _least_bytes(comment.blocking, min(rows, limit)) > limit:
        rows = min(rows * 9 // 10, limit // _ROW_BYTES)
    attempts = [(1, 0)]
    if rows == everything:
        attempts = [(MOST_DETAILS, MOST_OTHER_ROWS), (3, 10), *attempts]
    for details, others in attempts:
        text = comment.with_at_most(details, others, rows)
        if _size(text) <= limit:
            return text
    while _size(text) > limit and rows:
        rows = int(rows * limit / _size(text) * 0.95)
        text = comment.with_at_most(min(rows, 1), 0, rows)
    return text if _size(text) <= limit else comment.headline_only()


class _Comment:
    def __init__(self, report: Report, redactor: Redactor, link: str | None) -> None:
        self._report, self._redactor, self._link = report, redactor, link
        self._sections = [sections(suite) for suite in report.suites]
        self._steps = next_steps(report)
        everything = [section for own in self._sections for section in own]
        self.blocking = [section for section in everything if section.blocking]
        self._has_other_rows = len(everything) > len(self.blocking)

    def with_at_most(self, details: int, others: int, rows: int) -> str:
        """Write it with that many explanations, rows that do not block, and rows that do."""
        cut = [
            [section.cut(rows if section.blocking else others) for section in own]
            for own in self._sections
        ]
        return self._fill(
            suites=zip(self._report.suites, cut, strict=True),
            details=details,
            most=max(others, 3),
            shortened=details < MOST_DETAILS and self._has_other_rows,
            steps=self._steps,
        )

    def headline_only(self) -> str:
        """Write it for so many suites that not even their totals fit."""
        return self._fill(suites=[], most=3, shortened=True, steps=[])

    def _fill(self, **values: object) -> str:
        worst = dict.fromkeys(diff.id for section in self.blocking for diff in section.rows[:4])
        values |= {"report": self._report, "worst": list(worst)[:4], "link": self._link}
        return inert(fill("comment.md.j2", self._redactor, **values))


def _size(text: str) -> int:
    return len(text.encode(errors="replace"))


def _least_bytes(blocking: list[Section], rows: int) -> int:
    diffs = (diff for section in blocking for diff in section.rows[:rows])
    return sum(min(len(diff.id), _LONGEST_ID) + _ROW_BYTES for diff in diffs)
