"""Scores by case id, and their plain summaries."""

from collections.abc import Mapping, Sequence
from math import fsum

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
    squares = 0.0
    for sample in samples:
        centre = mean(sample)
        squares += sum([(score - centre) ** 2 for score in sample])
    return squares / max(1, sum(len(sample) - 1 for sample in samples))


def trials_by_case(history: Scores, rounds: Sequence[Scores]) -> dict[str, list[float]]:
    """Every trial of each calibrated case that has one, in the order measured."""
    trials: dict[str, list[float]] = {case: [] for case in history}
    for measured in rounds:
        for case, scores in measured.items():
            if case in trials:
                trials[case].extend(scores)
    return {case: scores for case, scores in trials.items() if scores}
