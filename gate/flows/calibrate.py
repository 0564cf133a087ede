"""`casegate baseline calibrate`: measures a suite's noise, and makes that its baseline."""

from collections import Counter
from collections.abc import Callable

from gate.flows.result import Result
from gate.measure import trials
from gate.measure.conditions import Conditions
from gate.measure.session import Plan, Session
from gate.measure.suite_session import SuiteSession
from gate.model.baseline import dump_baseline
from gate.model.entry import entry_scores
from gate.model.evidence import Evidence
from gate.model.report import Report, SuiteReport
from gate.model.run import Run
from gate.repo.project import Project
from gate.stats.summary import varies
from gate.support.errors import Refusal
from gate.verdict.calibration import CALIBRATING, calibrated, finished_trials, missing_trials
from gate.verdict.judge import settings_hint
from gate.verdict.next_baseline import Promotion, differs

SPARE_ATTEMPTS = 3  # launches beyond the trials asked for, to make up for errors
APPROVE_MORE = (
    "Approve more for this calibration with --max-cost-usd (in the action, max-cost-usd)."
)


def calibrate(
    project: Project,
    conditions: Conditions,
    plan: Plan,
    count: int,
    max_cost_usd: float | None,
    agree: Callable[[], bool],
) -> Result:
    """State the price, and once `agree` says yes, bring every case up to `count` scores."""
    limit = project.config.max_cost_usd if max_cost_usd is None else max_cost_usd
    session = Session(project, conditions, plan, limit)
    total = 0.0
    for suite in session.chosen():
        one = session.add_with_own_baseline(suite)
        if max_cost_usd is not None:
            one.budget.limit = None
        total += _quote(session, one, count) or 0.0
    session.budget.require(total, APPROVE_MORE)
    if not agree():
        raise Refusal("Nothing was run.")
    files = {}
    for one in session.suites:
        baseline = calibrated(_collect(one, count), count)
        if differs(one.baseline, baseline):
            files[one.suite.baseline] = dump_baseline(baseline, project.log.redactor)
        varying = sum(varies(entry_scores(entry)) for entry in baseline.entries)
        note = f"Calibrated {len(baseline.entries)} cases on {count} trials; {varying} vary."
        one.report = SuiteReport(one.suite.name, has_baseline=bool(one.baseline), notes=[note])
    report = Report(session.reports(), "calibration", commit=project.tree.commit)
    return Result(report, session.runs(), files)


def _quote(session: Session, one: SuiteSession, count: int) -> float | None:
    """Say what the trials that are still missing will cost, and return that."""
    suite, provenance = one.suite, one.provenance
    if uncommitted := ", ".join(provenance.uncommitted[:3]):
        raise Refusal(
            f"Calibration needs a clean commit, and found uncommitted changes ({uncommitted}). "
            "Commit them or ignore them in git."
        )
    if suite.only not in (None, suite.path):
        raise Refusal(
            f"One file is only part of the suite. Calibrate all of it, with -p {suite.name}."
        )
    if provenance.digest and not session.plan.fresh:
        one.evidence = session.earlier(suite, provenance.digest)
    done = 0
    if one.evidence:
        one.remember(one.evidence.runs)
        one.last_trial = len(one.evidence.with_role(*CALIBRATING))
        done = min(count, len(finished_trials(one.evidence)))
    left, each = count - done, one.price()
    price = None if each is None else each * left
    executions = f"{len(one.seen) * left} case executions, " if one.seen else ""
    cost = "an unknown cost" if price is None else f"a cost of about ${price:.2f}"
    one.say(f"{left} trials to run ({done} of {count} are already made), {executions}at {cost}.")
    if left:
        one.budget.require(price, APPROVE_MORE)
    return price


def _collect(one: SuiteSession, count: int) -> Promotion:
    failures = 0
    for _ in range(count + SPARE_ATTEMPTS):
        missing = _missing(one, count)
        if failures > SPARE_ATTEMPTS or (missing is not None and not any(missing.values())):
            break
        if one.conditions.cancellation.requested:
            raise Refusal("Cancelled. Calibrate again to go on from the trials that are done.")
        wanted = None if missing is None or all(missing.values()) else +Counter(missing)
        one.budget.require(one.price(wanted), APPROVE_MORE)
        try:
            runs = _launch(one, wanted)
        except Refusal:
            if one.evidence is None:
                raise
            failures += 1
            continue
        _add(one, runs)
        failures += bool(wanted) or any(run.casegate.problems for run in runs)
    if one.evidence is None or not finished_trials(one.evidence):
        problems = " ".join(one.evidence.lead.casegate.problems if one.evidence else ())
        raise Refusal(
            f"No trial of {one.suite.name} finished. {problems} Fix that and calibrate again."
        )
    return one.promotion()


def _launch(one: SuiteSession, wanted: Counter[str] | None) -> list[Run]:
    if wanted:
        return trials.extra_trials(one, wanted, "history")
    return trials.run_trial(one, "calibration")


def _add(one: SuiteSession, runs: list[Run]) -> None:
    if one.evidence:
        one.evidence = one.evidence.plus(runs)
        return
    one.evidence = Evidence(runs)
    if runs[0].casegate.replay:
        raise Refusal("A replayed conversation cannot be a baseline. Calibrate the suite itself.")
    promotion = one.promotion()
    if promotion.comparison.problems and not runs[0].casegate.problems:
        raise Refusal(
            f"{promotion.comparison.problems[0]} Stopped after one trial; `casegate run` shows "
            f"each case.{settings_hint(promotion.report)}"
        )


def _missing(one: SuiteSession, count: int) -> dict[str, int] | None:
    """Return the trials that each case lacks; None until a finished trial has listed the cases."""
    if one.evidence is None or not finished_trials(one.evidence):
        return None
    return missing_trials(one.promotion(), count)
