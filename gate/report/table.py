"""The report for a terminal."""

from collections.abc import Iterator

from gate.model.report import CaseDiff, Report, SuiteReport
from gate.report import figures, phrases
from gate.report.changes import Piece
from gate.report.columns import aligned
from gate.report.escape import Escaper
from gate.report.explanation import Explanation, Sides, explain
from gate.report.next_steps import next_steps
from gate.report.sections import fixed_cases, sections, worst_first
from gate.report.templating import fill
from gate.support.secrets import Redactor
from gate.support.text import inert

MOST_ROWS = 200
MOST_EXPLAINED = 20  # of a section's cases, by the judges' reasons
MOST_SHOWN_WHOLE = 3  # and by their input, answers and tool calls
MOST_GROUPS = 12
MOST_NAMED = 5


def render(report: Report, redactor: Redactor) -> str:
    terminal = _Terminal(report, Escaper(redactor))
    suites = [(one, [part.cut(MOST_ROWS) for part in sections(one)]) for one in worst_first(report)]
    text = fill(
        "table.txt.j2",
        redactor,
        report=report,
        suites=suites,
        fixed=fixed_cases(report),
        steps=next_steps(report),
        summary=figures.summary,
        most_explained=MOST_EXPLAINED,
        rows=terminal.rows,
        names=terminal.names,
        explained=terminal.explained,
        tables=terminal.tables,
    )
    return inert(text)


class _Terminal:
    def __init__(self, report: Report, escaper: Escaper) -> None:
        self._report, self._escaper = report, escaper

    def rows(self, diffs: list[CaseDiff]) -> list[tuple[CaseDiff, str]]:
        line, name = self._escaper.line, self._escaper.name
        cells = [(name(d.id, 100), phrases.movement(d), line(phrases.note(d))) for d in diffs]
        return list(zip(diffs, aligned(cells), strict=True))

    def names(self, ids: list[str], total: int | None = None) -> str:
        shown = ", ".join(self._escaper.name(name, 100) for name in ids[:MOST_NAMED])
        more = (total or len(ids)) - MOST_NAMED
        return f"{shown} and {more:,} more" if more > 0 else shown

    def explained(self, diff: CaseDiff, place: int) -> Iterator[str]:
        why, line = explain(diff, self._escaper.redactor), self._escaper.line
        if why is None:
            return
        if why.error:
            yield line(why.error)
        for name, score, reasoning in why.failings:
            yield f"{line(name)} {score}" + (f": {line(reasoning)}" if reasoning else "")
        if place <= MOST_SHOWN_WHOLE:
            for label, text in self._texts(why):
                for number, part in enumerate(text.split("\n")):
                    yield f"{'' if number else label:<13} | {part}".rstrip()

    def _texts(self, why: Explanation) -> Iterator[tuple[str, str]]:
        if why.input:
            yield "input", self._escaper.line(why.input, 400)
        for sides in why.sides:
            yield from _labelled(sides)
        if why.verifier_output:
            yield "verifier", self._escaper.end(why.verifier_output)

    def tables(self, suite: SuiteReport) -> list[list[str]]:
        """Return the tables of figures. A terminal cannot fold them, so a plain pass has none."""
        is_plain = self._report.kind == "check" and suite.verdict == "pass"
        if not suite.cases or (is_plain and not suite.reported):
            return []
        return [self._lined_up(table) for table in figures.tables(suite, MOST_GROUPS)]

    def _lined_up(self, table: figures.Table) -> list[str]:
        rows = [row._replace(name=self._escaper.name(row.name, 60)) for row in table.rows]
        lines = aligned([(table.title, "Before", "Now", ""), *rows])
        return [*lines, f"and {table.left_out:,} more"] if table.left_out else lines


def _labelled(sides: Sides) -> Iterator[tuple[str, str]]:
    what = "tools" if sides.is_tools else "answer"
    if sides.before is None:
        yield what, _with_marks(sides.after, "", "")
    elif sides.is_same:
        yield f"same {what}", _with_marks(sides.after, "", "")
    else:
        yield f"{what} before", _with_marks(sides.before, "[-", "-]")
        yield f"{what} now", _with_marks(sides.after, "{+", "+}")


def _with_marks(pieces: list[Piece], start: str, end: str) -> str:
    """Mark what differs as `git diff --word-diff` does."""
    parts = (f"{start}{text}{end}" if is_changed else text for text, is_changed in pieces)
    return "".join(parts) or "(none)"
