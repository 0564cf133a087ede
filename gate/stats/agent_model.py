"""What an unchanged agent is likely to score, given its history. For estimates only."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import sqrt
from random import Random
from statistics import NormalDist

from gate.stats.summary import Scores, is_pass_fail, pooled_variance, varies
from gate.support.numbers import EPSILON, mean

Draw = Callable[[], float]

MOST_PRIOR_TRIALS = 2  # other cases never count for more than this many of a case's own trials


@dataclass(frozen=True)
class PassFail:
    mean: float
    evidence: float  # in trials

    @property
    def variance(self) -> float:
        return self.variance_after(0)

    def variance_after(self, loss: float) -> float:
        """Return the variance after losing this share of its score."""
        rate = self.mean * (1 - loss)
        return rate * (1 - rate)

    def chance_below(self, score: float) -> float:
        return 1 - self.mean if score > 0 else 0.0

    def sample(self, rng: Random, drop: float = 0.0) -> Draw:
        """Pick one plausible true behaviour, lowered by `drop`."""
        passes = self.mean * self.evidence
        rate = rng.betavariate(passes, self.evidence - passes) if self.variance else self.mean
        return lambda: float(rng.random() < rate - drop)


@dataclass(frozen=True)
class Graded:
    mean: float
    variance: float
    evidence: float

    def variance_after(self, loss: float) -> float:
        return self.variance

    def chance_below(self, score: float) -> float:
        if not self.variance:
            return float(self.mean < score)
        return NormalDist(self.mean, sqrt(self.variance * (1 + 1 / self.evidence))).cdf(score)

    def sample(self, rng: Random, drop: float = 0.0) -> Draw:
        freedom = max(2, self.evidence - 1)
        deviation = sqrt(self.variance * freedom / rng.gammavariate(freedom / 2, 2))
        level = rng.gauss(self.mean, deviation / sqrt(self.evidence)) - drop
        return lambda: min(1.0, max(0.0, rng.gauss(level, deviation)))


Forecast = PassFail | Graded


def forecasts(history: Scores) -> dict[str, Forecast]:
    """Forecast each case, borrowing from the others: 10 of 10 promise less in a flaky suite."""
    pass_fail = {case: scores for case, scores in history.items() if is_pass_fail(scores)}
    rate, prior = _beta_prior([scores for scores in pass_fail.values() if len(scores) > 1])
    noise = {
        case: pooled_variance(scores)
        for case, scores in history.items()
        if case not in pass_fail and len(scores) > 1
    }
    usual_noise = mean(list(noise.values()) or [0.0])
    expected: dict[str, Forecast] = {}
    for case, scores in history.items():
        if case in pass_fail:
            evidence = len(scores) + prior
            expected[case] = PassFail((sum(scores) + rate * prior) / evidence, evidence)
        else:
            expected[case] = Graded(mean(scores), noise.get(case, usual_noise), len(scores))
    return expected


def _beta_prior(histories: Sequence[Sequence[float]]) -> tuple[float, float]:
    """Fit a beta distribution to the pass rates. Return its mean, and its weight in trials."""
    if not any(map(varies, histories)):
        return 0.0, 0.0
    rate, within = mean([mean(scores) for scores in histories]), pooled_variance(*histories)
    between = max(EPSILON, rate * (1 - rate) - within)
    return rate, min(MOST_PRIOR_TRIALS, within / between)
