"""The sequential test of the whole suite: a permutation test that shuffles each case's scores among themselves."""

from collections import Counter
from dataclasses import dataclass
from math import sqrt
from statistics import NormalDist

from gate.stats.summary import ROUNDING, Scores, mean, pooled_variance, varies

# After 1, 2, 3 and 4 or more trials of the suite: the p-value that confirms a drop, and the one that buys another.
CONFIRM = (0.001, 0.004, 0.01, 0.019)
CONTINUE = (0.24, 0.14, 0.07, 0.0)
UNSETTLED = 0.03  # blocks if the next trial is unaffordable

QUORUM = 0.75  # of the cases make a trial of the suite, which leaves room for errors and the end of the budget
INDEPENDENCE_PRIOR = (
    9  # degrees of freedom given to "cases are independent", against the history's own evidence
)


@dataclass(frozen=True)
class SuiteReading:
    p_value: float | None
    confirmed: bool = False
    in_doubt: bool = False


def whole_trials(trials: Scores) -> int:
    """How many trials the suite as a whole has had."""
    counts = sorted(map(len, trials.values()), reverse=True)
    return counts[int(QUORUM * len(counts))] if counts else 0


def balanced(trials: Scores) -> Scores:
    """Each case's first trials, up to the number that all have had: unbiased by who was picked for reruns."""
    depth = whole_trials(trials)
    return {case: scores[:depth] for case, scores in trials.items()}


def suite_mean(scores: Scores) -> float:
    return mean([mean(of_case) for of_case in scores.values()]) if scores else 0.0


def read_suite(history: Scores, trials: Scores, tolerance: float) -> SuiteReading:
    """Test balanced trials for a drop that is spread over cases."""
    drops = [mean(history[case]) - mean(scores) for case, scores in trials.items()]
    if sum(drop > ROUNDING for drop in drops) < 2:  # a single case is the business of its own test
        return SuiteReading(None)
    p_value = _chance_so_low(history, trials)
    if mean(drops) <= tolerance + ROUNDING:
        return SuiteReading(p_value)
    look = min(whole_trials(trials), len(CONFIRM)) - 1
    return SuiteReading(
        p_value, p_value <= CONFIRM[look], CONFIRM[look] < p_value <= CONTINUE[look]
    )


def case_weights(scores: Scores) -> dict[str, float]:
    """What each case has to lose over its noise, as in the score test for a proportional loss.

    Adding the average variance keeps the steadiest cases from deciding alone.
    """
    variances = {case: pooled_variance(of_case) for case, of_case in scores.items()}
    typical = mean([variance for variance in variances.values() if variance] or [1.0])
    return {case: mean(scores[case]) / (variance + typical) for case, variance in variances.items()}


def dispersion(history: Scores, weights: dict[str, float]) -> float:
    """How many times as variable the history's run totals are as independent cases would make them; at least 1."""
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


def _chance_so_low(history: Scores, trials: Scores) -> float:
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
    return _upper_tail(
        shortfall / sqrt(variance * dispersion(history, weights)), third_moment / variance**1.5
    )


def _upper_tail(z: float, skew: float) -> float:
    """Pearson type III, by Wilson and Hilferty's cube root: rare failures skew a sum too much for the normal curve."""
    if skew > ROUNDING:  # a thin tail is left to the normal curve, which errs on the safe side
        z = 6 / skew * (max(0.0, 1 + skew * z / 2) ** (1 / 3) - 1) + skew / 6
    return NormalDist().cdf(-z)
