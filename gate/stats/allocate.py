"""Sharing the executions that are left among the open questions."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from gate.stats.case_test import MOST_TRIALS, REPEATS, Reading
from gate.stats.suite_test import QUORUM, whole_trials
from gate.stats.summary import Scores


@dataclass
class Batch:
    """The next request, filled in order of priority."""

    trials: Scores
    spare: int
    launches: int
    wanted: dict[str, int] = field(default_factory=dict)

    def add_cases(self, readings: Mapping[str, Reading], *, deterministic: bool) -> None:
        """Double the trials of each case in doubt, strongest evidence first: most noise is cleared by one more."""
        for _, case in sorted(
            (reading.p_value, case) for case, reading in readings.items() if reading.in_doubt
        ):
            had = len(self.trials[case])
            if deterministic and had < REPEATS:
                self._raise_to(case, REPEATS)
            else:
                self._raise_to(
                    case, MOST_TRIALS if self.launches == 1 else min(MOST_TRIALS, 2 * had)
                )

    def add_suite_trial(self) -> None:
        """Bring every case up to one more trial of the suite, or enough of them to count as one."""
        depth = whole_trials(self.trials) + 1
        # The cases already in this batch may need to double again, and would block if they could not.
        reserve = sum(map(self._planned, self.wanted)) if self.launches > 1 else 0
        behind = {
            case: gap for case in sorted(self.trials) if (gap := depth - self._planned(case)) > 0
        }
        if sum(behind.values()) - (self.spare - reserve) >= (1 - QUORUM) * len(self.trials):
            return
        for case, gap in behind.items():
            if gap <= self.spare - reserve:
                self._raise_to(case, depth)

    def _planned(self, case: str) -> int:
        return len(self.trials[case]) + self.wanted.get(case, 0)

    def _raise_to(self, case: str, total: int) -> None:
        more = min(total - self._planned(case), self.spare)
        if more > 0 and self.launches > 0:
            self.wanted[case] = self.wanted.get(case, 0) + more
            self.spare -= more
