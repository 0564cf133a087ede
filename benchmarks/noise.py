"""Measures the gate's error rates and cost on simulated agents, and prints Markdown tables. Seeded.

python -m benchmarks.noise [--repositories N] [--checks N] [TABLE...]
"""

import argparse
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from random import Random
from statistics import median

from benchmarks.noise_agents import Agent, families, fitted, passing, profiles
from benchmarks.noise_gate import Check, baseline_of, check
from benchmarks.noise_life import Repository
from benchmarks.noise_policies import OTHER_POLICIES, Policy
from benchmarks.noise_study import AGES, CHANGED_CHECKS, Seen, Study
from gate.stats.summary import Scores
from gate.support.numbers import mean

LARGE = 150  # cases; a larger suite gets a fifth of the checks, and fewer repositories
HELD_OUT = ("swebench", "hotpotqa")  # no constant was chosen by them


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
    """Single checks, each against a fresh history of whole runs."""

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


def print_table(title: str, header: list[str], rows: Iterable[list[str]]) -> None:
    print(f"\n{title}\n\n| {' | '.join(header)} |\n{'|---' * len(header)}|")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)


def percent(*measures: str) -> Callable[[Seen, int], str]:
    def cell(seen: Seen, age: int) -> str:
        share = 100 * mean([one for measure in measures for one in seen[measure, age]])
        return f"{share:.1f}" if 0 < share < 9.95 else f"{share:.0f}"

    return cell


CHECKS = {
    "Unchanged": percent("unchanged"),
    "One broken": percent("broken"),
    "0.8 to 0": percent("0.8 to 0"),
    "0.95 to 0.5": percent("0.95 to 0.5"),
    "All worse": percent("all worse"),
    "Of those, let through": percent("excused"),
    "Suite runs": lambda seen, age: f"{mean(seen['runs', age]):.2f}",
}
INNOCENTS = {
    "No change": percent("asked"),
    "Swap": percent("after a swap"),
    "Unnamed swap": percent("after an unnamed swap"),
    "Broken case": percent("after a break"),
    "Drift": percent("after a drift"),
    "Half-broken case": percent("after a halving"),
}
MAIN: dict[str, Callable[[Seen, int], str]] = {
    "Half-broken case found": percent("watched"),
    "Lost to a creep": lambda seen, age: f"{100 * median(seen['lost', age]):.0f}",
    "False alarms": percent("false alarm"),
    "Suite runs a merge": lambda seen, age: f"{mean(seen['runs on main', age]):.2f}",
}


def print_studies(agents: Mapping[str, Agent], repositories: int) -> None:
    studies = {}
    for name, agent in agents.items():
        count = max(2, round(repositories * min(1, LARGE / 2 / len(agent.cases))))
        studies[f"{name} ({len(agent.cases)}; {count})"] = Study(agent).run(count)
    for title, columns, ages in (
        ("Checks blocked, after the first update / after 25 merges", CHECKS, AGES),
        ("Innocent and still blocked once main was asked", INNOCENTS, AGES),
        ("Main's watch, after 25 merges", MAIN, AGES[1:]),
    ):
        rows = (
            [name, *(" / ".join(cell(seen, age) for age in ages) for cell in columns.values())]
            for name, seen in studies.items()
        )
        print_table(title, ["Agent (cases; repositories)", *columns], rows)
    launches = max(max(seen["launches", age]) for seen in studies.values() for age in AGES)
    print(f"\nMost launches in a check: {launches}")


def targets(options: argparse.Namespace) -> None:
    tuned = {name: agent for name, agent in fitted().items() if name not in HELD_OUT}
    print_studies(profiles() | tuned, options.repositories)


def held_out(options: argparse.Namespace) -> None:
    print_studies({name: fitted()[name] for name in HELD_OUT}, options.repositories)


def conditions(options: argparse.Namespace) -> None:
    small, judged = profiles()["small-suite"], profiles()["judge-scores"]
    agents = {
        "small-suite, 1% errors": replace(small, errors=0.01),
        "small-suite, shifts of 1.5": small.shifting_together(1.5),
        "judge-scores, shifts of 1.5": judged.shifting_together(1.5),
    }
    print_studies(agents, options.repositories)


def voice(options: argparse.Namespace) -> None:
    before, after, rng = fitted()["voice-qwen"], fitted()["voice-gemma"], Random(0)
    blocked = []
    for _ in range(2 * options.repositories):
        repository = Repository(before, rng)
        Study(before, rng).grow(repository, AGES[-1])
        blocked += [repository.check(after).blocked for _ in range(2 * CHANGED_CHECKS)]
    print(f"\nThe voice agent's swap is blocked in {mean(blocked):.0%} of {len(blocked)} checks.")


def policies(options: argparse.Namespace) -> None:
    def cell(policy: Policy, agent: Agent) -> str:
        experiment, scenarios = (
            Experiment(agent, options.checks),
            (unchanged, one_broken, all_worse),
        )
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


def synthetic(options: argparse.Namespace) -> None:
    def row(agent: Agent) -> Iterator[str]:
        experiment = Experiment(agent, options.checks, history_trials=30)
        harmless = [result for _, result in experiment.run(unchanged)]
        yield f"{mean([result.blocked for result in harmless]):.1%}"
        for scenario in (one_broken, one_falls(0.8, 0), all_worse):
            yield f"{mean([blocked for blocked, _ in experiment.run(scenario)]):.0%}"
        yield f"{mean([result.suite_runs for result in harmless]):.2f}"

    header = ["Agent", "Unchanged", "One broken", "0.8 to 0", "All worse", "Suite runs"]
    rows = ([name, *row(agent)] for name, agent in families().items())
    print_table("Other shapes, with 30 trials of history", header, rows)


TABLES = {
    table.__name__: table for table in (targets, held_out, conditions, voice, synthetic, policies)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "tables", nargs="*", metavar="TABLE", help=f"any of {', '.join(TABLES)}; all by default"
    )
    parser.add_argument("--checks", type=int, default=300, help="for synthetic and policies")
    parser.add_argument("--repositories", type=int, default=20, help="for the other tables")
    options = parser.parse_args()
    if unknown := set(options.tables) - set(TABLES):
        parser.error(f"no such table: {', '.join(sorted(unknown))}")
    for name in options.tables or TABLES:
        TABLES[name](options)


if __name__ == "__main__":
    main()
