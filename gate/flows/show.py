"""`casegate baseline show`: what a suite's gate can see, and what a check will cost."""

from typing import Any

from gate.flows.standing import required_baseline
from gate.model.baseline import Baseline
from gate.model.config import Suite
from gate.model.policy import selects
from gate.model.prices import cost_of
from gate.repo.project import Project
from gate.stats.power import outlook
from gate.stats.suite_test import suite_mean


def describe_baseline(project: Project, suite: Suite) -> dict[str, Any]:
    return describe(suite, required_baseline(project, suite))


def describe(suite: Suite, baseline: Baseline) -> dict[str, Any]:
    entries = [
        one
        for one in baseline.entries
        if not suite.quarantine_reason(one["id"], one.get("tags") or ())
    ]
    history = {entry["id"]: entry.get("history") or [entry["score"] or 0.0] for entry in entries}
    trials = max(map(len, history.values()), default=1)
    cost = cost_of(baseline.entries, suite.prices, baseline.candidate.model)
    facts: dict[str, Any] = {
        "name": suite.name,
        "commit": baseline.candidate.recipe_git_commit_sha,
        "cases": len(history),
        "mean": suite_mean(history),
        "trials": trials,
        "calibrated": trials > 1,
        "calibrated_on": baseline.info.calibrated_on,
        "flaky": [],
        "blind": [],
        "false_block_rate": None,
        "smallest_case_drop": suite.tolerance,
        "smallest_suite_drop": None,
        "expected_suite_runs": 1.0,
        "expected_cost_usd": cost,
    }
    if trials == 1:
        return facts
    must_pass = [
        entry["id"]
        for entry in entries
        if any(
            selects(pattern, entry["id"], entry.get("tags") or ()) for pattern in suite.must_pass
        )
    ]
    seen = outlook(
        history,
        tolerance=suite.tolerance,
        max_runs=suite.max_runs,
        min_score=suite.min_score,
        must_pass=must_pass,
        dispersion=baseline.info.dispersion,
    )
    return facts | {
        "flaky": [{"id": name, "history": history[name]} for name in seen.flaky],
        "blind": seen.blind,
        "false_block_rate": seen.false_block_rate,
        "smallest_case_drop": seen.smallest_case_drop,
        "smallest_suite_drop": seen.smallest_suite_drop,
        "expected_suite_runs": seen.suite_runs,
        "expected_cost_usd": None if cost is None else cost * seen.suite_runs,
    }
