"""How far a total of tokens, cost or time may stray by chance, as a share of itself."""

from collections.abc import Sequence
from math import dist, hypot, log, sqrt

from gate.stats.student import t_95
from gate.support.numbers import mean

LEAST_TRIALS = 3
MOST_NOISE = 1.0  # so that no noise excuses a rise to several times as much
_ERRORS = 2.5
_TO_DEVIATION = 1.4826  # from the median distance to the median, on a normal curve


def noise_of_totals(totals: Sequence[float]) -> float:
    """Return the 95% prediction interval for one more trial. It takes in runs that shift whole."""
    count, centre = len(totals), mean(totals)
    deviation = dist(totals, [centre] * count) / sqrt(count - 1)
    return _share(t_95(count - 1) * deviation * sqrt(1 + 1 / count), centre)


def noise_of_cases(before: Sequence[float], after: Sequence[float]) -> float:
    """Judge from one trial a side, in ways that a few real rises cannot inflate.

    Chance moves as many cases down as up, so where none fell there is no noise.
    """
    pairs = list(zip(before, after, strict=True))
    falls = [was - now for was, now in pairs if now < was]
    if not falls:
        return 0.0
    ratios = [log(now / was) for was, now in pairs if was and now] or [0.0]
    usual = _median(ratios)
    scatter = _TO_DEVIATION * _median([abs(ratio - usual) for ratio in ratios])
    error = max(sqrt(2) * hypot(*falls), scatter * hypot(*before))
    return _share(_ERRORS * error, sum(before))


def _median(values: list[float]) -> float:
    return sorted(values)[len(values) // 2]


def _share(amount: float, total: float) -> float:
    return min(MOST_NOISE, round(amount / total, 3)) if total else 0.0
