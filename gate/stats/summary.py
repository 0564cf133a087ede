"""Scores by case id, and their plain summaries."""

from collections.abc import Mapping, Sequence
from math import dist, fsum

Scores = Mapping[str, Sequence[float]]

ROUNDING = 1e-9  # a smaller difference between two means is floating-point error


def mean(scores: Sequence[float]) -> float:
    return fsum(scores) / len(scores)


def varies(scores: Sequence[float]) -> bool:
    return max(scores) - min(scores) > ROUNDING


def is_pass_fail(scores: Sequence[float]) -> bool:
    return set(scores) <= {0, 1}


def pooled_variance(*samples: Sequence[float]) -> float:
    """The variance within samples that may each have another mean; 0 if there is nothing to measure it on."""
    squares, freedom = 0.0, 0
    for sample in samples:
        freedom += len(sample) - 1
        if varies(sample):
            squares += dist(sample, [mean(sample)] * len(sample)) ** 2
    return squares / max(1, freedom)


def trials_by_case(history: Scores, rounds: Sequence[Scores]) -> dict[str, list[float]]:
    """Every trial of each calibrated case that has one, in the order measured."""
    trials: dict[str, list[float]] = {case: [] for case in history}
    for measured in rounds:
        for case, scores in measured.items():
            if case in trials:
                trials[case].extend(scores)
    return {case: scores for case, scores in trials.items() if scores}
