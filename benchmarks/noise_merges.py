"""Do the rates hold as history ages? A year of checks and promotions, seeded.

python -m benchmarks.noise_merges [--merges N] [--repositories N]
"""

import argparse
from collections import defaultdict
from dataclasses import dataclass, field, replace
from random import Random

from benchmarks.noise import LARGE, print_table
from benchmarks.noise_agents import Agent, Behaviour, passing, profiles
from benchmarks.noise_gate import POLICY, SUITE, baseline_of, check, sample
from gate.model.acceptance import Acceptance
from gate.model.baseline import Baseline
from gate.support.numbers import mean
from gate.verdict.acceptances import change_for
from gate.verdict.next_baseline import Promotion, differs

# In percent of pull requests. A bad one that passes is counted as missed and then reverted.
CHANGES = {
    "nothing": 73,
    "adds cases": 10,
    "fixes a case": 2,
    "breaks a case": 8,
    "all worse": 5,
    "accepts a break": 2,
}
HISTORY_TRIALS = 10


@dataclass
class Repository:
    agent: Agent
    baseline: Baseline
    rng: Random
    seen: defaultdict[str, list[float]]  # outcomes by measure, pooled over repositories
    merges: int = 0
    kinds_of_case: list[Behaviour] = field(init=False)

    def __post_init__(self) -> None:
        self.kinds_of_case = list(self.agent.cases.values())

    def take_pull_request(self, late: bool) -> None:
        worst = min(self.agent.cases, key=lambda name: self.agent.cases[name].level)
        if not self.agent.reliable_cases():  # all were broken on purpose, so someone fixes one
            self._merge(self.agent.with_case(worst, passing(1)), [])
        (change,) = self.rng.choices(list(CHANGES), list(CHANGES.values()))
        reliable = self.rng.choice(self.agent.reliable_cases())
        if change == "all worse":
            self.seen[change].append(
                check(self.baseline, self.agent.somewhat_worse(), self.rng).blocked
            )
        elif change in ("breaks a case", "accepts a break"):
            self._break(reliable, on_purpose=change == "accepts a break")
        elif change == "fixes a case":
            self._propose(self.agent.with_case(worst, self.agent.cases[reliable]), change, late)
        elif change == "adds cases":
            added = {
                f"added-{self.merges}-{number}": self.rng.choice(self.kinds_of_case)
                for number in range(2)
            }
            self._propose(replace(self.agent, cases={**self.agent.cases, **added}), change, late)
        else:
            self._propose(self.agent, change, late)

    def _break(self, culprit: str, *, on_purpose: bool) -> None:
        agent = self.agent.with_case(culprit, passing(0))
        result = check(self.baseline, agent, self.rng)
        self.seen["one broken"].append(result.names(culprit))
        if on_purpose and result.names(culprit):
            changes = [change_for(diff) for diff in result.report.cases if diff.id == culprit]
            self._merge(
                agent, [Acceptance(SUITE, "on purpose", changes, f"accepted-{self.merges}")]
            )

    def _propose(self, agent: Agent, change: str, late: bool) -> None:
        result = check(self.baseline, agent, self.rng)
        self.seen["blocked late" if late else "blocked early"].append(result.blocked)
        self.seen["suite runs"].append(result.suite_runs)
        if not result.blocked:
            self.seen[f"commit: {change}"].append(self._merge(agent, []))

    def _merge(self, agent: Agent, acceptances: list[Acceptance]) -> bool:
        """Measures the default branch afresh and promotes it. Says whether that made a commit."""
        self.agent, old = agent, self.baseline
        self.merges += 1
        result = check(old, agent, self.rng, acceptances, on_merge=True)
        if not result.blocked:
            promotion = Promotion(SUITE, old, result.evidence, POLICY, acceptances)
            if wanted := promotion.wanted():
                history = sample(agent, self.rng, wanted, "history")
                promotion = replace(promotion, evidence=result.evidence.plus(history))
            if differs(old, new := promotion.baseline()):
                self.baseline = new
        elif acceptances:  # the acceptance waits on the default branch for the next promotion
            return self._merge(agent, acceptances)
        self.seen["commit"].append(self.baseline is not old)
        return self.baseline is not old


COLUMNS = {
    "blocked early": ("Harmless blocked, first half", ".1%"),
    "blocked late": ("Second half", ".1%"),
    "one broken": ("One broken", ".0%"),
    "all worse": ("All worse", ".0%"),
    "suite runs": ("Suite runs", ".2f"),
    "commit": ("Merges that commit", ".0%"),
    "commit: nothing": ("Of those that change nothing", ".1%"),
}


def figures(agent: Agent, merges: int, repositories: int) -> list[str]:
    seen: defaultdict[str, list[float]] = defaultdict(list)
    for seed in range(max(1, repositories // 5) if len(agent.cases) > LARGE else repositories):
        rng = Random(seed)
        repository = Repository(
            replace(agent, errors=0.01), baseline_of(agent.history(rng, HISTORY_TRIALS)), rng, seen
        )
        while repository.merges < merges:
            repository.take_pull_request(late=repository.merges >= merges / 2)
    return [
        format(mean(seen[name]), style) if seen[name] else "-"
        for name, (_, style) in COLUMNS.items()
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--merges", type=int, default=200)
    parser.add_argument("--repositories", type=int, default=10)
    options = parser.parse_args()
    print_table(
        f"{options.merges} merges in each of {options.repositories} repositories, with 1% of "
        "executions failing",
        ["Agent", *(title for title, _ in COLUMNS.values())],
        (
            [name, *figures(agent, options.merges, options.repositories)]
            for name, agent in profiles().items()
        ),
    )


if __name__ == "__main__":
    main()
