"""Shares the executions that are left among the open questions."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from gate.stats.suite_test import QUORUM, whole_trials
from gate.stats.summary import Scores, TestResult

MOST_BATCHES = 6  # of a check, the first included; enough to double up to the most trials
STRONG_DOUBT = 0.02  # a p-value


class Allowance(NamedTuple):
    """What may still be run."""

    executions: int = 0
    batches: int = 0


class Allocation:
    """The next batch, filled in order of priority."""

    def __init__(self, trials: Scores, allowance: Allowance) -> None:
        self.wanted: dict[str, int] = {}
        self._trials = trials
        self._spare = allowance.executions if allowance.batches > 0 else 0
        self._is_last = allowance.batches == 1

    def raise_to(self, case: str, total: int) -> None:
        more = min(total - self._planned(case), self._spare)
        if more > 0:
            self.wanted[case] = self.wanted.get(case, 0) + more
            self._spare -= more

    def add_cases(
        self, results: Mapping[str, TestResult], most_trials: int, blocking: Collection[str] = ()
    ) -> None:
        """Bring each case in doubt to its next look, strongest evidence first.

        The last batch has to settle a doubt outright, which is too dear for a weak one, unless it
        would block.
        """
        doubts = sorted((one.p_value or 0.0, case) for case, one in results.items() if one.in_doubt)
        if self._is_last:
            doubts = [(p, case) for p, case in doubts if p <= STRONG_DOUBT or case in blocking]
        for _, case in doubts:
            self.raise_to(case, results[case].next_look)
        for _, case in doubts if self._is_last else ():
            self.raise_to(case, most_trials)

    def add_suite_trial(self, cases: Scores) -> None:
        """Bring these cases up to one more trial of the suite, or enough of them to count."""
        depth = whole_trials(cases) + 1
        # The cases already in this batch may need to double again, and would block if they cannot.
        reserve = 0 if self._is_last else sum(map(self._planned, self.wanted))
        gaps = {case: depth - self._planned(case) for case in sorted(cases)}
        behind = {case: gap for case, gap in gaps.items() if gap > 0}
        if sum(behind.values()) - (self._spare - reserve) >= (1 - QUORUM) * len(cases):
            return
        for case, gap in behind.items():
            if gap <= self._spare - reserve:
                self.raise_to(case, depth)

    def _planned(self, case: str) -> int:
        return len(self._trials.get(case, ())) + self.wanted.get(case, 0)
