"""Settles the doubts of a comparison of runs, where no further trial can be had.

A check blocks on a doubt that its budget left open. Here that would call two runs of one noisy
agent different, so a doubt counts only if this suite's noise is unlikely to have raised it.
"""

from collections.abc import Mapping, Sequence
from math import comb, sqrt

from gate.model.entry import BaselineEntry, entry_scores
from gate.model.report import CaseDiff
from gate.stats.summary import is_pass_fail, pooled_variance, varies
from gate.support.numbers import EPSILON, mean

# The most that a p-value may be, times the number of noisy cases of its kind. Few pass/fail cases
# can reach a given p-value at all, so their chance of a false alarm is several times lower.
PASS_FAIL_BY_CHANCE = 0.16
GRADED_BY_CHANCE = 0.02
CLEAR_GAP = 4  # standard deviations between two sides' graded scores that leave no doubt
TOO_FEW = "too few trials to tell it from noise"
_WEIGHED = ("regressed", "improved", "unchanged")


class _Noise:
    """How much the suite's cases vary within a side."""

    def __init__(self, diffs: Sequence[CaseDiff], entries: Mapping[str, BaselineEntry]) -> None:
        self.pass_fail = self.graded = 0  # how many cases of each kind vary
        samples = []
        for diff in diffs:
            entry = entries[diff.was or diff.id]
            noisy = list(filter(varies, _sides(diff, entry)))
            if not all(map(is_pass_fail, noisy)):
                self.graded += 1
                samples += noisy
            elif noisy or "columns" in entry:
                self.pass_fail += 1
        self.deviation = sqrt(pooled_variance(*samples))  # of the graded ones

    def rules_out_chance(self, low: list[float], high: list[float], p_value: float | None) -> bool:
        gap = min(high) - max(low)
        if gap > EPSILON:
            p_value = 1 / comb(len(low) + len(high), len(low))
        chance = 1.0 if p_value is None else p_value
        if is_pass_fail(low + high):
            return chance * self.pass_fail <= PASS_FAIL_BY_CHANCE
        if self.graded and gap > CLEAR_GAP * self.deviation:
            return True
        return chance * self.graded <= GRADED_BY_CHANCE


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
        looks_broken = max(after) < min(before) and mean(after) < mean(before) / 2
        why = TOO_FEW if looks_broken else None
        return diff._replace(change="flaky", why=why, verdicts=verdicts)
    is_higher = min(after) - max(before) > EPSILON and noise.rules_out_chance(before, after, None)
    return diff._replace(change="improved" if is_higher else "unchanged")


def _sides(diff: CaseDiff, entry: BaselineEntry) -> tuple[list[float], list[float]]:
    return entry_scores(entry), diff.trials or [diff.candidate or 0.0]
