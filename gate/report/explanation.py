"""What a report shows of one case: why it fell short, and what it did before and after."""

import re
from typing import NamedTuple

from gate.model.case import Case
from gate.model.report import CaseDiff
from gate.report import phrases
from gate.report.changes import (
    Piece,
    as_text,
    holds_outputs,
    marked,
    marked_if_alike,
    tool_call_lines,
)
from gate.support.secrets import Redactor

MOST_FAILINGS = 4
_MOST_SHOWN = 600  # characters of one side
_CONTEXT = 70  # characters beside a difference, in a text that has to be cut
_MOST_LINES = 14


class Sides(NamedTuple):
    """The answer or the tool calls, masked and cut to size."""

    is_tools: bool
    before: list[Piece] | None  # None where it is not known
    after: list[Piece]
    is_same: bool = False

    @property
    def title(self) -> str:
        return "Tool calls" if self.is_tools else "Answer"


class Explanation(NamedTuple):
    error: str | None
    failings: list[tuple[str, str, str]]
    input: str
    sides: list[Sides]
    verifier_output: str | None

    @property
    def has_before(self) -> bool:
        return any(one.before is not None for one in self.sides)


def explain(diff: CaseDiff, redactor: Redactor) -> Explanation | None:
    """Return what there is to show of the case, if anything."""
    # Masked first, since a secret that is laid out, split or cut is no longer found.
    after, before = redactor.data(diff.detail), redactor.data(diff.before)
    if after is None:
        return None
    explanation = Explanation(
        after.get("error_message"),
        phrases.failings(after)[:MOST_FAILINGS],
        as_text(after.get("input")) or as_text(before.get("input") if before else None),
        _sides(before, after),
        after.get("verifier_output"),
    )
    return explanation if any(explanation) else None


def _sides(before: Case | None, after: Case) -> list[Sides]:
    old = _texts(before) if before and holds_outputs(before) else (None, None)
    pairs = zip((False, True), old, _texts(after), strict=True)
    return [_compared(is_tools, was, now) for is_tools, was, now in pairs if was or now]


def _texts(case: Case) -> tuple[str, str]:
    return as_text(case.get("output")).strip(), "\n".join(tool_call_lines(case))


def _compared(is_tools: bool, was: str | None, now: str) -> Sides:
    if was is None:
        return Sides(is_tools, None, _excerpt([(now, False)]))
    old, new = marked(was, now) if is_tools else marked_if_alike(was, now)
    return Sides(is_tools, _excerpt(old), _excerpt(new), was == now)


def _excerpt(pieces: list[Piece]) -> list[Piece]:
    """Cut a side to size. What both sides share goes first, so that a late difference shows."""
    pieces = [piece for piece in pieces if piece[0]]
    whole = "".join(text for text, _ in pieces)
    if len(whole) <= _MOST_SHOWN and whole.count("\n") < _MOST_LINES:
        return pieces
    if len(pieces) > 1:
        pieces = [(text if is_changed else _ends(text), is_changed) for text, is_changed in pieces]
    kept: list[Piece] = []
    characters, lines = _MOST_SHOWN, _MOST_LINES
    for text, is_changed in pieces:
        part = "\n".join(text[:characters].split("\n")[:lines])
        kept.append((part, is_changed))
        if part != text:
            return [*(piece for piece in kept if piece[0]), ("…", False)]
        characters, lines = characters - len(part), lines - part.count("\n")
    return kept


def _ends(text: str) -> str:
    """Return the text without its middle: at most two lines, and few words, of each end."""
    start = "\n".join(text[:_CONTEXT].split("\n")[:2])
    end = "\n".join(text[-_CONTEXT:].split("\n")[-2:])
    if len(start) + len(end) >= len(text) - 3:
        return text
    return re.sub(r" \S{,15}$", "", start) + " … " + re.sub(r"^\S{,15} (?=\S)", "", end)
