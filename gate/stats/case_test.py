"""The sequential test of one case: has it moved, and is another batch of trials worth its price?"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import sqrt

from gate.stats.rank_sum import chance_so_low, extended, tally
from gate.stats.summary import ROUNDING, Scores, is_pass_fail, mean, pooled_variance, varies

FALSE_ALARMS = 0.005  # per check, shared equally by the cases that vary
# Looking again after each batch gives noise more chances. The coarseness of pass/fail p-values more than pays for
# that; graded scores pay with a level this many times lower.
REPEATED_LOOKS = 3
NEARLY_CONFIRMED = 10  # times the level

LAUNCHES = 6  # of a check; enough to double up to the most trials
MOST_TRIALS = 40  # confirms the break of a case that passed 7 of 10, among 4,000 cases that vary
REPEATS = 4  # identical trials that confirm a change in a deterministic suite; the default budget always covers them

# What earns a rerun. The p-value is divided by the number of trials: a real drop keeps gaining evidence.
SUSPECT_P_VALUE = (
    0.4  # one failure of a case that passed 7 of 10 has p = 0.36, and may be a total break
)
SUSPECT_ERRORS = 3


@dataclass(frozen=True)
class Reading:
    p_value: float
    confirmed: bool = False
    in_doubt: bool = False


@dataclass(frozen=True)
class CaseTest:
    level: float  # the p-value that confirms a change
    deterministic: bool

    @classmethod
    def of_suite(cls, history: Scores, first_round: Scores) -> "CaseTest":
        # A case that has only ever had one score cannot raise an alarm, so it takes no share of the error.
        varying = sum(
            varies([*scores, *first_round.get(case, ())]) for case, scores in history.items()
        )
        return cls(
            FALSE_ALARMS / max(1, varying), deterministic=not any(map(varies, history.values()))
        )

    def drop(self, history: Sequence[float], trials: Sequence[float]) -> Reading:
        counts = tally(history, trials)
        p_value = chance_so_low(counts)
        below_history = max(trials) < min(history)
        if self.deterministic and below_history and not varies(trials):
            return Reading(
                p_value, confirmed=len(trials) >= REPEATS, in_doubt=len(trials) < REPEATS
            )
        level = self.level if is_pass_fail([*history, *trials]) else self.level / REPEATED_LOOKS
        if p_value <= level:
            return Reading(p_value, confirmed=True)
        if p_value > SUSPECT_P_VALUE / len(trials) or not _is_large_drop(history, trials):
            return Reading(p_value)
        confirmable = (
            len(trials) < MOST_TRIALS and chance_so_low(extended(counts, MOST_TRIALS)) <= level
        )
        # A drop below the whole history is never called noise, even if that history is too short to confirm it.
        return Reading(p_value, in_doubt=below_history or confirmable)

    def must_settle(
        self, history: Sequence[float], first: Sequence[float], reading: Reading
    ) -> bool:
        """Does this doubt block if the budget ends here?

        Every trial of a large suite casts some doubt on new cases, so a doubt that the first launch did not raise
        has to be close to confirmed.
        """
        if not reading.in_doubt:
            return False
        return (
            reading.p_value <= NEARLY_CONFIRMED * self.level
            or not first
            or self.drop(history, first).in_doubt
        )

    def rise(self, history: Sequence[float], trials: Sequence[float]) -> Reading:
        return self.drop([1 - score for score in history], [1 - score for score in trials])


def _is_large_drop(history: Sequence[float], trials: Sequence[float]) -> bool:
    """Half the score is gone, or several standard errors. Ranks alone would chase every new low of a judge."""
    usual = sorted(history)[1:]  # one past disaster must not hide the next
    error = sqrt(pooled_variance(usual) * (1 / len(trials) + 1 / len(history)))
    return mean(trials) < max(mean(history) / 2, mean(usual) - SUSPECT_ERRORS * error - ROUNDING)
