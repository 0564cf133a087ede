"""The default branch's job: measure, gate, and propose the next baselines."""

from collections.abc import Callable
from dataclasses import replace

from gate.flows.promote.steps import files_for, next_baseline, require_fit
from gate.flows.result import Result
from gate.measure.conditions import Conditions
from gate.measure.sampling import decide
from gate.measure.session import Plan, Session
from gate.measure.suite_session import SuiteSession
from gate.measure.trials import run_trial
from gate.model.acceptance import Acceptance, dump_acceptance, new_acceptance
from gate.model.baseline import Baseline
from gate.model.report import Report
from gate.repo.project import Project
from gate.support.errors import Refusal
from gate.verdict.acceptances import lowering, open_changes
from gate.verdict.calibration import (
    calibrated,
    is_deterministic,
    lowered_by_promotion,
    missing_trials,
)

DRIFT_REASON = "The default branch itself scores this now, with no change to blame"
_MOST_FIRST_TRIALS = 10
_REBASELINE_ROUNDS = 3  # setting one drop aside can bring another out


def promote_on_merge(
    project: Project,
    conditions: Conditions,
    plan: Plan,
    just_pushed: Callable[[], list[str]],
    rebaseline: bool = False,
) -> Result:
    """Propose every suite's baseline, or none. `rebaseline` accepts what the branch now scores."""
    session = Session(project, conditions, plan, project.config.max_cost_usd)
    for suite in session.chosen():
        session.add_with_own_baseline(suite)
    for one in session.suites:
        must_measure = plan.fresh or session.was_given(one.suite)
        if not must_measure and _already_promoted(session, one, just_pushed):
            one.pass_unmeasured("skipped")
    session.measure_all(seek_improvements=True)
    files: dict[str, str | None] = {}
    if rebaseline:
        drift = [acceptance for one in session.suites for acceptance in _accept_drift(one)]
        files |= {acceptance.path: dump_acceptance(acceptance) for acceptance in drift}
    needs_review = False
    if all(report.verdict == "pass" for report in session.reports()):
        for one in session.suites:
            if one.evidence:
                baseline = _new_baseline(one)
                files |= files_for(one, baseline)
                needs_review |= _warn_of_lowering(one, baseline)
    else:
        files = {}
    report = Report(session.reports(), "promotion", commit=project.tree.commit)
    return Result(report, session.runs(), files, needs_review)


def _new_baseline(one: SuiteSession) -> Baseline:
    promotion = one.promotion()
    require_fit(one, promotion)
    first = None if one.baseline else _first_calibration(one)
    return first or next_baseline(one, promotion)


def _warn_of_lowering(one: SuiteSession, baseline: Baseline) -> bool:
    assert one.report is not None
    changes = open_changes(lowered_by_promotion(one.promotion(), baseline, one.acceptances))
    if changes:
        one.report = replace(one.report, warnings=[*one.report.warnings, lowering(changes)])
    return bool(changes)


def _first_calibration(one: SuiteSession) -> Baseline | None:
    """Measure the noise within one check's budget. Return None if there is no second trial."""
    assert one.evidence is not None and one.report is not None
    most = min(int(one.suite.max_runs), _MOST_FIRST_TRIALS)
    for _ in range(most - 1):
        had = most - max(missing_trials(one.promotion(), most).values(), default=0)
        if had == most or is_deterministic(one.promotion()) or not one.may_start():
            break
        try:
            one.evidence = one.evidence.plus(run_trial(one, "calibration"))
        except Refusal as refusal:  # the results may come from a machine that can run the suite
            one.say(f"cannot measure its noise. {refusal}")
            break
    promotion = one.promotion()
    trials = most - min(missing_trials(promotion, most).values(), default=most)
    if trials < 2:
        return None
    note = f"This is the first baseline, so its noise was measured in {trials} trials."
    one.report = one.report.with_notes(note)
    return calibrated(promotion, trials)


def _already_promoted(
    session: Session, one: SuiteSession, just_pushed: Callable[[], list[str]]
) -> bool:
    """Return True if the baseline was made from this state, so a promotion's push ends here."""
    if one.acceptances or not one.baseline:
        return False
    if one.suite.inputs:
        return _made_from_this_state(one)
    # With no inputs the state is the whole tree, and suites are promoted together.
    if not any(_made_from_this_state(other) for other in session.suites if not other.suite.inputs):
        return False
    pushed = just_pushed()
    return bool(pushed) and all(session.project.is_bookkeeping(path, one.suite) for path in pushed)


def _made_from_this_state(one: SuiteSession) -> bool:
    return one.baseline is not None and one.baseline.info.digest == one.provenance.digest


def _accept_drift(one: SuiteSession) -> list[Acceptance]:
    """Accept whatever blocks and can be accepted, and judge again."""
    made = []
    for _ in range(_REBASELINE_ROUNDS):
        changes = open_changes(one.report) if one.report else []
        if not changes or not one.evidence:
            break
        made.append(new_acceptance(one.suite.name, DRIFT_REASON, changes))
        one.acceptances = sorted([*one.acceptances, made[-1]], key=lambda each: each.path)
        decide(one, one.evidence, seek_improvements=True)
    return made
