"""A 95% interval for the difference of two means: what running the same cases again would give."""

from collections import Counter
from collections.abc import Sequence
from math import dist, fsum, sqrt
from operator import sub
from typing import NamedTuple

from gate.stats.student import t_95
from gate.support.numbers import mean

Trials = Sequence[Sequence[float]]  # by case, in the order measured

# The degrees of freedom given to "cases are independent", against the runs' own evidence.
INDEPENDENCE = 3
UNSEEN = 2  # flips that a side may have been spared by luck
STEADY = 3  # identical trials that show a case to be no noisier than its history


class Interval(NamedTuple):
    mean: float
    low: float
    high: float


class _Variance(NamedTuple):
    """Of the sum of the cases' differences."""

    amount: float
    freedom: float


def of_single_trials(base: list[float], candidate: list[float]) -> Interval | None:
    """Return the interval for one trial a side; None for one case, which shows no noise."""
    if len(base) < 2:
        return None
    steps = list(map(sub, candidate, base))
    return _bounds(steps, _scatter(steps), _unseen(base, len(base)), _unseen(candidate, len(base)))


def of_trials(
    base: Trials, candidate: Trials, whole: int, dispersion: float = 1.0
) -> Interval | None:
    """Return the interval where a side has several trials.

    Only the candidate's first `whole` trials count. The rest were run because of a low score.
    `dispersion` is how many times as variable as independent cases earlier runs' totals were.
    """
    counted = [scores[:whole] for scores in candidate]
    before, after = list(map(mean, base)), list(map(mean, counted))
    steps = list(map(sub, after, before))
    amount, freedom, single = 0.0, 0.0, []
    for was, now, reruns, step in zip(base, counted, candidate, steps, strict=True):
        freedom += len(was) + len(now) - 2
        if min(len(was), len(now)) > 1:
            amount += _variance(was) / len(was) + _variance(now) / len(now)
        elif len(was) == 1 or len(reruns) < STEADY or _variance(was) or _variance(reruns):
            single.append(step)  # all but a case that did just the same in each of its reruns
    if not freedom:
        return of_single_trials(before, after)
    if single:
        scatter = _scatter(single)
        usual = _borrowed(base, counted)
        amount += max(scatter.amount, usual)
    variance = _with_shifts(_Variance(amount, freedom), dispersion, base, counted)
    unseen = _unseen(before, sum(map(len, base))), _unseen(after, sum(map(len, counted)))
    return _bounds(steps, variance, *unseen)


def _variance(scores: Sequence[float]) -> float:
    if len(set(scores)) == 1:
        return 0.0
    return dist(scores, [mean(scores)] * len(scores)) ** 2 / (len(scores) - 1)


def _scatter(steps: list[float]) -> _Variance:
    """Take how the cases' differences scatter as their noise. Real changes only add to it."""
    count = len(steps)
    return _Variance(count * _variance(steps) if count > 1 else steps[0] ** 2, count - 1)


def _borrowed(base: Trials, candidate: Trials) -> float:
    """Return the variance of the cases with one trial on a side, if both sides are as noisy."""
    return fsum(
        (_variance(was) + _variance(now)) * (1 / len(was) + 1 / len(now))
        for was, now in zip(base, candidate, strict=True)
        if min(len(was), len(now)) == 1
    )


def _with_shifts(variance: _Variance, dispersion: float, *sides: Trials) -> _Variance:
    """Widen the variance where run totals vary more than independent cases would make them."""
    ratios = weight = 0.0
    for side in sides:
        runs = Counter(map(len, side)).most_common(1)[0][0]
        aligned = [scores for scores in side if len(scores) == runs]
        if independent := fsum(map(_variance, aligned)):
            totals = [fsum(run) for run in zip(*aligned, strict=True)]
            ratios += (runs - 1) * _variance(totals) / independent
            weight += runs - 1
    if not weight:
        return variance
    factor = max(1.0, dispersion, (ratios + INDEPENDENCE) / (weight + INDEPENDENCE))
    return _Variance(variance.amount * factor, min(variance.freedom, weight + INDEPENDENCE))


def _unseen(means: list[float], executions: int) -> tuple[float, float]:
    """Return the variance, downward and upward, of one flip that these executions did not show.

    A case that passed every time may still fail now and then, and the other way round.
    """
    passing, failing = (means.count(score) / len(means) for score in (1.0, 0.0))
    return passing / executions**2, failing / executions**2


def _bounds(
    steps: list[float],
    variance: _Variance,
    base: tuple[float, float],
    candidate: tuple[float, float],
) -> Interval:
    centre, seen = mean(steps), variance.amount / len(steps) ** 2
    (base_down, base_up), (down, up) = base, candidate
    reach = t_95(variance.freedom) ** 2 * seen
    low = centre - sqrt(reach + UNSEEN**2 * (down + base_up))
    high = centre + sqrt(reach + UNSEEN**2 * (up + base_down))
    return Interval(*(round(value, 12) for value in (centre, max(-1.0, low), min(1.0, high))))
