"""The comment, fitted to a size. It sheds detail, then other rows, and blocking cases last."""

from typing import NamedTuple

from gate.model.report import CaseDiff, Report
from gate.report import figures
from gate.report.accept_link import AcceptAt, accept_link
from gate.report.explanation import Explanation, explain
from gate.report.next_steps import next_steps
from gate.report.sections import Section, fixed_cases, sections, worst_first
from gate.report.templating import fill
from gate.support.secrets import Redactor
from gate.support.text import inert

COMMENT_BYTES = 65_000
MOST_DETAILS = 10
MOST_OTHER_ROWS = 50
MOST_UNFOLDED = 5  # blocking cases; more are folded, so that the way out stays in sight
MOST_KNOWN = 10
_ROW_BYTES = 18  # around the id
_LONGEST_ID = 120


def render(
    report: Report,
    redactor: Redactor,
    limit: int = COMMENT_BYTES,
    link: str | None = None,
    accept_at: AcceptAt | None = None,
) -> str:
    """Write the comment. `link` leads to the full report."""
    comment = _Comment(report, redactor, link, accept_at)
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


class _Worst(NamedTuple):
    suite: str
    diff: CaseDiff
    is_edit: bool


class _Comment:
    def __init__(
        self, report: Report, redactor: Redactor, link: str | None, accept_at: AcceptAt | None
    ) -> None:
        self._redactor = redactor
        self._suites = [(suite, sections(suite)) for suite in worst_first(report)]
        self._steps = next_steps(report)
        self._explained: dict[int, Explanation | None] = {}
        everything = [section for _, own in self._suites for section in own]
        self.blocking = [section for section in everything if section.blocking]
        self._has_other_rows = len(everything) > len(self.blocking)
        ids = [diff.id for section in self.blocking for diff in section.rows]
        is_offered = any(step.around_link for step in self._steps)
        self._always = {
            "report": report,
            "link": link,
            "accept_link": is_offered and accept_at and accept_link(report, accept_at, redactor),
            "blocking_ids": ids,
            "is_short": len(ids) <= MOST_UNFOLDED,
            "fixed": fixed_cases(report),
            "summary": figures.summary,
            "explain": self._explain,
        }

    def with_at_most(self, details: int, others: int, rows: int) -> str:
        """Write it with that many explanations, rows that do not block, and rows that do."""
        cut = [
            (suite, [section.cut(rows if section.blocking else others) for section in own])
            for suite, own in self._suites
        ]
        return self._fill(
            suites=cut,
            worst=self._worst(),
            details=details,
            most=max(others, 3),
            most_known=min(max(others, 3), MOST_KNOWN),
            tables=lambda suite: figures.tables(suite, others),
            shortened=details < MOST_DETAILS and self._has_other_rows,
            steps=self._steps,
        )

    def headline_only(self) -> str:
        """Write it for so many suites that not even their totals fit."""
        return self._fill(suites=[], worst=None, most=3, steps=[])

    def _worst(self) -> _Worst | None:
        firsts = (
            _Worst(suite.name, section.rows[0], section.kind == "edits")
            for suite, own in self._suites
            for section in own
            if section.blocking
        )
        return next(firsts, None)

    def _explain(self, diff: CaseDiff) -> Explanation | None:
        """Explain each case once, however often the comment is fitted."""
        if id(diff) not in self._explained:
            self._explained[id(diff)] = explain(diff, self._redactor)
        return self._explained[id(diff)]

    def _fill(self, **values: object) -> str:
        text = fill("comment.md.j2", self._redactor, **self._always, **values)
        return inert(text).rstrip() + "\n"


def _size(text: str) -> int:
    return len(text.encode(errors="replace"))


def _least_bytes(blocking: list[Section], rows: int) -> int:
    diffs = (diff for section in blocking for diff in section.rows[:rows])
    return sum(min(len(diff.id), _LONGEST_ID) + _ROW_BYTES for diff in diffs)
