"""The sequential test of the whole suite, which shuffles each case's scores among themselves."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import pairwise
from math import sqrt

from gate.stats.summary import Scores, TestResult, normal_cdf, pooled_variance, varies
from gate.support.numbers import EPSILON, mean

# After 1, 2, 3 and 4 or more trials of the suite: the p-value that confirms a drop, and the one
# that buys another trial.
CONFIRM = (0.001, 0.004, 0.01, 0.019)
CONTINUE = (0.24, 0.14, 0.07, 0.0)
UNSETTLED = 0.03  # blocks if the next trial is unaffordable

# This share of the cases makes a trial of the suite, which leaves room for errors.
QUORUM = 0.75
# The degrees of freedom given to "cases are independent", against the history's own evidence.
INDEPENDENCE_PRIOR = 9


def whole_trials(trials: Scores) -> int:
    """Return how many trials the suite as a whole has had."""
    counts = sorted(map(len, trials.values()), reverse=True)
    return counts[int(QUORUM * len(counts))] if counts else 0


def balanced(trials: Scores) -> Scores:
    """Return each case's first trials, as many as all have had, so that reruns bias nothing."""
    depth = whole_trials(trials)
    return {case: scores[:depth] for case, scores in trials.items()}


def suite_mean(scores: Scores) -> float:
    return mean([mean(of_case) for of_case in scores.values()]) if scores else 0.0


def suite_result(
    history: Scores, trials: Scores, tolerance: float, spread: float | None = None
) -> TestResult:
    """Test balanced trials for a drop that is spread over cases."""
    drops = [mean(history[case]) - mean(scores) for case, scores in trials.items()]
    if sum(drop > EPSILON for drop in drops) < 2:  # one case is left to its own test
        return TestResult(None)
    p_value = _p_value(history, trials, spread)
    if mean(drops) <= tolerance + EPSILON:
        return TestResult(p_value)
    look = min(whole_trials(trials), len(CONFIRM)) - 1
    return TestResult(p_value, p_value <= CONFIRM[look], CONFIRM[look] < p_value <= CONTINUE[look])


def case_weights(scores: Scores) -> dict[str, float]:
    """Weigh each case by its mean over its noise, as in the score test for a proportional loss.

    Adding the average variance keeps the steadiest cases from deciding alone.
    """
    variances = {case: pooled_variance(of_case) for case, of_case in scores.items()}
    typical = mean([variance for variance in variances.values() if variance] or [1.0])
    return {case: mean(scores[case]) / (variance + typical) for case, variance in variances.items()}


def dispersion(history: Scores, weights: dict[str, float]) -> float:
    """Return how many times as variable run totals are as independence predicts; at least 1."""
    runs = Counter(len(history[case]) for case in weights).most_common(1)[0][0]
    aligned = [
        [weight * score for score in history[case]]
        for case, weight in weights.items()
        if len(history[case]) == runs
    ]
    if not any(map(varies, aligned)):
        return 1.0
    ratio = pooled_variance([sum(run) for run in zip(*aligned, strict=True)]) / sum(
        map(pooled_variance, aligned)
    )
    return max(1.0, ((runs - 1) * ratio + INDEPENDENCE_PRIOR) / (runs - 1 + INDEPENDENCE_PRIOR))


def run_dispersion(runs: Sequence[Mapping[str, float]]) -> float:
    """Return how many times as variable run totals are as independence predicts; at least 1.

    Each run is compared with the one before, so that a slow fall does not count.
    """
    ratios = []
    for before, after in pairwise(runs):
        steps = [after[case] - score for case, score in before.items() if case in after]
        if squares := sum(step * step for step in steps):
            ratios.append(min(9.0, sum(steps) ** 2 / squares))
    return max(1.0, (sum(ratios) + INDEPENDENCE_PRIOR) / (len(ratios) + INDEPENDENCE_PRIOR))


def _p_value(history: Scores, trials: Scores, spread: float | None) -> float:
    pooled = {
        case: both for case, scores in trials.items() if varies(both := [*history[case], *scores])
    }
    # Weights from the pooled scores are the same under every shuffle, which keeps the test valid.
    weights = case_weights(pooled)
    shortfall = variance = third_moment = 0.0
    for case, scores in pooled.items():
        weight, centre, size, drawn = weights[case], mean(scores), len(scores), len(trials[case])
        losses = [weight * (centre - score) for score in scores]
        shortfall += sum(losses[-drawn:])
        # The exact moments of a sum drawn without replacement.
        share = drawn * (size - drawn) / (size * (size - 1))
        variance += share * sum([loss * loss for loss in losses])
        third_moment += (
            share * (size - 2 * drawn) / max(1, size - 2) * sum([loss**3 for loss in losses])
        )
    spread = spread or dispersion(history, weights)
    return _upper_tail(shortfall / sqrt(variance * spread), third_moment / variance**1.5)


def _upper_tail(z: float, skew: float) -> float:
    """Return the tail of a Pearson type III curve, by Wilson and Hilferty's cube root.

    Rare failures skew a sum too much for the normal curve.
    """
    if skew > EPSILON:  # a thin tail is left to the normal curve, which errs on the safe side
        z = 6 / skew * (max(0.0, 1 + skew * z / 2) ** (1 / 3) - 1) + skew / 6
    return normal_cdf(-z)
