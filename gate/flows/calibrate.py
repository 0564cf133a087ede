"""`casegate baseline calibrate`: measures a suite's noise, and makes that its baseline."""

from collections import Counter
from collections.abc import Callable

from gate.flows.promotion import files_for, unmerged_acceptances
from gate.flows.result import Result
from gate.flows.standing import current_baseline
from gate.flows.update.job import record_stored_runs
from gate.measure import trials
from gate.measure.conditions import Conditions
from gate.measure.session import Plan, Session
from gate.measure.suite_session import SuiteSession
from gate.model.entry import entry_scores
from gate.model.evidence import Evidence, measured_by_case, scored_run
from gate.model.report import Report, SuiteReport
from gate.model.run import Fresh, Run
from gate.repo.project import Project
from gate.stats.summary import varies
from gate.support.errors import Refusal
from gate.verdict.acceptances import lowering, open_changes
from gate.verdict.calibration import (
    CALIBRATING,
    calibrated,
    finished_trials,
    lowered,
    missing_trials,
    require_scores,
)
from gate.verdict.judge import settings_hint
from gate.verdict.next_baseline import Promotion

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
    for suite in session.chosen():
        one = session.add_with_own_baseline(suite)
        if max_cost_usd is not None:
            one.budget.limit = None
    with session.in_turn():
        total = sum(_quote(session, one, count) or 0.0 for one in session.suites)
        session.budget.require(total, APPROVE_MORE)
        if not agree():
            raise Refusal("Nothing was run.")
        baselines = {
            one: calibrated(_collect(one, count, plan.fresh), count) for one in session.suites
        }
    unmerged = set() if project.tracked_only else unmerged_acceptances(project)
    files: dict[str, str | None] = {}
    needs_review = False
    for one, baseline in baselines.items():
        files |= files_for(project, one.suite, one.baseline, baseline, unmerged)
        varying = sum(varies(entry_scores(entry)) for entry in baseline.entries)
        notes = [f"Calibrated {len(baseline.entries)} cases on {count} trials; {varying} vary."]
        warnings = []
        held_to = current_baseline(project, one.suite)
        judged = held_to and lowered(
            held_to, baseline, one.suite, project.unspent(one.suite, held_to)
        )
        if judged and (changes := open_changes(judged)):
            needs_review, warnings = True, [lowering(changes)]
        one.report = SuiteReport(
            one.suite.name, has_baseline=bool(one.baseline), warnings=warnings, notes=notes
        )
    report = Report(session.reports(), "calibration", commit=project.tree.commit)
    records = record_stored_runs(project, conditions, plan.choice)
    return Result(report, session.runs(), files, needs_review, records)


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
    one.evidence = session.reusable(one)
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


def _collect(one: SuiteSession, count: int, fresh: Fresh | None) -> Promotion:
    """Run trials until every case has `count` scores, or it is plain that one will get none."""
    failures = 0
    for _ in range(count + 2 * SPARE_ATTEMPTS):
        missing = _missing(one, count)
        if failures > SPARE_ATTEMPTS or (missing is not None and not any(missing.values())):
            break
        if one.conditions.cancellation.requested:
            raise Refusal("Cancelled. Calibrate again to go on from the trials that are done.")
        wanted = _next_selection(missing, count)
        one.budget.require(one.price(wanted), APPROVE_MORE)
        try:
            runs = _launch(one, wanted, None if one.evidence else fresh)
        except Refusal:
            if one.evidence is None:
                raise
            failures += 1
            continue
        _add(one, runs)
        failures += _is_setback([scored_run(run, one.suite) for run in runs], wanted)
    if one.evidence is None or not finished_trials(one.evidence):
        problems = " ".join(one.evidence.lead.casegate.problems if one.evidence else ())
        raise Refusal(
            f"No trial of {one.suite.name} finished. {problems} Fix that and calibrate again."
        )
    promotion = one.promotion()
    require_scores(promotion)
    return promotion


def _next_selection(missing: dict[str, int] | None, count: int) -> Counter[str] | None:
    """Return the cases to run next; None for all. One with no score yet goes first, and alone."""
    if missing is None:
        return None
    if unscored := [name for name, lacking in missing.items() if lacking == count]:
        return Counter(unscored)
    return None if all(missing.values()) else +Counter(missing)


def _is_setback(runs: list[Run], wanted: Counter[str] | None) -> bool:
    if wanted:
        return not wanted.keys() <= measured_by_case(runs).keys()
    return any(run.casegate.problems for run in runs)


def _launch(one: SuiteSession, wanted: Counter[str] | None, fresh: Fresh | None) -> list[Run]:
    if wanted:
        return trials.extra_trials(one, wanted, "history")
    return trials.run_trial(one, "calibration", fresh=fresh)


def _add(one: SuiteSession, runs: list[Run]) -> None:
    is_first = one.evidence is None
    one.evidence = one.evidence.plus(runs) if one.evidence else Evidence(runs)
    if runs and runs[0].casegate.role == "calibration":
        one.refuse_in_an_outage(runs)
    if not is_first:
        return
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
