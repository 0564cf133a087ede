"""Runs and baselines in memory, for testing the pure parts."""

from gate.model.acceptance import Acceptance, CaseChange
from gate.model.baseline import Baseline, parse_baseline
from gate.model.evidence import Evidence
from gate.model.policy import Policy
from gate.model.run import parse_run
from gate.stats.engine import More
from gate.verdict.comparison import Comparison
from gate.verdict.judge import judge


def document(table, **info):
    cases = [
        {"id": name, **(case if isinstance(case, dict) else {"score": case})}
        for name, case in table.items()
    ]
    return {"schema_version": 10, "result": {"cases": cases}, "casegate": info}


def run(table, **info):
    return parse_run(document(table, **info), "test")


def baseline(table, **info):
    if None in table.values():  # as in a comparison of two runs; no baseline's file can hold that
        return Baseline(run(table).cases)
    return parse_baseline(document(table, **info), "test")


def accepting(*changes, reason="on purpose"):
    """One acceptance. A tuple stands for the change of one case."""
    changes = [CaseChange(*one) if isinstance(one, tuple) else one for one in changes]
    return [Acceptance("suite", reason, changes, "file")]


def verdict(base, candidate, acceptances=(), **policy):
    evidence = candidate if isinstance(candidate, Evidence) else Evidence([run(candidate)])
    before = None if base is None else baseline(base)
    return judge("suite", before, evidence, Policy(**policy), acceptances)


def wanted_by(*arguments):
    """The trials that a check would run next."""
    noise = Comparison(*arguments).noise
    decision = noise.engine.decide(noise.batches, noise.allowance)
    return decision.wanted if isinstance(decision, More) else {}


def only(report):
    (diff,) = (diff for diff in report.cases if diff.id != "other")
    return diff
