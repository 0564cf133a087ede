"""Works out a calibrated baseline: every case with all its scores as history."""

from collections.abc import Sequence
from dataclasses import replace

from gate.model.acceptance import Acceptance, removed_ids
from gate.model.baseline import Baseline, as_trials
from gate.model.case import SKIPPED, Case, measured_scores
from gate.model.entry import BaselineEntry, same_trials, to_entry, trials_of
from gate.model.evidence import Evidence, measured_by_case
from gate.model.policy import Policy
from gate.model.report import SuiteReport
from gate.model.run import WHOLE_ROLES, Run
from gate.model.verdicts import outcomes
from gate.stats.accepted import plausible_draws
from gate.stats.case_test import MOST_TRIALS
from gate.stats.summary import varies
from gate.support.errors import Refusal
from gate.verdict.acceptances import renames
from gate.verdict.comparison import run_problems
from gate.verdict.diff import lost
from gate.verdict.judge import judge, settings_hint
from gate.verdict.next_baseline import Promotion

Entries = dict[str, BaselineEntry]
CALIBRATING = (*WHOLE_ROLES, "history")  # confirmations follow low scores, and would bias a history


def calibrated(promotion: Promotion, trials: int) -> Baseline:
    measured = measured_by_case(promotion.scored.with_role(*CALIBRATING))
    names = (name for name in planned_cases(promotion) if name in measured)
    entries = [to_entry(measured[name][:trials], calibrated=True) for name in names]
    lead = max(finished_trials(promotion.scored), key=lambda run: len(measured_scores(run.cases)))
    baseline = promotion.record(lead, entries, trials)
    date = (lead.started_at or "")[:10] or None
    return replace(baseline, info=replace(baseline.info, calibrated_on=date))


def require_scores(promotion: Promotion) -> None:
    """Refuse if a case has too few scores to show its noise."""
    measured = measured_by_case(promotion.scored.with_role(*CALIBRATING))
    cases = planned_cases(promotion).values()
    case = min(cases, key=lambda case: len(measured.get(case["id"], ())), default=None)
    if case and len(measured.get(case["id"], ())) < 2:
        cause = f"{case.get('error')}: {case.get('error_message') or 'no message'}"
        raise Refusal(
            f"{case['id']} was measured fewer than two times ({cause}). Fix that and calibrate "
            f"again; the other trials are kept.{settings_hint(promotion.report)}"
        )


def is_deterministic(promotion: Promotion) -> bool:
    """Return True if every case has had several trials, all with the same results and answer."""
    measured = measured_by_case(promotion.scored.with_role(*CALIBRATING)).values()
    if any(trial.get("output") != own[0].get("output") for own in measured for trial in own):
        return False  # a model that samples can score alike twice
    entries = calibrated(promotion, MOST_TRIALS).entries
    return all(
        "history" in entry and "columns" not in entry and not varies(entry["history"])
        for entry in entries
    )


def lowered(
    old: Baseline, new: Baseline, policy: Policy, acceptances: Sequence[Acceptance]
) -> SuiteReport:
    """Judge a calibration's trials by the baseline that they replace, with no floors."""
    known = old.by_id()
    base = old.with_entries(list((known | fitting_histories(known, new.by_id())).values()))
    terms = Policy(tolerance=policy.tolerance, judges=policy.judges, quarantine=policy.quarantine)
    return judge(new.info.suite or "", base, Evidence(as_trials(new)), terms, acceptances)


def lowered_by_promotion(
    promotion: Promotion, new: Baseline, acceptances: Sequence[Acceptance]
) -> SuiteReport:
    """Judge the histories that a promotion measured again, since it may have had a bad day."""
    old = promotion.old
    if old is None or not promotion.full_history:
        return SuiteReport(promotion.name)
    kept = {entry["id"] for entry in new.entries} - promotion.renewed
    before, after = (
        side.with_entries([entry for entry in side.entries if entry["id"] not in kept])
        for side in (old, new)
    )
    if not after.entries:
        return SuiteReport(promotion.name, cases=promotion.removals)
    report = lowered(before, after, promotion.policy, acceptances)
    if promotion.spends("suite-drop"):  # that acceptance is of the mean, whichever cases fell
        return replace(report, cases=[one for one in report.cases if one.change != "regressed"])
    return report


def fitting_histories(then: Entries, now: Entries) -> Entries:
    """Return today's entries for cases that have gained a history which fits their old result."""
    scores, history = {}, {}
    for name, old in then.items():
        new = now.get(name)
        if new is None or "history" in old or not new.get("history"):
            continue
        if old.get("fingerprint") == new.get("fingerprint") and not _lost_a_verdict(old, new):
            scores[name], history[name] = old["score"] or 0.0, new["history"]
    return {name: now[name] for name in plausible_draws(scores, history)}


def _lost_a_verdict(old: BaselineEntry, new: BaselineEntry) -> bool:
    """Return True if something passed before, and fails in every trial now."""
    before, after = (outcomes(trials_of(entry), only_whole=True) for entry in (old, new))
    return any(1 in before.get(name, ()) and 1 not in now for name, now in after.items())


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


def lowered_entries(
    old: Baseline, new: Baseline, policy: Policy, acceptances: Sequence[Acceptance]
) -> SuiteReport:
    """Judge only the entries that differ, or are gone."""
    before, after = old.by_id(), new.by_id()
    same = {name for name in after if name in before and same_trials(before[name], after[name])}
    changed = [entry for name, entry in after.items() if name not in same]
    if not changed and before.keys() == after.keys():
        return SuiteReport(new.info.suite or "")
    # With none changed, one that is the same keeps the others' removal from looking like a crash.
    kept = changed or new.entries[:1]
    same -= {entry["id"] for entry in kept}
    old = old.with_entries([entry for entry in old.entries if entry["id"] not in same])
    new = replace(new, entries=kept, info=replace(new.info, method=old.info.method))
    return lowered(old, new, policy, acceptances) if old.entries else SuiteReport("")
