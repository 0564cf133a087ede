"""Measures the gate's error rates and cost on simulated agents, and prints Markdown tables. Seeded.

python -m benchmarks.noise [--checks N] [TABLE...]
"""

import argparse
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from random import Random

from benchmarks.noise_agents import Agent, families, passing, profiles
from benchmarks.noise_gate import Check, baseline_of, check
from benchmarks.noise_policies import OTHER_POLICIES, Policy, paired_t_test
from gate.stats.summary import Scores
from gate.support.numbers import mean

LARGE = 150  # cases; a larger suite gets a fifth of the checks


@dataclass(frozen=True)
class Change:
    before: Agent
    after: Agent
    culprit: str | None = None  # a block counts only if it names this case


Scenario = Callable[[Agent, Random], Change]


def unchanged(agent: Agent, _: Random) -> Change:
    return Change(agent, agent)


def all_worse(agent: Agent, _: Random) -> Change:
    return Change(agent, agent.somewhat_worse())


def one_broken(agent: Agent, rng: Random) -> Change:
    culprit = rng.choice(agent.reliable_cases())
    return Change(agent, agent.with_case(culprit, passing(0)), culprit)


def one_falls(was: float, now: float) -> Scenario:
    def scenario(agent: Agent, rng: Random) -> Change:
        culprit = rng.choice(list(agent.cases))
        return Change(
            agent.with_case(culprit, passing(was)), agent.with_case(culprit, passing(now)), culprit
        )

    return scenario


@dataclass(frozen=True)
class Experiment:
    agent: Agent
    checks: int
    history_trials: int = 10

    def _draws(self, scenario: Scenario) -> Iterator[tuple[Change, Scores, Random]]:
        rng = Random(0)
        for _ in range(max(1, self.checks // 5) if len(self.agent.cases) > LARGE else self.checks):
            change = scenario(self.agent, rng)
            yield change, change.before.history(rng, self.history_trials), rng

    def run(self, scenario: Scenario) -> Iterator[tuple[bool, Check]]:
        for change, history, rng in self._draws(scenario):
            result = check(baseline_of(history), change.after, rng)
            yield result.names(change.culprit) if change.culprit else result.blocked, result

    def share_blocked_by(self, policy: Policy, scenario: Scenario) -> float:
        return mean(
            [policy(history, change.after, rng) for change, history, rng in self._draws(scenario)]
        )

    def figures(self) -> list[str]:
        """One row under `COLUMNS`."""
        shares, suite_runs, launches = [], [], 0
        for scenario in (unchanged, one_broken, one_falls(0.8, 0), all_worse):
            blocks = []
            for blocked, result in self.run(scenario):
                blocks.append(blocked)
                launches = max(launches, result.launches)
                if scenario is unchanged:
                    suite_runs.append(result.suite_runs)
            shares.append(mean(blocks))
        shares.append(self.share_blocked_by(paired_t_test, all_worse))
        return [
            f"{shares[0]:.1%}",
            *(f"{share:.0%}" for share in shares[1:]),
            f"{mean(suite_runs):.2f}",
            str(launches),
        ]


COLUMNS = [
    "Unchanged",
    "One broken",
    "80% case broken",
    "All worse",
    "t-test, all worse",
    "Suite runs",
    "Launches",
]


def print_table(title: str, header: list[str], rows: Iterable[list[str]]) -> None:
    print(f"\n{title}\n\n| {' | '.join(header)} |\n{'|---' * len(header)}|")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)


def print_figures(
    title: str, agents: Mapping[str, Agent], checks: int, history_trials: int = 10
) -> None:
    rows = (
        [name, *Experiment(agent, checks, history_trials).figures()]
        for name, agent in agents.items()
    )
    print_table(title, ["Agent", *COLUMNS], rows)


def targets(checks: int) -> None:
    print_figures("Default settings", profiles(), checks)


def errors(checks: int) -> None:
    failing = {name: replace(agent, errors=0.01) for name, agent in profiles().items()}
    print_figures("1% of executions fail", failing, checks)


def policies(checks: int) -> None:
    def cell(policy: Policy, agent: Agent) -> str:
        experiment, scenarios = Experiment(agent, checks), (unchanged, one_broken, all_worse)
        return "/".join(
            f"{100 * experiment.share_blocked_by(policy, scenario):.0f}" for scenario in scenarios
        )

    agents = profiles()
    rows = (
        [name, *(cell(policy, agent) for agent in agents.values())]
        for name, policy in OTHER_POLICIES.items()
    )
    print_table(
        "Other policies: percent blocked, as unchanged/one broken/all worse",
        ["Policy", *agents],
        rows,
    )


def short_history(checks: int) -> None:
    for trials in (4, 2):
        print_figures(f"{trials} trials of history", profiles(), checks, trials)


def shifts(checks: int) -> None:
    def cell(agent: Agent, scenario: Scenario) -> str:
        return f"{mean([blocked for blocked, _ in Experiment(agent, checks).run(scenario)]):.1%}"

    rows = (
        [
            name,
            *(cell(agent.shifting_together(dispersion), unchanged) for dispersion in (1.3, 2)),
            cell(agent, one_falls(0.95, 0.5)),
        ]
        for name, agent in profiles().items()
    )
    header = [
        "Agent",
        "Unchanged, totals 1.3 times as variable",
        "Unchanged, 2 times",
        "One case 0.95 to 0.5",
    ]
    print_table("Runs that shift together, and a case that only degrades", header, rows)


def synthetic(checks: int) -> None:
    print_figures("Synthetic families", families(), checks)


TABLES = {
    table.__name__: table for table in (targets, errors, policies, short_history, shifts, synthetic)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "tables", nargs="*", metavar="TABLE", help=f"any of {', '.join(TABLES)}; all by default"
    )
    parser.add_argument("--checks", type=int, default=1000)
    options = parser.parse_args()
    if unknown := set(options.tables) - set(TABLES):
        parser.error(f"no such table: {', '.join(sorted(unknown))}")
    print(f"{options.checks} checks a cell; a fifth of that for suites of over {LARGE} cases.")
    for name in options.tables or TABLES:
        TABLES[name](options.checks)


if __name__ == "__main__":
    main()
