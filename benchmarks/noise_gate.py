"""Drives the product's own verdict with a simulated agent, as `casegate check` does with a real one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from random import Random

from benchmarks.noise_agents import Agent
from gate.model.acceptance import Acceptance
from gate.model.case import Case, mark_incomplete
from gate.model.evidence import Evidence
from gate.model.policy import Policy
from gate.model.report import SuiteReport
from gate.model.run import SCHEMA, Result, Role, Run, RunInfo
from gate.stats.summary import Scores
from gate.verdict.judge import judge

SUITE = "simulated"
POLICY = Policy()


@dataclass(frozen=True)
class Check:
    report: SuiteReport
    evidence: Evidence
    suite_runs: float  # retries of infrastructure failures included
    launches: int

    @property
    def blocked(self) -> bool:
        return self.report.verdict != "pass"

    def names(self, case: str) -> bool:
        return any(diff.id == case and diff.blocking for diff in self.report.cases)


def baseline_of(history: Scores) -> Run:
    cases: list[Case] = [
        {"id": name, "complete": True, "score": scores[0], "history": list(scores)}
        for name, scores in sorted(history.items())
    ]
    return Run(
        SCHEMA, Result(cases), casegate=RunInfo(suite=SUITE, trials=max(map(len, history.values())))
    )


def sample(agent: Agent, rng: Random, wanted: Mapping[str, int] | None, role: Role) -> list[Run]:
    """One launch, as a record for each repeat."""
    repeats: list[list[Case]] = [[] for _ in range(max(wanted.values()) if wanted else 1)]
    for name, scores in agent.launch(rng, wanted).items():
        for cases, score in zip(repeats, scores, strict=False):
            case: Case = {"id": name, "complete": True, "score": score}
            cases.append(
                mark_incomplete(case, "Infrastructure") if rng.random() < agent.errors else case
            )
    stamp = RunInfo(role=role, launch=f"{rng.getrandbits(64):x}")
    return [Run(SCHEMA, Result(cases), casegate=stamp) for cases in repeats]


def check(
    baseline: Run,
    agent: Agent,
    rng: Random,
    acceptances: Sequence[Acceptance] = (),
    *,
    on_merge: bool = False,
) -> Check:
    (first,) = sample(agent, rng, None, "trial")
    retries = 0
    for _ in range(POLICY.retry_errors):
        for position, case in enumerate(first.cases):
            if case["score"] is None:
                first.cases[position] = sample(agent, rng, {case["id"]: 1}, "trial")[0].cases[0]
                retries += 1
    evidence, launches = Evidence([first]), 1
    while True:
        report = judge(
            SUITE, baseline, evidence, POLICY, acceptances, may_ask=True, seek_improvements=on_merge
        )
        if not report.wanted:
            executions = retries + sum(len(run.cases) for run in evidence.runs)
            return Check(report, evidence, executions / len(agent.cases), launches)
        evidence.later += sample(agent, rng, report.wanted, "confirmation")
        launches += 1
