"""Measures a suite's noise, and makes that its baseline."""

from collections import Counter
from collections.abc import Callable

from gate.flows.promote import Proposal, open_suite
from gate.measure import trials
from gate.measure.process import cancelled
from gate.measure.session import Inquiry
from gate.measure.suite_state import Options, Task
from gate.model.evidence import Evidence, as_scored, scores_by_case
from gate.model.report import Report
from gate.model.run import Run, dump_record
from gate.repo.project import Project
from gate.support.errors import Refusal
from gate.support.log import say
from gate.verdict.next_baseline import CALIBRATING, Promotion, differs, planned_cases, sound_trials

SPARE_ATTEMPTS = 3  # launches beyond the trials asked for, to make up for errors
APPROVE_MORE = (
    "Approve more for this calibration with --max-cost-usd (in the action, max-cost-usd)."
)


def calibrate(
    project: Project,
    options: Options,
    count: int,
    max_cost_usd: float | None,
    agree: Callable[[], bool],
) -> Proposal:
    inquiry = Inquiry(
        project, options, project.config.max_cost_usd if max_cost_usd is None else max_cost_usd
    )
    prices = []
    for suite in inquiry.suites():
        task = open_suite(inquiry, suite)
        if max_cost_usd is not None:
            task.bench.wallet.limit = None
        prices.append(_quote(inquiry, task, count))
    inquiry.wallet.require(sum(filter(None, prices)) or 0, APPROVE_MORE)
    if not agree():
        raise Refusal("Nothing was run.")
    files = {}
    for task in inquiry.tasks:
        evidence = _collect(task, count)
        promotion = Promotion(
            task.suite.name, task.bench.baseline, evidence, task.suite, task.acceptances
        )
        baseline = promotion.calibrated(count)
        if differs(task.bench.baseline, baseline):
            files[task.suite.baseline] = dump_record(baseline)
        task.pass_unmeasured("measured")
        if task.report:
            varying = sum(len(set(case["history"])) > 1 for case in baseline.cases)
            task.report.notes.append(
                f"Calibrated {len(baseline.cases)} cases on {count} trials; {varying} vary."
            )
            task.report.executions, task.report.spent_usd = (
                task.bench.executions,
                task.bench.wallet.spent,
            )
    report = Report(kind="calibration", suites=inquiry.reports(), commit=project.tree.commit)
    return Proposal(report.conclude(), inquiry, files)


def _quote(inquiry: Inquiry, task: Task, count: int) -> float | None:
    bench = task.bench
    if bench.uncommitted:
        raise Refusal(
            f"Calibration needs a clean commit, and found uncommitted changes ({', '.join(bench.uncommitted[:3])}). "
            "Commit them or ignore them in git."
        )
    if task.suite.only not in (None, task.suite.path):
        raise Refusal(
            f"One file is only part of the suite. Calibrate all of it, with -p {task.suite.name}."
        )
    if bench.identity and not inquiry.options.fresh:
        task.evidence = inquiry.earlier(task.suite, bench.identity.digest)
    if task.evidence:
        bench.remember(task.evidence.runs)
        bench.last_trial = len(task.evidence.with_role(*CALIBRATING))
    done = min(count, len(sound_trials(task.evidence))) if task.evidence else 0
    each = bench.price()
    price = None if each is None else each * (count - done)
    say(
        f"{task.suite.name}: {count - done} trials to run ({done} of {count} are already made), "
        + (f"{len(bench.seen) * (count - done)} case executions, " if bench.seen else "")
        + ("at an unknown cost." if price is None else f"at a cost of about ${price:.2f}.")
    )
    if done < count:
        bench.wallet.require(price, APPROVE_MORE)
    return price


def _collect(task: Task, count: int) -> Evidence:
    bench, failures = task.bench, 0
    for _ in range(count + SPARE_ATTEMPTS):
        missing = _missing(task, count)
        if failures > SPARE_ATTEMPTS or (missing is not None and not any(missing.values())):
            break
        if cancelled.is_set():
            raise Refusal("Cancelled. Calibrate again to go on from the trials that are done.")
        wanted = None if missing is None or all(missing.values()) else +Counter(missing)
        bench.wallet.require(bench.price(wanted), APPROVE_MORE)
        try:
            runs = (
                trials.sample(bench, wanted, "history")
                if wanted
                else trials.run_trial(bench, "calibration")
            )
        except Refusal:
            if task.evidence is None:
                raise
            failures += 1
            continue
        _add(task, runs)
        failures += bool(wanted) or any(run.casegate.problems for run in runs)
    if task.evidence is None or not sound_trials(task.evidence):
        problems = task.evidence.first[0].casegate.problems if task.evidence else []
        raise Refusal(
            f"No trial of {task.suite.name} finished. {' '.join(problems)} Fix that and calibrate again."
        )
    return task.evidence


def _add(task: Task, runs: list[Run]) -> None:
    if task.evidence:
        task.evidence.later += runs
        return
    task.evidence = Evidence(runs)
    report = Promotion(task.suite.name, None, task.evidence, task.suite).report
    if runs[0].casegate.replay:
        raise Refusal("A replayed conversation cannot be a baseline. Calibrate the suite itself.")
    if not runs[0].casegate.problems and (
        faults := [block for block in report.blocks if block.kind == "problem"]
    ):
        raise Refusal(
            f"{faults[0].message} Stopped after one trial; `casegate run` shows each case."
        )


def _missing(task: Task, count: int) -> dict[str, int] | None:
    """The trials that each case lacks; None until a finished trial has shown which cases there are."""
    if task.evidence is None or not (sound := sound_trials(task.evidence)):
        return None
    scores = scores_by_case(
        as_scored(task.evidence, task.suite.scored_errors).with_role(*CALIBRATING)
    )
    planned = planned_cases(sound, task.bench.baseline, task.acceptances)
    return {name: max(0, count - len(scores.get(name, ()))) for name in planned}
