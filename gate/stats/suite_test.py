"""The sequential test of the whole suite, which shuffles each case's scores among themselves."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache
from itertools import pairwise
from math import sqrt
from statistics import median
from typing import NamedTuple

from gate.stats.summary import (
    Scores,
    TestResult,
    is_pass_fail,
    normal_cdf,
    pooled_variance,
    varies,
)
from gate.support.numbers import EPSILON, mean

# After 1, 2, 3... trials of the suite: the p-value that confirms a drop, and the one that may buy
# another trial.
CONFIRM = (0.0004, 0.001, 0.0015, 0.002, 0.002, 0.002)
CONTINUE = (0.27, 0.12, 0.05, 0.02, 0.008, 0.0)
USUAL_TRIALS = 3  # the default budget nearly always allows these
UNSETTLED = 0.012  # blocks if the budget ends before that

# The loss that a check is meant to catch, as a share of a pass rate and of a graded score. A trial
# is bought only if such a loss could look as mild as what was seen, or if the p-value is small.
PASS_RATE_LOSS, GRADED_LOSS = 0.2, 0.05
MILD_DEVIATIONS = 1.6
ALWAYS_CONTINUE = 0.04
# In a suite so noisy that after many trials that loss would still look like what was seen, this
# many times the p-value confirms it.
WEAK_DEVIATIONS, WEAK_LENIENCY = 1.0, 4

# A case that scores under this share of the suite's mean has little to lose, and sits out the
# suite's reruns. Choosing by a shorter history would favour the cases that were lucky in it.
LITTLE_TO_LOSE = 0.85
LONG_HISTORY = 13

# This share of the cases makes a trial of the suite, which leaves room for errors.
QUORUM = 0.75
# The degrees of freedom given to "cases are independent", against the runs' own evidence.
INDEPENDENCE_PRIOR = 9
REAL_STEP = 20  # times the median squared step between runs: about three standard deviations


class Shortfall(NamedTuple):
    """How far the weighted trials fall below what shuffling would give them."""

    p_value: float | None  # None unless two cases are lower: one is left to its own test
    seen: float
    if_lost: float  # what is expected after the loss that a check is meant to catch
    deviation_if_lost: float

    def fits(self, share: float, deviations: float) -> bool:
        """Return True if that share of the loss could look as mild as this."""
        return self.seen >= share * self.if_lost - deviations * self.deviation_if_lost


class _Moments(NamedTuple):
    size: int
    centre: float
    squares: float  # the sum of squared deviations from the centre
    cubes: float
    pass_fail: bool

    @property
    def variance(self) -> float:
        return self.squares / max(1, self.size - 1)


def whole_trials(trials: Scores) -> int:
    """Return how many trials the suite as a whole has had."""
    counts = sorted(map(len, trials.values()), reverse=True)
    return counts[int(QUORUM * len(counts))] if counts else 0


def balanced(trials: Scores, sitting_out: Collection[str] = ()) -> Scores:
    """Return each case's first trials, as many as its like have had, so reruns bias nothing."""
    depth = whole_trials({case: own for case, own in trials.items() if case not in sitting_out})
    if_out = whole_trials({case: own for case, own in trials.items() if case in sitting_out})
    return {case: own[: if_out if case in sitting_out else depth] for case, own in trials.items()}


def little_to_lose(history: Scores) -> set[str]:
    """Return the cases that a further trial of the suite can do without."""
    limit = LITTLE_TO_LOSE * suite_mean(history)
    return {case for case, own in history.items() if len(own) >= LONG_HISTORY and mean(own) < limit}


def suite_mean(scores: Scores) -> float:
    return mean([mean(of_case) for of_case in scores.values()]) if scores else 0.0


def suite_result(
    history: Scores, trials: Scores, tolerance: float, dispersion: float, depth: int
) -> TestResult:
    """Test balanced trials, `depth` of the suite, for a drop that is spread over cases."""
    found = shortfall(history, trials, dispersion)
    p_value = found.p_value
    if p_value is None or not exceeds(history, trials, tolerance):
        return TestResult(p_value)
    look, ease = min(depth, len(CONFIRM)) - 1, leniency(history)
    is_weak = depth > USUAL_TRIALS and found.fits(1, WEAK_DEVIATIONS)
    if p_value <= max(ease, WEAK_LENIENCY if is_weak else 1) * CONFIRM[look]:
        return TestResult(p_value, confirmed=True)
    promising = found.fits(1, MILD_DEVIATIONS) or p_value <= ease**0.25 * ALWAYS_CONTINUE
    limit = min(CONTINUE[0], ease**0.25 * CONTINUE[look])
    return TestResult(p_value, in_doubt=promising and p_value <= limit)


def meant_loss(pass_fail: bool) -> float:
    return PASS_RATE_LOSS if pass_fail else GRADED_LOSS


def leniency(history: Scores) -> float:
    """Return how many times the usual p-value confirms a drop from this history.

    A short history can give no strong evidence, and asking main soon undoes a block that it caused.
    """
    return max(1.0, LONG_HISTORY / max(4, median(map(len, history.values())))) ** 2


