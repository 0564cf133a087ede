"""Sharing the executions that are left among the open questions."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from math import ceil

from gate.noise.case import MOST_TRIALS, Reading
from gate.noise.scores import Scores
from gate.noise.suite import QUORUM, whole_trials


@dataclass
class Batch:
    """The next request, filled in order of priority."""

    trials: Scores
    spare: int
    launches: int
    wanted: dict[str, int] = field(default_factory=dict)

    def add_cases(self, readings: Mapping[str, Reading], *, at_once: bool) -> None:
        """Double the trials of each case in doubt, strongest evidence first: most noise is cleared by one more."""
        doubts = sorted((reading.p_value, case) for case, reading in readings.items() if reading.needed)
        for _, case in doubts:
            had, needed = len(self.trials[case]), readings[case].needed
            on_schedule = needed if at_once else ceil(needed / 2 ** max(0, self.launches - 1))
            self._raise_to(case, min(needed, MOST_TRIALS, max(2 * had, on_schedule)))

    def add_suite_trial(self) -> None:
        """Bring every case up to one more trial of the suite, if enough of them can be paid for."""
        depth = whole_trials(self.trials) + 1
        behind = [case for case in sorted(self.trials) if self._planned(case) < depth]
        cost = sum(depth - self._planned(case) for case in behind)
        if cost - self.spare < (1 - QUORUM) * len(self.trials):
            for case in behind:
                self._raise_to(case, depth)

    def _planned(self, case: str) -> int:
        return len(self.trials[case]) + self.wanted.get(case, 0)

    def _raise_to(self, case: str, total: int) -> None:
        more = min(total - self._planned(case), self.spare)
        if more > 0 and self.launches > 0:
            self.wanted[case] = self.wanted.get(case, 0) + more
            self.spare -= more
