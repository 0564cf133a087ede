"""The sequential test of one case: has it moved, and are more trials worth their price?"""

from collections.abc import Sequence
from functools import lru_cache
from math import ceil, exp, lgamma, log, sqrt
from typing import NamedTuple

from gate.stats.rank_sum import extended, rank_p_value, tally
from gate.stats.summary import TestResult, is_pass_fail, pooled_variance, varies
from gate.support.numbers import EPSILON, mean

# The p-value that confirms a drop is this level, shared by the scores and verdicts that vary and
# a few that have yet to. Far fewer checks are blocked wrongly: pass/fail p-values are coarse, and
# only a large drop gets the trials to reach it.
LEVEL = 0.015
UNSEEN = 15
GRADED_DISCOUNT = 4  # graded p-values are not coarse, so their threshold is this much lower
NEARLY_CONFIRMED = 5  # times the threshold

MOST_TRIALS = 40  # unless the suite is so large that a confirmation needs more
MOST_TRIALS_OF_A_RISE = 20  # in a last batch
REPEATS = 4  # identical trials that confirm a change in a deterministic suite

# What earns a rerun. The p-value is divided by the number of trials, since a real drop keeps
# gaining evidence. One failure of a case that passed 3 of 4 has p = 0.4, and may be a break.
SUSPECT_P_VALUE = 0.4
SUSPECT_ERRORS = 3
# A case that still passes at times is rerun while "half as good" explains it this much better.
HALVED_ODDS = 2
RELIABLE = 0.9  # the halving of a less reliable case costs too much to chase in every check


class CaseTest(NamedTuple):
    threshold: float  # the p-value that confirms a change
    deterministic: bool

    @classmethod
    def shared_by(cls, varying: int, deterministic: bool) -> "CaseTest":
        """Return the test for a suite in which that many scores and verdicts vary."""
        return cls(LEVEL / (varying + UNSEEN), deterministic)

    @property
    def most_trials(self) -> int:
        """Return enough trials to confirm the break of a case that passed 3 of 4."""
        # After n failures, its p-value is just under 24 / n³.
        return max(MOST_TRIALS, ceil(pow(24 / self.threshold, 1 / 3)))

    def drop(self, history: Sequence[float], trials: Sequence[float]) -> TestResult:
        return _drop(self, tuple(sorted(history)), tuple(sorted(trials)), True)

    def rise(self, history: Sequence[float], trials: Sequence[float]) -> TestResult:
        """Test the mirror image, but pay only to confirm a large rise.

        One good trial earns no rerun unless it is the best ever. Later merges show the others.
        """
        result = _drop(self, _mirrored(history), _mirrored(trials), False)
        if len(trials) < REPEATS and min(trials) <= max(history):
            return result._replace(in_doubt=False)
        return result

    def must_settle(
        self, history: Sequence[float], first: Sequence[float], trials: Sequence[float]
    ) -> bool:
        """Return True if the trials leave a doubt that blocks when the budget ends here.

        Every trial of a large suite casts some doubt on new cases, so a doubt has to be close to
        confirmed unless it is about a large drop that the first launch showed.
        """
        result = self.drop(history, trials)
        if not result.in_doubt:
            return False
        if (result.p_value or 0.0) <= NEARLY_CONFIRMED * self.threshold:
            return True
        is_large = self.deterministic or _is_large_drop(history, trials)
        return is_large and (not first or self.drop(history, first).in_doubt)


def _mirrored(scores: Sequence[float]) -> tuple[float, ...]:
    return tuple(sorted([1 - score for score in scores]))


@lru_cache(maxsize=1 << 16)
def _drop(
    test: CaseTest, history: tuple[float, ...], trials: tuple[float, ...], is_drop: bool
) -> TestResult:
    counts, size, most = tally(history, trials), len(trials), test.most_trials
    p_value = rank_p_value(counts)
    below_history = max(trials) < min(history)
    if test.deterministic and below_history and not varies(trials):
        return TestResult(p_value, size >= REPEATS, size < REPEATS, REPEATS)
    pass_fail = is_pass_fail(history + trials)
    threshold = test.threshold if pass_fail else test.threshold / GRADED_DISCOUNT
    if p_value <= threshold:
        return TestResult(p_value, confirmed=True)

    doubt = TestResult(p_value, in_doubt=True, next_look=min(most, 2 * size))
    if is_drop and pass_fail and size < most and _may_be_halved(test, history, trials):
        return doubt._replace(next_look=max(REPEATS, doubt.next_look))
    if p_value > SUSPECT_P_VALUE / size + EPSILON or not _is_large_drop(history, trials):
        return TestResult(p_value)
    if below_history:  # never let go, even if the history is too short to confirm it
        return doubt
    if size < most and rank_p_value(extended(counts, most)) <= threshold:
        return doubt
    return TestResult(p_value)


def _may_be_halved(test: CaseTest, history: Sequence[float], trials: Sequence[float]) -> bool:
    """Return True if the case seems to pass half as often, and more trials could confirm that."""
    if mean(history) < RELIABLE:
        return False
    passed, failed = sum(history) + 0.5, len(history) - sum(history) + 0.5  # Jeffreys' prior
    half = passed / (passed + failed) / 2
    # One failure is judged with a pass beside it: else it is a matter of a possible break.
    passes = max(1, round(sum(trials)))
    failures = len(trials) - round(sum(trials))
    if_halved = passes * log(half) + failures * log(1 - half)
    if_unchanged = _log_beta(passed + passes, failed + failures) - _log_beta(passed, failed)
    if exp(if_halved - if_unchanged) < HALVED_ODDS:
        return False
    left = test.most_trials - len(trials)
    to_pass = int(half * left)
    finished = [*trials, *[1.0] * to_pass, *[0.0] * (left - to_pass)]
    return rank_p_value(tally(history, finished)) <= test.threshold


def _log_beta(first: float, second: float) -> float:
    return lgamma(first) + lgamma(second) - lgamma(first + second)


def _is_large_drop(history: Sequence[float], trials: Sequence[float]) -> bool:
    """Return True if half the score is gone, or several standard errors of a graded one.

    Ranks alone would chase every new low of a judge.
    """
    if mean(trials) < mean(history) / 2:
        return True
    if is_pass_fail([*history, *trials]):
        return False
    usual = sorted(history)[1:]  # one past disaster must not hide the next
    error = sqrt(pooled_variance(usual) * (1 / len(trials) + 1 / len(history)))
    return mean(trials) < mean(usual) - SUSPECT_ERRORS * error - EPSILON
