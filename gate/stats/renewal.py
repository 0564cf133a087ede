"""Which histories still describe the agent after a change that was meant to alter it."""

from collections.abc import Sequence
from math import sqrt
from typing import NamedTuple

from gate.stats.rank_sum import rank_p_value, tally
from gate.stats.summary import Scores, normal_cdf, varies
from gate.support.numbers import mean

CASE_P_VALUE = 0.02  # either way. A needless restart only costs one case some power for a while.
SUITE_P_VALUE = 0.02
FEW_CASES = 3  # this many may have changed on their own, and say nothing about the others


class _Move(NamedTuple):
    """How far a case's trials are from its history."""

    errors: float  # in standard errors, under shuffling
    variance_of_square: float


def changed_cases(history: Scores, trials: Scores, *, new_model: bool) -> set[str]:
    """Return the cases whose history starts anew from these trials.

    Four trials cannot show which cases a broad change has moved, so then it is all of them.
    """
    measured = {case for case, own in trials.items() if own}
    known = sorted(case for case in measured if history.get(case))
    if new_model:
        return measured
    deterministic = not any(varies(history[case]) for case in known)
    moves = {
        case: _move(history[case], trials[case])
        for case in known
        if varies([*history[case], *trials[case]])
    }
    if deterministic and not any(varies(trials[case]) for case in known):
        return measured.difference(known).union(moves)
    clear = {case for case in moves if _differs(history[case], trials[case])}
    furthest = sorted(clear, key=lambda case: (-abs(moves[case].errors), case))
    excused = set(furthest[:FEW_CASES])
    if _moved_broadly([move for case, move in moves.items() if case not in excused]):
        return measured
    return measured.difference(known) | clear


def _differs(history: Sequence[float], trials: Sequence[float]) -> bool:
    p_value = min(rank_p_value(tally(history, trials)), rank_p_value(tally(trials, history)))
    return p_value <= CASE_P_VALUE


def _move(history: Sequence[float], trials: Sequence[float]) -> _Move:
    pooled = [*history, *trials]
    size, centre, share = len(pooled), mean(pooled), len(trials) / len(pooled)
    variance = mean([(score - centre) ** 2 for score in pooled])
    kurtosis = mean([(score - centre) ** 4 for score in pooled]) / variance**2 - 3
    mix = share * (1 - share)
    errors = len(trials) * (mean(trials) - centre) / sqrt(variance * mix * size**2 / (size - 1))
    # A rare failure makes the square far more variable than a normal score would.
    return _Move(errors, max(1.0, 2 + kurtosis * (1 - 6 * mix) / (size * mix)))


def _moved_broadly(moves: Sequence[_Move]) -> bool:
    """Return True if the cases moved one way together, or each its own way, beyond chance."""
    if not moves:
        return False
    together = abs(sum(move.errors for move in moves)) / sqrt(len(moves))
    spread = sqrt(sum(move.variance_of_square for move in moves))
    apart = sum(move.errors**2 - 1 for move in moves) / spread
    return min(2 * normal_cdf(-together), normal_cdf(-apart)) <= SUITE_P_VALUE
