"""Whether scores are as good as an accepted score, allowing for noise."""

from collections.abc import Sequence
from math import comb, sqrt

from gate.stats.suite_test import balanced, little_to_lose, suite_mean
from gate.stats.summary import Scores, is_pass_fail, pooled_variance
from gate.support.numbers import EPSILON, mean

# How far below an accepted score still counts as that score: about one wrong block in a hundred.
ACCEPTED_ERRORS = 2.5
ACCEPTED_P_VALUE = 0.01
MOST_TRIALS_OF_ACCEPTED = 20
PLAUSIBLE_DEVIATIONS = 3


def case_within(history: Sequence[float], trials: Sequence[float], accepted: float) -> bool:
    """Return True if the trials are no worse than a case that scores `accepted`."""
    variance, size = pooled_variance(history, trials), len(trials)
    if variance and is_pass_fail([*history, *trials]):
        # Its noise depends on its pass rate, so the history's noise will not do.
        chance = sum(
            comb(size, passes) * accepted**passes * (1 - accepted) ** (size - passes)
            for passes in range(round(sum(trials)) + 1)
        )
        return chance > ACCEPTED_P_VALUE
    return _reaches(mean(trials), variance / size, accepted)


def suite_within(history: Scores, trials: Scores, accepted: float) -> bool:
    """Return True if the suite's mean is no worse than `accepted`."""
    even = balanced(trials, little_to_lose(history))
    variance = sum(
        pooled_variance(history[case], scores) / len(scores) for case, scores in even.items()
    )
    return bool(even) and _reaches(suite_mean(even), variance / len(even) ** 2, accepted)


def _reaches(observed: float, variance: float, accepted: float) -> bool:
    # The accepted score was itself measured, about as precisely: hence twice the variance.
    return observed >= accepted - ACCEPTED_ERRORS * sqrt(2 * variance) - EPSILON


def trials_to_rule_out_a_break(history: Sequence[float], accepted: float) -> int:
    """Return how many zeros tell a broken case from one that scores `accepted`; 0 if too many."""
    for count in range(1, MOST_TRIALS_OF_ACCEPTED + 1):
        if not case_within(history, [0.0] * count, accepted):
            return count
    return 0


def plausible_draws(scores: dict[str, float], history: Scores) -> set[str]:
    """Return the cases whose one score could be a draw from their history."""
    fitting = {
        case
        for case, score in scores.items()
        if case_within(history[case], [max(history[case])], score)
    }
    # One pass fits almost any history, so the scores must also fit together.
    fall = variance = 0.0
    for case in sorted(fitting):
        centre = mean(history[case])
        fall += scores[case] - centre
        variance += mean([(score - centre) ** 2 for score in history[case]])
    return fitting if fall <= PLAUSIBLE_DEVIATIONS * sqrt(variance) + EPSILON else set()
