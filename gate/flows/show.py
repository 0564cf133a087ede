"""What a suite's gate can see, and what a check will cost."""

from typing import Any

from gate.model.baseline import level
from gate.model.case import total_cost
from gate.model.config import Suite
from gate.repo.project import Project
from gate.stats.power import outlook
from gate.support.errors import Refusal
from gate.verdict.judge import matches


def describe_baseline(project: Project, suite: Suite) -> dict[str, Any]:
    baseline = project.baseline(suite)
    if baseline is None:
        raise Refusal(
            f"There is no baseline at {suite.baseline}. Make one with `casegate baseline calibrate`."
        )
    history = {case["id"]: case.get("history") or [case["score"] or 0.0] for case in baseline.cases}
    calibrated = any(len(scores) > 1 for scores in history.values())
    must_pass = [
        name for name in history if any(matches(name, pattern) for pattern in suite.must_pass)
    ]
    seen = None
    if calibrated:
        seen = outlook(
            history,
            tolerance=suite.tolerance,
            max_runs=suite.max_runs,
            min_score=suite.min_score,
            must_pass=must_pass,
        )
    runs, cost = seen.suite_runs if seen else 1.0, total_cost(baseline.cases)
    return {
        "name": suite.name,
        "commit": baseline.candidate.recipe_git_commit_sha,
        "cases": len(history),
        "mean": sum(level(case) or 0 for case in baseline.cases) / len(history),
        "trials": max(map(len, history.values())),
        "calibrated": calibrated,
        "flaky": [{"id": name, "history": history[name]} for name in (seen.flaky if seen else ())],
        "blind": seen.blind if seen else [],
        "false_block_rate": seen.false_block_rate if seen else None,
        "smallest_case_drop": seen.smallest_case_drop if seen else suite.tolerance,
        "smallest_suite_drop": seen.smallest_suite_drop if seen else None,
        "expected_suite_runs": runs,
        "expected_cost_usd": None if cost is None else cost * runs,
    }
