"""Drives the product's own verdict and sampling loop with a simulated agent."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from random import Random

from benchmarks.noise_agents import Agent
from gate.model.acceptance import Acceptance
from gate.model.baseline import Baseline, BaselineInfo
from gate.model.case import Case, mark_incomplete
from gate.model.entry import BaselineEntry
from gate.model.evidence import Evidence
from gate.model.policy import Policy
from gate.model.report import SuiteReport
from gate.model.run import Candidate, Role, Run, new_run
from gate.stats.summary import Scores
from gate.verdict.comparison import Comparison
from gate.verdict.confirmation import confirm
from gate.verdict.judge import report_on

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
        return any(diff.id == case for diff in self.report.blocking)


def baseline_of(history: Scores) -> Baseline:
    entries: list[BaselineEntry] = [
        {"id": name, "complete": True, "score": scores[0], "history": list(scores)}
        for name, scores in sorted(history.items())
    ]
    return Baseline(entries, BaselineInfo(suite=SUITE, trials=max(map(len, history.values()))))


def sample(agent: Agent, rng: Random, wanted: Mapping[str, int] | None, role: Role) -> list[Run]:
    """Simulate one launch, and return a record for each repeat."""
    repeats: list[list[Case]] = [[] for _ in range(max(wanted.values()) if wanted else 1)]
    for name, scores in agent.launch(rng, wanted).items():
        for cases, score in zip(repeats, scores, strict=False):
            case: Case = {"id": name, "complete": True, "score": score}
            failed = rng.random() < agent.errors
            cases.append(mark_incomplete(case, "Infrastructure") if failed else case)
    launch = f"{rng.getrandbits(64):x}"
    runs = [new_run(cases, role=role, launch=launch) for cases in repeats]
    return [replace(run, candidate=Candidate(model=agent.model)) for run in runs]


def first_trial(agent: Agent, rng: Random) -> tuple[Run, int]:
    """Run the suite once, retrying what fails. Return the run and its executions."""
    (first,) = sample(agent, rng, None, "trial")
    executions = len(first.cases)
    for _ in range(POLICY.retry_errors):
        for position, case in enumerate(first.cases):
            if case["score"] is None:
                first.cases[position] = sample(agent, rng, {case["id"]: 1}, "trial")[0].cases[0]
                executions += 1
    return first, executions


def check(
    baseline: Baseline,
    agent: Agent,
    rng: Random,
    acceptances: Sequence[Acceptance] = (),
) -> Check:
    first, paid = first_trial(agent, rng)
    comparison = Comparison(baseline, Evidence([first]), POLICY, acceptances)
    comparison = confirm(
        comparison, lambda wanted, most: sample(agent, rng, wanted, "confirmation")
    )
    evidence = comparison.evidence
    executions = paid + sum(len(run.cases) for run in evidence.runs[1:])
    launches = len(evidence.judged_batches)
    return Check(report_on(SUITE, comparison), evidence, executions / len(agent.cases), launches)
