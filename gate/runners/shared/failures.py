"""Marks a case, or a whole launch, as not measured."""

import re

from gate.model.case import Case, mark_incomplete
from gate.model.failures import headline, is_transient
from gate.runners.protocol import Reading, Source

_MAX_PROBLEMS = 5
_KIND = re.compile(r"(?:\w+\.)*(\w*(?:Error|Exception|Timeout|Exit|Interrupt))\b")


def kind_of(message: str, default: str = "Error") -> str:
    """Return the exception's name, from a message that starts with it."""
    named = _KIND.match(headline(message))
    return named[1] if named else default


def failed(
    case: Case, message: str, kind: str | None = None, *, after_low_score: bool = False
) -> Case:
    """Mark a case that an exception ended. One that had already failed gets no second chance."""
    kind = kind or kind_of(message)
    if is_transient(kind, message) and not after_low_score:
        case["retryable"] = True
    return mark_incomplete(case, kind, message)


def cached(case: Case, cure: str) -> Case:
    return mark_incomplete(
        case, "Cached", f"The runner replayed a stored answer, which measures nothing new. {cure}"
    )


def no_results(runner: str, source: Source) -> Reading:
    problem = (
        f"{runner} ended with exit code {source.exit_code} and wrote no results. "
        "Its output says why."
    )
    return Reading([], [problem], crashed=True)


def note_damage(reading: Reading, problem: str) -> None:
    """Record a result too damaged to name. It blocks, and its case is measured again."""
    reading.crashed = reading.interrupted = True
    if len(reading.problems) < _MAX_PROBLEMS:
        reading.problems.append(problem)


def nameless(place: str) -> str:
    return f"{place} is damaged, and names no case. Run the suite again."
