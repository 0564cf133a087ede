"""The sequential test of one case: has it moved, and are more trials worth their price?"""

from collections.abc import Sequence
from math import sqrt
from typing import NamedTuple

from gate.stats.rank_sum import extended, rank_p_value, tally
from gate.stats.summary import TestResult, is_pass_fail, pooled_variance, varies
from gate.support.numbers import EPSILON, mean

FALSE_ALARMS = 0.005  # per check, shared equally by the scores and verdicts that vary
# Looking again after each batch gives noise more chances. The coarseness of pass/fail p-values
# more than pays for that; graded scores pay with a threshold this many times lower.
REPEATED_LOOKS = 3
NEARLY_CONFIRMED = 10  # times the threshold

MOST_TRIALS = 40  # confirms the break of a case that passed 7 of 10, among 4,000 cases that vary
REPEATS = 4  # identical trials that confirm a change in a deterministic suite

# What earns a rerun. The p-value is divided by the number of trials, since a real drop keeps
# gaining evidence. One failure of a case that passed 7 of 10 has p = 0.36, and may be a break.
SUSPECT_P_VALUE = 0.4
SUSPECT_ERRORS = 3


class CaseTest(NamedTuple):
    threshold: float  # the p-value that confirms a change
    deterministic: bool

    @classmethod
    def shared_by(cls, varying: int, deterministic: bool) -> "CaseTest":
        """Return the test for a suite in which that many scores and verdicts vary."""
        return cls(FALSE_ALARMS / max(1, varying), deterministic)

    def drop(self, history: Sequence[float], trials: Sequence[float]) -> TestResult:
        counts = tally(history, trials)
        p_value = rank_p_value(counts)
        below_history = max(trials) < min(history)
        if self.deterministic and below_history and not varies(trials):
            repeated = len(trials) >= REPEATS
            return TestResult(p_value, confirmed=repeated, in_doubt=not repeated)
        threshold = self.threshold
        if not is_pass_fail([*history, *trials]):
            threshold /= REPEATED_LOOKS
        if p_value <= threshold:
            return TestResult(p_value, confirmed=True)
        if p_value > SUSPECT_P_VALUE / len(trials) or not _is_large_drop(history, trials):
            return TestResult(p_value)
        if below_history:  # never called noise, even if the history is too short to confirm it
            return TestResult(p_value, in_doubt=True)
        if len(trials) >= MOST_TRIALS:
            return TestResult(p_value)
        confirmable = rank_p_value(extended(counts, MOST_TRIALS)) <= threshold
        return TestResult(p_value, in_doubt=confirmable)

    def rise(self, history: Sequence[float], trials: Sequence[float]) -> TestResult:
        return self.drop([1 - score for score in history], [1 - score for score in trials])

    def must_settle(
        self, history: Sequence[float], first: Sequence[float], result: TestResult
    ) -> bool:
        """Return True if this doubt blocks when the budget ends here.

        Every trial of a large suite casts some doubt on new cases, so a doubt that the first
        launch did not raise has to be close to confirmed.
        """
        if not result.in_doubt:
            return False
        if (result.p_value or 0.0) <= NEARLY_CONFIRMED * self.threshold:
            return True
        return not first or self.drop(history, first).in_doubt


def _is_large_drop(history: Sequence[float], trials: Sequence[float]) -> bool:
    """Return True if half the score is gone, or several standard errors.

    Ranks alone would chase every new low of a judge.
    """
    usual = sorted(history)[1:]  # one past disaster must not hide the next
    error = sqrt(pooled_variance(usual) * (1 / len(trials) + 1 / len(history)))
    return mean(trials) < max(mean(history) / 2, mean(usual) - SUSPECT_ERRORS * error - EPSILON)
