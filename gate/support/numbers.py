"""The one mean and the one tolerance for comparing scores."""

from collections.abc import Collection
from math import fsum

EPSILON = 1e-9  # a smaller difference is floating-point error: 0.8 - 0.7 is not more than 0.1


def mean(values: Collection[float]) -> float:
    return fsum(values) / len(values)


def mean_or_none(values: Collection[float]) -> float | None:
    return mean(values) if values else None


def rounded_mean(values: Collection[float]) -> float | None:
    """Return the mean for a report, without the last digits' floating-point error."""
    return round(mean(values), 12) if values else None
