"""Compares the tokens, cost and time of two sides, on the cases that both have a figure for."""

from collections.abc import Mapping, Sequence
from functools import cached_property, reduce
from itertools import compress
from operator import add, or_
from typing import Any, NamedTuple, cast

from gate.model.baseline import Baseline
from gate.model.case import Case
from gate.model.evidence import Evidence
from gate.model.prices import PAYERS, Prices, missing_prices
from gate.model.report import CaseDiff
from gate.model.run import WHOLE_ROLES, Run
from gate.model.usage import COST, MEASURES, Amounts, Measure, amounts, mean_usage, with_usage
from gate.stats.usage_noise import LEAST_TRIALS, MOST_NOISE, noise_of_cases, noise_of_totals
from gate.support.numbers import EPSILON


class UsageChange(NamedTuple):
    measure: Measure
    was: float
    now: float
    noise: float  # the share of `was` that chance explains

    def exceeds(self, level: float, increase: float) -> bool:
        return self.now > level * (1 + increase + self.noise) + EPSILON

    @property
    def is_notable(self) -> bool:
        low, high = sorted((self.was, self.now))
        return high > low * (self.measure.notable + self.noise) + self.measure.least + EPSILON

    @property
    def is_a_notable_rise(self) -> bool:
        return self.now > self.was and self.is_notable


class _Paired(NamedTuple):
    """Each compared case's amounts. Where a side states none, both are 0."""

    was: list[float]
    now: list[float]
    stated: list[bool]  # by both sides
    lost: float  # what the base states, and the candidate does not

    def plus(self, other: "_Paired") -> "_Paired":
        was, now = list(map(add, self.was, other.was)), list(map(add, self.now, other.now))
        return _Paired(was, now, list(map(or_, self.stated, other.stated)), self.lost + other.lost)


def _pair(was: list[Any], now: list[Any]) -> _Paired:
    if None not in was and None not in now:
        return _Paired(was, now, [True] * len(was), 0.0)
    stated = [None not in pair for pair in zip(was, now, strict=True)]
    lost = sum(old or 0 for old, new in zip(was, now, strict=True) if new is None)
    was, now = (
        [one if both else 0 for one, both in zip(side, stated, strict=True)] for side in (was, now)
    )
    return _Paired(was, now, stated, lost)


class UsageComparison:
    def __init__(
        self,
        baseline: Baseline | None,
        evidence: Evidence,
        compared: Sequence[CaseDiff],
        prices: Prices,
        has_usage: bool,
    ) -> None:
        self._baseline, self._evidence, self._compared = baseline, evidence, compared
        self._prices = prices
        self.before = with_usage(baseline.entries) if baseline and has_usage else []
        self.after = with_usage(evidence.lead.cases) if has_usage else []
        if has_usage and len(evidence.runs) > 1:
            trials = evidence.measured_trials.items()
            self.after = with_usage(cast(Case, {"id": n} | mean_usage(own)) for n, own in trials)
        self._models = baseline.candidate.model if baseline else None, evidence.lead.candidate.model

    @cached_property
    def _amounts(self) -> tuple[Amounts, Amounts]:
        was, now = self._models
        return amounts(self.before, self._prices, was), amounts(self.after, self._prices, now)

    @cached_property
    def _parts(self) -> dict[tuple[str, str], _Paired]:
        before, after = self._amounts
        names = [diff.id for diff in self._compared] if self.before else []
        former = [diff.was or diff.id for diff in self._compared] if self.before else []
        return {
            part: _pair(list(map(old.get, former)), list(map(after[part].get, names)))
            for part, old in before.items()
            if old
        }

    def _paired(self, keys: Sequence[str], payers: Sequence[str] = PAYERS) -> _Paired:
        parts = [one for (who, key), one in self._parts.items() if who in payers and key in keys]
        return reduce(_Paired.plus, parts) if parts else _Paired([], [], [], 0.0)

    def change(self, measure: Measure, payers: Sequence[str] = PAYERS) -> UsageChange | None:
        """Return how the measure moved; None if no case has it on both sides."""
        was, now, stated, _ = self._paired(measure.keys, payers)
        if not any(stated) or self._baseline is None:
            return None
        noise = (self.trial_noise | self._baseline.info.usage_noise).get(measure.kind)
        if noise is None:
            noise = noise_of_cases(was, now)
        noise = min(noise, MOST_NOISE) if noise > 0 else 0.0  # whatever a baseline claims
        return UsageChange(measure, _total(was), _total(now), noise)

    def is_stated(self, measure: Measure) -> bool:
        return bool(_by_case(self._amounts[1], measure.keys))

    def share_lost(self, measure: Measure) -> float:
        """Return the share of the base's amount for which the candidate states nothing."""
        was, _, _, lost = self._paired(measure.keys)
        return lost / (lost + sum(was)) if lost else 0.0

    @cached_property
    def trial_noise(self) -> dict[str, float]:
        runs = self._evidence.with_role(*WHOLE_ROLES) if self.after else []
        return noise_by_measure(runs, self._prices)

    @cached_property
    def missing_prices(self) -> tuple[list[str], list[str]]:
        was, now = self._models
        return (
            missing_prices(self.before, self._prices, was),
            missing_prices(self.after, self._prices, now),
        )

    @cached_property
    def sides(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """Return the figures of each `Side`. With nothing to pair, a side gives its own total."""
        figures: tuple[dict[str, Any], dict[str, Any]] = {}, {}
        for key in (key for measure in MEASURES for key in measure.keys):
            paired = self._paired([key])
            is_paired = any(paired.stated)
            for index, side in enumerate(figures):
                if is_paired:
                    own = list(compress(paired[:2][index], paired.stated))
                else:
                    own = list(_by_case(self._amounts[index], [key]).values())
                side[key] = _total(own) if own else None
                if key in COST.keys:
                    side["cost_lacks"] = self._cost_lacks(index, len(own), is_paired)
        return figures

    def _cost_lacks(self, side: int, counted: int, is_paired: bool) -> list[str]:
        """Say what a side's cost leaves out. What one side lacks is left out of both."""
        was, now = self.missing_prices
        lacks = list(dict.fromkeys(was + now)) if is_paired else (was, now)[side]
        entries = self._baseline.entries if self._baseline else []
        cases = len(self._compared if is_paired else (entries, self._evidence.lead.cases)[side])
        if 0 < counted < cases:
            return [*lacks, f"{cases - counted} of {cases} cases"]
        return lacks


def noise_by_measure(runs: Sequence[Run], prices: Prices) -> dict[str, float]:
    """Return the noise that whole trials show, on the cases that all of them measured."""
    if len(runs) < LEAST_TRIALS:
        return {}
    measured = ([case for case in run.cases if case["score"] is not None] for run in runs)
    found = [amounts(with_usage(cases), prices, runs[0].candidate.model) for cases in measured]
    noise = {}
    for measure in MEASURES:
        trials = [_by_case(one, measure.keys) for one in found]
        if shared := sorted(set(trials[0]).intersection(*trials)):
            totals = [sum(trial[name] for name in shared) for trial in trials]
            noise[measure.kind] = noise_of_totals(totals)
    return noise


def _total(values: list[float]) -> float:
    return round(sum(values), 10)


def _by_case(
    found: Mapping[tuple[str, str], Mapping[str, float]], keys: Sequence[str]
) -> dict[str, float]:
    totals: dict[str, float] = {}
    for (_, key), column in found.items():
        for name, amount in column.items() if key in keys else ():
            totals[name] = totals.get(name, 0) + amount
    return totals
