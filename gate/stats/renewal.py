"""Which histories still describe the agent after a change that was meant to alter it."""

from collections.abc import Sequence
from math import sqrt
from typing import NamedTuple

from gate.stats.rank_sum import rank_p_value, tally
from gate.stats.summary import Scores, normal_cdf, varies
from gate.support.numbers import mean

CASE_P_VALUE = 0.02  # either way. A needless restart only costs one case some power for a while.
# A needless restart of the suite is from trials that were lucky or unlucky. After lucky ones every
# change looks worse, and a rise that is missed blocks no one, so a rise needs more evidence.
SUITE_P_VALUE, RISE_P_VALUE = 0.01, 0.0005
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
    if new_model:
        return measured
    known = sorted(case for case in measured if history.get(case))
    moves = _moves(history, trials)
    if not any(varies(history[case]) or varies(trials[case]) for case in known):
        return measured.difference(known).union(moves)
    clear = {case for case in moves if _differs(history[case], trials[case])}
    excused = sorted(clear, key=lambda case: (-abs(moves[case].errors), case))[:FEW_CASES]
    if _moved_broadly([move for case, move in moves.items() if case not in excused]):
        return measured
    return measured.difference(known) | clear


def _moves(history: Scores, trials: Scores) -> dict[str, _Move]:
    return {
        case: _move(history[case], own)
        for case, own in sorted(trials.items())
        if own and history.get(case) and varies([*history[case], *own])
    }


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
    together = sum(move.errors for move in moves) / sqrt(len(moves))
    spread = sqrt(sum(move.variance_of_square for move in moves))
    apart = sum(move.errors**2 - 1 for move in moves) / spread
    has_risen = normal_cdf(-together) <= RISE_P_VALUE
    return has_risen or min(normal_cdf(together), normal_cdf(-apart)) <= SUITE_P_VALUE
