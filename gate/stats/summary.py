"""Scores by case id, and their plain summaries."""

from collections.abc import Mapping, Sequence
from math import dist, erfc, sqrt
from typing import NamedTuple

from gate.support.numbers import EPSILON, mean

Scores = Mapping[str, Sequence[float]]


class TestResult(NamedTuple):
    p_value: float | None  # None when there was nothing to test
    confirmed: bool = False
    in_doubt: bool = False  # more trials are worth their price
    next_look: int = 0  # if so, how many a case should have in all before it is tested again


def normal_cdf(z: float) -> float:
    return erfc(-z / sqrt(2)) / 2


def varies(scores: Sequence[float]) -> bool:
    return max(scores) - min(scores) > EPSILON


def is_pass_fail(scores: Sequence[float]) -> bool:
    return set(scores) <= {0, 1}


def pooled_variance(*samples: Sequence[float]) -> float:
    """Return the variance within samples that may each have another mean; 0 with too few."""
    squares, freedom = 0.0, 0
    for sample in samples:
        freedom += len(sample) - 1
        if varies(sample):
            squares += dist(sample, [mean(sample)] * len(sample)) ** 2
    return squares / max(1, freedom)


def trials_by_case(history: Scores, batches: Sequence[Scores]) -> dict[str, list[float]]:
    """Return every trial of each calibrated case that has one, in the order measured."""
    trials: dict[str, list[float]] = {case: [] for case in history}
    for measured in batches:
        for case, scores in measured.items():
            if case in trials:
                trials[case].extend(scores)
    return {case: scores for case, scores in trials.items() if scores}
