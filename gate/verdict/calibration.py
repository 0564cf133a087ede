"""Works out a calibrated baseline: every case with all its scores as history."""

from gate.model.acceptance import removed_ids
from gate.model.baseline import Baseline
from gate.model.case import SKIPPED, Case, measured_scores
from gate.model.entry import to_entry
from gate.model.evidence import Evidence, measured_by_case
from gate.model.run import WHOLE_ROLES, Run
from gate.support.errors import Refusal
from gate.verdict.acceptances import renames
from gate.verdict.comparison import run_problems
from gate.verdict.diff import lost
from gate.verdict.judge import settings_hint
from gate.verdict.next_baseline import Promotion

CALIBRATING = (*WHOLE_ROLES, "history")  # confirmations follow low scores, and would bias a history


def calibrated(promotion: Promotion, trials: int) -> Baseline:
    measured = measured_by_case(promotion.scored.with_role(*CALIBRATING))
    entries = []
    for name, case in planned_cases(promotion).items():
        if len(measured.get(name, ())) < 2:
            raise Refusal(too_few_scores(promotion, case))
        entries.append(to_entry(measured[name][:trials], calibrated=True))
    lead = max(finished_trials(promotion.scored), key=lambda run: len(measured_scores(run.cases)))
    return promotion.record(lead, entries, trials)


def too_few_scores(promotion: Promotion, case: Case) -> str:
    cause = f"{case.get('error')}: {case.get('error_message') or 'no message'}"
    return (
        f"{case['id']} was measured fewer than two times ({cause}). "
        f"Fix that and calibrate again.{settings_hint(promotion.report)}"
    )


def missing_trials(promotion: Promotion, trials: int) -> dict[str, int]:
    """Return how many more scores each case needs."""
    measured = measured_by_case(promotion.scored.with_role(*CALIBRATING))
    return {name: max(0, trials - len(measured.get(name, ()))) for name in planned_cases(promotion)}


def finished_trials(evidence: Evidence) -> list[Run]:
    return [run for run in evidence.with_role(*WHOLE_ROLES) if not run_problems([run])]


def planned_cases(promotion: Promotion) -> dict[str, Case]:
    """Return the cases that the suite has, each as last reported."""
    trials, old = finished_trials(promotion.scored), promotion.old
    cases: dict[str, Case] = {}
    # When every trial ended on an error, the old baseline's cases may be lost and not removed.
    if old and all(run.casegate.crashed for run in trials):
        gone = {*removed_ids(promotion.acceptances), *renames(promotion.acceptances).values()}
        cases = {name: lost(name) for name in old.by_id() if name not in gone}
    cases |= {case["id"]: case for run in trials for case in run.cases}
    # A case that is skipped in every trial is not part of the suite.
    tried = {case["id"] for run in trials for case in run.cases if case.get("error") != SKIPPED}
    left_out = {name for name, case in cases.items() if case.get("error") == SKIPPED} - tried
    left_out |= promotion.set_aside.keys()
    return {name: case for name, case in cases.items() if name not in left_out}
