"""Runs suites and stores their records, with no verdict."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

from gate.measure import trials
from gate.measure.launcher import RAISE_THE_LIMIT
from gate.measure.process import cancelled
from gate.measure.session import Inquiry
from gate.measure.suite_state import Task
from gate.model.case import Case, total_cost
from gate.model.config import Suite
from gate.model.run import WHOLE_ROLES, Run
from gate.repo.run_store import RECORD
from gate.report import phrases
from gate.support.errors import Refusal
from gate.support.log import say
from gate.verdict.judge import faults


def parse_shard(text: str | None) -> tuple[int, int] | None:
    if not text:
        return None
    index, _, total = text.partition("/")
    if not (index.isdecimal() and total.isdecimal() and 1 <= int(index) <= int(total)):
        raise Refusal(f"{text} is not a shard. Write I/N, with I from 1 to N, such as 2/8.")
    return int(index), int(total)


def open_for_running(
    inquiry: Inquiry, suite: Suite, runner: str | None, retry_errors: int | None
) -> Task:
    suite = replace(suite, runner=runner or suite.runner)
    if retry_errors is not None:
        suite = replace(suite, retry_errors=retry_errors)
    try:
        baseline = inquiry.project.baseline(suite)
    except Refusal:  # it only predicts the cost here, and running is how a broken one gets replaced
        baseline = None
    return inquiry.add(suite, baseline, [])


def require_budget(inquiry: Inquiry, count: int) -> None:
    """For every suite before any is run."""
    prices = [(price := task.bench.price()) and price * count for task in inquiry.tasks]
    for task, price in zip(inquiry.tasks, prices, strict=True):
        task.bench.wallet.require(price, RAISE_THE_LIMIT)
    inquiry.wallet.require(sum(filter(None, prices)), RAISE_THE_LIMIT)


def run_trials(
    inquiry: Inquiry, task: Task, count: int, shard: tuple[int, int] | None
) -> list[Run]:
    bench = task.bench
    if shard and not bench.selects:
        raise Refusal(
            f"The {bench.runner_name} runner cannot choose cases, so it cannot be sharded. Leave out --shard."
        )
    runs: list[Run] = []
    for index in range(1, count + 1):
        if index > 1 and (cancelled.is_set() or not bench.may_start()):
            break
        made = (index == 1 and not shard and _resumed(inquiry, task)) or trials.run_trial(
            bench, trial=index, shard=shard
        )
        if count > 1 and len(made) == 1:
            made[0].trial = {"index": index, "count": count}
            trials.save(bench, made)
        runs += made
    return runs


def _resumed(inquiry: Inquiry, task: Task) -> list[Run] | None:
    evidence = inquiry.reusable(task)
    latest = evidence.with_role(*WHOLE_ROLES)[-1] if evidence else None
    if not latest or not latest.casegate.interrupted:
        return None
    say(f"{task.suite.name}: resuming run {latest.id}")
    return trials.resume(task.bench, inquiry.project.store.with_repeats(latest))


def summarise(inquiry: Inquiry, task: Task, runs: list[Run]) -> dict[str, Any]:
    by_id: defaultdict[str, list[Case]] = defaultdict(list)
    for run in runs:
        for case in run.cases:
            by_id[case["id"]].append(case)
    cases = sorted(
        (_case(name, tries) for name, tries in by_id.items()),
        key=lambda case: case["pass_rate"] or 0,
    )
    means = [sum(case["scores"]) / len(case["scores"]) for case in cases if case["scores"]]
    incomplete = sum(case["incomplete"] > 0 for case in cases)
    passed = sum(case["pass_rate"] == 1 and not case["incomplete"] for case in cases)
    return {
        "name": task.suite.name,
        "runs": [
            {"id": run.id, "path": str(inquiry.project.store.path / str(run.id) / RECORD)}
            for run in runs
        ],
        "mean": sum(means) / len(means) if means else None,
        "cost_usd": total_cost(case for run in runs for case in run.cases),
        "passed": passed,
        "failed": len(cases) - passed - incomplete,
        "incomplete": incomplete,
        "problems": faults(runs),
        "flaky": [
            case["id"] for case in cases if len(runs) > 1 and 0 < (case["pass_rate"] or 0) < 1
        ],
        "cases": cases,
    }


def _case(name: str, tries: list[Case]) -> dict[str, Any]:
    scores = [score for case in tries if (score := case["score"]) is not None]
    rate = scores.count(1) / len(scores) if scores else None
    parts = []
    if len(tries) == 1 and scores:
        parts.append(phrases.number(scores[0]))
    elif scores:
        mean = phrases.number(sum(scores) / len(scores))
        parts.append(f"passed {scores.count(1)} of {len(scores)} ({rate:.0%}), mean {mean}")
    if broken := next((case for case in tries if case["score"] is None), None):
        parts.append(f"incomplete: {broken.get('error')} {broken.get('error_message') or ''}")
    summary = "; ".join(parts)
    return {
        "id": name,
        "scores": scores,
        "pass_rate": rate,
        "incomplete": len(tries) - len(scores),
        "summary": summary,
    }
