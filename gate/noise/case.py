"""The sequential test of one case: has it moved, and is another batch of trials worth its price?"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from gate.noise.ranks import Tally, chance_so_low, extended, tally, trial_count
from gate.noise.scores import ROUNDING, Scores, mean, varies

FALSE_ALARMS = 0.005  # per check, shared by all cases
MOST_TRIALS = 32  # five doublings, one for each launch after the first
REPEATS = 4  # identical trials that confirm a change in a deterministic suite; the default budget always covers them

# The p-values that earn a rerun. One failure of a case that passed 7 of 10 has p = 0.36, and may be a total break.
SUSPECT = 0.1
SUSPECT_IF_HALVED = 0.4


@dataclass(frozen=True)
class Reading:
    p_value: float
    confirmed: bool = False
    needed: int = 0  # while in doubt, the trials in all that should settle it
    beyond_history: bool = False  # every trial lies outside the history's range


@dataclass(frozen=True)
class CaseTest:
    level: float  # the p-value that confirms a change
    deterministic: bool

    @classmethod
    def of_suite(cls, history: Scores, first_round: Scores) -> "CaseTest":
        # A case that has only ever had one score cannot raise an alarm, so it takes no share of the error.
        varying = sum(varies([*scores, *first_round.get(case, ())]) for case, scores in history.items())
        return cls(FALSE_ALARMS / max(1, varying), deterministic=not any(map(varies, history.values())))

    def drop(self, history: Sequence[float], trials: Sequence[float]) -> Reading:
        counts = tally(history, trials)
        p_value = chance_so_low(counts)
        beyond_history = max(trials) < min(history) - ROUNDING
        if self.deterministic and not varies(trials):
            repeated = len(trials) >= REPEATS
            return Reading(p_value, repeated, 0 if repeated else REPEATS, beyond_history)
        if p_value <= self.level:
            return Reading(p_value, confirmed=True)
        suspect = p_value <= (SUSPECT_IF_HALVED if mean(trials) < mean(history) / 2 else SUSPECT)
        needed = _trials_to_confirm(counts, self.level) if suspect or beyond_history else 0
        if beyond_history and not needed:
            needed = MOST_TRIALS  # the history is too short to confirm it, yet it cannot be called noise
        return Reading(p_value, False, needed, beyond_history)

    def rise(self, history: Sequence[float], trials: Sequence[float]) -> Reading:
        return self.drop([1 - score for score in history], [1 - score for score in trials])


@lru_cache(maxsize=1 << 16)
def _trials_to_confirm(counts: Tally, level: float) -> int:
    """How many trials confirm the drop if they go on as they began; 0 if even the most allowed would not."""
    if chance_so_low(extended(counts, MOST_TRIALS)) > level:
        return 0
    sizes = range(trial_count(counts) + 1, MOST_TRIALS + 1)
    return next((size for size in sizes if chance_so_low(extended(counts, size)) <= level), 0)
