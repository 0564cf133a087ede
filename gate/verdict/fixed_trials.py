"""Settles the doubts of a comparison of runs, where no further trial can be had.

A check blocks on a doubt that its budget left open. Here that would call two runs of one noisy
agent different, so a doubt counts only if this suite's noise is unlikely to have raised it.
"""

from collections.abc import Mapping, Sequence
from math import comb, sqrt

from gate.model.entry import BaselineEntry, entry_scores
from gate.model.report import CaseDiff
from gate.stats.summary import is_pass_fail, pooled_variance, varies
from gate.support.numbers import EPSILON

# A p-value times the number of noisy cases. Most of those cannot reach that p-value, so the real
# chance of a false alarm is several times lower.
MOST_BY_CHANCE = 0.15
CLEAR_GAP = 4  # standard deviations between two sides' graded scores that leave no doubt
TOO_FEW = "too few trials to tell it from noise"
_WEIGHED = ("regressed", "improved", "unchanged")


class _Noise:
    """How much the suite's cases vary within a side."""

    def __init__(self, diffs: Sequence[CaseDiff], entries: Mapping[str, BaselineEntry]) -> None:
        self.cases = 0
        graded = []
        for diff in diffs:
            entry = entries[diff.was or diff.id]
            noisy = list(filter(varies, _sides(diff, entry)))
            self.cases += bool(noisy or "columns" in entry)
            graded += [scores for scores in noisy if not is_pass_fail(scores)]
        self.graded = sqrt(pooled_variance(*graded))

    def rules_out_chance(self, low: list[float], high: list[float], p_value: float | None) -> bool:
        gap = min(high) - max(low)
        if gap > EPSILON:
            p_value = 1 / comb(len(low) + len(high), len(low))
        if self.graded and not is_pass_fail(low + high) and gap > CLEAR_GAP * self.graded:
            return True
        return not self.cases or (p_value is not None and p_value * self.cases <= MOST_BY_CHANCE)


def settle(diffs: Sequence[CaseDiff], entries: Mapping[str, BaselineEntry]) -> list[CaseDiff]:
    compared = [diff for diff in diffs if diff.change in (*_WEIGHED, "flaky")]
    noise = _Noise(compared, entries)
    return [
        _settled(diff, entries[diff.was or diff.id], noise) if diff.change in _WEIGHED else diff
        for diff in diffs
    ]


def _settled(diff: CaseDiff, entry: BaselineEntry, noise: _Noise) -> CaseDiff:
    before, after = _sides(diff, entry)
    if diff.p_value is not None and diff.change != "unchanged" and diff.why != TOO_FEW:
        return diff  # the statistics have confirmed it
    if diff.change == "regressed":
        if noise.rules_out_chance(after, before, diff.p_value):
            return diff._replace(why=None)
        verdicts = [verdict._replace(confirmed=False) for verdict in diff.verdicts]
        why = TOO_FEW if max(after) < min(before) else None
        return diff._replace(change="flaky", why=why, verdicts=verdicts)
    is_higher = min(after) - max(before) > EPSILON and noise.rules_out_chance(before, after, None)
    return diff._replace(change="improved" if is_higher else "unchanged")


def _sides(diff: CaseDiff, entry: BaselineEntry) -> tuple[list[float], list[float]]:
    return entry_scores(entry), diff.trials or [diff.candidate or 0.0]