def exceeds(history: Scores, trials: Scores, tolerance: float) -> bool:
    """Return True if the plain mean fell by more than the tolerance."""
    drops = [mean(history[case]) - mean(scores) for case, scores in trials.items()]
    return mean(drops) > tolerance + EPSILON


def shortfall(history: Scores, trials: Scores, dispersion: float) -> Shortfall:
    """Weigh the trials against the history."""
    pooled = {case: _moments((*history[case], *own)) for case, own in trials.items()}
    # Weights from the pooled scores are the same under every shuffle, which keeps the test valid.
    weights = _weights(pooled)
    total = variance = third_moment = total_if_lost = variance_if_lost = 0.0
    for case, (size, centre, squares, cubes, pass_fail) in pooled.items():
        weight, drawn = weights[case], len(trials[case])
        total += weight * (drawn * centre - sum(trials[case]))
        # The exact moments of a sum drawn without replacement.
        share = drawn * (size - drawn) / (size * (size - 1))
        variance += share * weight**2 * squares
        third_moment -= share * (size - 2 * drawn) / max(1, size - 2) * weight**3 * cubes
        loss = centre * meant_loss(pass_fail)
        if pass_fail:
            squares = size * (centre - loss) * (1 - centre + loss)
        total_if_lost += share * (size - 1) * weight * loss
        variance_if_lost += share * weight**2 * squares
    p_value = None
    if sum(mean(own) < pooled[case].centre - EPSILON for case, own in trials.items()) > 1:
        p_value = _upper_tail(total / sqrt(variance * dispersion), third_moment / variance**1.5)
    return Shortfall(p_value, total, total_if_lost, sqrt(variance_if_lost * dispersion))


@lru_cache(maxsize=1 << 14)
def _moments(scores: tuple[float, ...]) -> _Moments:
    centre = mean(scores)
    deviations = [score - centre for score in scores] if varies(scores) else []
    squares, cubes = sum([d * d for d in deviations]), sum([d * d * d for d in deviations])
    return _Moments(len(scores), centre, squares, cubes, is_pass_fail(scores))


def case_weights(scores: Scores) -> dict[str, float]:
    """Weigh each case by its mean over its noise, as in the score test for a proportional loss.

    Adding half the average variance keeps the steadiest cases from deciding alone.
    """
    return _weights({case: _moments(tuple(own)) for case, own in scores.items()})


def _weights(moments: Mapping[str, _Moments]) -> dict[str, float]:
    typical = mean([one.variance for one in moments.values() if one.squares] or [1.0]) / 2
    return {case: one.centre / (one.variance + typical) for case, one in moments.items()}


def _upper_tail(z: float, skew: float) -> float:
    """Return the tail of a Pearson type III curve, by Wilson and Hilferty's cube root.

    Rare failures skew a sum too much for the normal curve.
    """
    if skew > EPSILON:  # a thin tail is left to the normal curve, which errs on the safe side
        z = 6 / skew * (max(0.0, 1 + skew * z / 2) ** (1 / 3) - 1) + skew / 6
    return normal_cdf(-z)


def history_dispersion(history: Scores) -> float:
    """Return how many times as variable run totals are as independence predicts; at least 1.

    Histories of the commonest length are taken to come from the same runs, in order.
    """
    if not any(map(varies, history.values())):
        return 1.0
    runs = Counter(map(len, history.values())).most_common(1)[0][0]
    aligned = [
        [weight * score for score in history[case]]
        for case, weight in case_weights(history).items()
        if len(history[case]) == runs
    ]
    if not any(map(varies, aligned)):
        return 1.0
    totals = [sum(run) for run in zip(*aligned, strict=True)]
    return _shrunk(pooled_variance(totals) / sum(map(pooled_variance, aligned)), runs - 1)


def run_dispersion(runs: Sequence[Mapping[str, float]]) -> float:
    """Return the dispersion of whole runs, oldest first, among which the agent may have changed.

    Each run is compared with the one before. The usual step is taken off, which leaves out a slow
    fall, and a step far beyond the others is a real change.
    """
    scores: dict[str, list[float]] = {}
    for run in runs:
        for case, score in run.items():
            scores.setdefault(case, []).append(score)
    weights = case_weights(scores)
    steps, if_independent = [], []
    for before, after in pairwise(runs):
        moves = [weights[case] * (after[case] - before[case]) for case in before if case in after]
        steps.append(sum(moves))
        if_independent.append(sum([move * move for move in moves]))
    if len(steps) < 2:
        return 1.0
    usual = median(steps)
    squares = [(step - usual) ** 2 for step in steps]
    limit = REAL_STEP * max(median(squares), median(if_independent) / 2)
    kept = [index for index, square in enumerate(squares) if square <= limit]
    expected = sum(if_independent[index] for index in kept)
    if expected < EPSILON:
        return 1.0
    return _shrunk(sum(squares[index] for index in kept) / expected, len(kept))


def _shrunk(ratio: float, freedom: int) -> float:
    return max(1.0, (freedom * ratio + INDEPENDENCE_PRIOR) / (freedom + INDEPENDENCE_PRIOR))
