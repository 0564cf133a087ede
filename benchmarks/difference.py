"""Simulates the difference's interval, `compare` on repeated runs, and the limit on tokens.

python -m benchmarks.difference [coverage] [checks] [compares] [tokens]
"""

import sys
from collections.abc import Iterable
from functools import cache
from random import Random
from statistics import NormalDist, fmean

from benchmarks.noise_agents import Agent, Behaviour, families, passing, profiles
from benchmarks.noise_gate import baseline_of, check
from gate.flows.compare import compare_trials
from gate.model.case import Case
from gate.model.policy import Policy
from gate.model.report import SuiteReport
from gate.model.run import Run, new_run
from gate.stats.interval import of_trials

TRIALS = (1, 2, 3, 5, 10)
ROUNDS = 200
_LUCKS = [NormalDist().inv_cdf((step + 0.5) / 2000) for step in range(2000)]


@cache
def _true_score(case: Behaviour) -> float:
    return case.level if case.kind == "pass-rate" else fmean(map(case.score, _LUCKS))


def true_difference(base: Agent, candidate: Agent) -> float:
    was, now = (fmean(map(_true_score, side.cases.values())) for side in (base, candidate))
    return now - was


def broken(agent: Agent) -> Agent:
    return agent.with_case(agent.reliable_cases()[0], passing(0))


def candidates(agent: Agent) -> list[Agent]:
    return [agent, agent.somewhat_worse(), broken(agent)]


def covered(base: Agent, candidate: Agent, trials: int, rounds: int, rng: Random) -> float:
    """Return the share of intervals that hold the true difference."""
    truth, hits = true_difference(base, candidate), 0
    for _ in range(rounds):
        was, now = (list(side.history(rng, trials).values()) for side in (base, candidate))
        _, low, high = of_trials(was, now, trials)
        hits += low <= truth <= high
    return hits / rounds


def covered_in_checks(base: Agent, candidate: Agent, rounds: int, rng: Random) -> float:
    """Like `covered`, with histories of 5 to 50 trials and the reruns that a check makes."""
    truth, hits = true_difference(base, candidate), 0
    for _ in range(rounds):
        longest = rng.choice((5, 10, 50))
        history = {
            name: scores if rng.random() < 0.8 else scores[-rng.randint(2, longest) :]
            for name, scores in base.history(rng, longest).items()
        }
        _, low, high = check(baseline_of(history), candidate, rng).report.difference
        hits += low <= truth <= high
    return hits / rounds


def compared(base: Agent, candidate: Agent, trials: int, rng: Random) -> SuiteReport:
    def runs(agent: Agent) -> list[Run]:
        launches = (agent.launch(rng) for _ in range(trials))
        return [
            new_run([{"id": name, "score": scores[0]} for name, scores in launch.items()])
            for launch in launches
        ]

    return compare_trials("simulated", runs(base), runs(candidate), Policy())


def blocked_on_tokens(cases: int, factor: float, trials: int, rng: Random) -> bool:
    """Judge cases whose tokens vary by about 30% from trial to trial, under a limit of 10%."""
    sizes = [rng.lognormvariate(7, 0.5) for _ in range(cases)]

    def case(number: int, factor: float) -> Case:
        tokens = round(sizes[number] * factor * rng.lognormvariate(0, 0.3))
        return {"id": str(number), "score": 1.0, "usage": {"agent": {"input_tokens": tokens}}}

    base = [new_run([case(number, 1) for number in range(cases)]) for _ in range(trials)]
    candidate = [new_run([case(number, factor) for number in range(cases)])]
    return bool(compare_trials("", base, candidate, Policy(max_token_increase=0.1)).findings)


def _row(name: str, cells: Iterable[str]) -> None:
    print(f"| {name} | {' | '.join(cells)} |", flush=True)


def _spread(shares: list[float]) -> str:
    return f"{fmean(shares):.1%} ({min(shares):.0%})"


def _groups() -> dict[str, list[Agent]]:
    five = list(profiles().values())
    return {
        "The five profiles": five,
        "Nine other shapes": list(families().values()),
        "The profiles, with run totals twice as variable": [a.shifting_together(2) for a in five],
    }


def coverage(rng: Random) -> None:
    _row("Coverage: mean (least)", map(str, TRIALS))
    for name, agents in _groups().items():
        pairs = [(agent, other) for agent in agents for other in candidates(agent)]
        _row(name, (_spread([covered(*pair, n, ROUNDS, rng) for pair in pairs]) for n in TRIALS))


def checks(rng: Random) -> None:
    for name, agents in _groups().items():
        pairs = [(agent, other) for agent in agents for other in candidates(agent)]
        _row(name, [_spread([covered_in_checks(*pair, ROUNDS // 4, rng) for pair in pairs])])


def compares(rng: Random) -> None:
    _row("Profile: same agent blocked / break regressed / break named", map(str, TRIALS))
    for name, agent in profiles().items():
        cells, case = [], agent.reliable_cases()[0]
        for trials in TRIALS:
            same = [compared(agent, agent, trials, rng) for _ in range(ROUNDS // 2)]
            reports = [compared(agent, broken(agent), trials, rng) for _ in range(ROUNDS // 4)]
            diffs = [diff for report in reports for diff in report.cases if diff.id == case]
            shares = (
                [report.verdict != "pass" for report in same],
                [diff.blocking for diff in diffs],
                [diff.blocking or bool(diff.why) for diff in diffs],
            )
            cells.append(" / ".join(f"{fmean(share):.0%}" for share in shares))
        _row(name, cells)


def tokens(rng: Random) -> None:
    factors = (1, 1.5, 2, 5)
    _row("Blocked at this many times the tokens", map(str, factors))
    for cases in (5, 20, 100):
        for trials in (1, 10):
            rates = (
                fmean(blocked_on_tokens(cases, factor, trials, rng) for _ in range(ROUNDS))
                for factor in factors
            )
            _row(f"{cases} cases, baseline of {trials}", (f"{rate:.1%}" for rate in rates))


if __name__ == "__main__":
    for part in (coverage, checks, compares, tokens):
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            part(Random(part.__name__))
            print()
