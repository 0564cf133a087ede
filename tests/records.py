"""Runs in memory, for testing the pure parts."""

from gate.model.acceptance import Acceptance, Grant
from gate.model.evidence import Evidence
from gate.model.policy import Policy
from gate.model.run import parse_run
from gate.verdict.judge import judge


def document(table, **stamp):
    cases = [
        {"id": name, **(case if isinstance(case, dict) else {"score": case})}
        for name, case in table.items()
    ]
    return {"schema_version": 10, "result": {"cases": cases}, "casegate": stamp}


def run(table, **stamp):
    return parse_run(document(table, **stamp), "test")


def accepting(*grants, reason="on purpose"):
    return [
        Acceptance(
            "suite", reason, [Grant(*g) if isinstance(g, tuple) else g for g in grants], "file"
        )
    ]


def verdict(base, candidate, acceptances=(), **policy):
    evidence = candidate if isinstance(candidate, Evidence) else Evidence([run(candidate)])
    return judge(
        "suite", None if base is None else run(base), evidence, Policy(**policy), acceptances
    )


def only(report):
    (diff,) = (diff for diff in report.cases if diff.id != "other")
    return diff
