"""Plays many quarters in memory, through the product's check and update, to show their spread.

python -m benchmarks.quarters [COUNT]
"""

import sys
from collections import Counter
from statistics import median

from benchmarks.noise_agents import Agent, passing
from benchmarks.noise_gate import SUITE, Check
from benchmarks.noise_life import Repository
from benchmarks.quarter_plan import DELIBERATE, DRIFT_AT, PULLS_A_WEEK, REGRESSIONS, Plan
from gate.model.acceptance import Acceptance
from gate.verdict import known
from gate.verdict.acceptances import change_for_known

MOST_RUNS = 115


class Quarter(Plan):
    def __init__(self, seed: int) -> None:
        super().__init__(seed)
        self.main = Repository(self.agent(self.rates), self.chance)
        self.tally: Counter[str] = Counter()
        self.suite_runs = self.main.executions / len(self.rates)

    def agent(self, rates: dict[str, float]) -> Agent:
        return Agent({name: passing(0 if name == self.drifted else p) for name, p in rates.items()})

    def play(self) -> None:
        for number, kind in enumerate(self.kinds, 1):
            before = self.main.executions
            if number == DRIFT_AT:
                self.drifted = self.reliable_case()
                self.main.agent = self.agent(self.rates)
            if number % PULLS_A_WEEK == 0 and self.main.regressions:
                self.accept_what_is_known(f"week-{number}")
            if kind != "docs":
                self.propose(kind, self.changed(kind, number))
            self.suite_runs += (self.main.executions - before) / len(self.rates)

    def accept_what_is_known(self, name: str) -> None:
        assert self.main.history is not None
        changes = [change_for_known(one) for one in known.listed(self.main.history)]
        acceptances = [Acceptance(SUITE, "Known", changes, name)]
        checked = self.paid(self.main.check(self.main.agent, acceptances))
        self.main.merge(self.main.agent, checked, acceptances)

    def propose(self, kind: str, rates: dict[str, float]) -> None:
        agent = self.agent(rates)
        if kind in DELIBERATE:
            checked = self.paid(self.main.insist_on(agent))
            self.tally["missed"] += not checked.report.accepted
        elif kind in REGRESSIONS:
            if self.paid(self.main.propose(agent)[1]).blocked:
                return
            self.tally["missed"] += 1
        elif self.paid(self.main.propose(agent)[1]).blocked:
            self.tally["left blocked"] += 1
            return
        self.rates = rates

    def paid(self, checked: Check) -> Check:
        self.suite_runs += sum(len(run.cases) for run in checked.evidence.runs) / len(self.rates)
        return checked


if __name__ == "__main__":
    quarters = [Quarter(seed) for seed in range(int(sys.argv[1]) if sys.argv[1:] else 40)]
    for quarter in quarters:
        quarter.play()
    runs = sorted(round(quarter.suite_runs) for quarter in quarters)
    print(f"Suite runs: median {median(runs):g}, from {runs[0]} to {runs[-1]}")
    print(f"Within {MOST_RUNS}: {sum(count <= MOST_RUNS for count in runs)} of {len(runs)}")
    for what in ("missed", "left blocked"):
        counts = [quarter.tally[what] for quarter in quarters]
        print(f"{what}: {sum(counts)}, in {sum(map(bool, counts))} quarters")
