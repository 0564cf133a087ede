"""Works out what a suite is held to after a merge. Only an acceptance lowers that."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from gate.model.baseline import Baseline
from gate.model.entry import BaselineEntry, same_trials, to_entry
from gate.model.evidence import Evidence
from gate.model.history_log import THE_SUITE, Event
from gate.model.report import SuiteReport
from gate.verdict.acceptances import unaccepted
from gate.verdict.calibration import lowered, lowered_by_promotion
from gate.verdict.next_baseline import Promotion
from gate.verdict.renewing import Measure, first_calibration, renewed

_EVENTS: dict[str, Event] = {"new": "new", "improved": "improved", "redefined": "redefined"}


@dataclass(frozen=True)
class Level:
    baseline: Baseline
    evidence: Evidence | None = None  # with the trials that were bought for it
    events: dict[str, Event] = field(default_factory=dict)  # the cases that start anew, or are gone
    renamed: dict[str, str] = field(default_factory=dict)  # the former id, by the new one
    suspects: frozenset[str] = frozenset()  # what fell when it was measured again
    notes: Sequence[str] = ()


def fallen_in(report: SuiteReport) -> set[str]:
    """Return the cases, and perhaps the suite, that regressed with no acceptance."""
    fallen = {diff.id for diff in unaccepted(report.cases, "regressed")}
    whole = any(finding.kind == "suite-drop" for finding in report.findings)
    return fallen | ({THE_SUITE} if whole else set())


def can_promote(report: SuiteReport) -> bool:
    """Return True if nothing blocks but floors, and drops, which leave their level as it is."""
    rules = [finding for finding in report.findings if finding.kind != "suite-drop"]
    if any(finding.acceptable or finding.kind == "problem" for finding in rules):
        return False
    changes = (diff._replace(blocked_by_rule=False) for diff in report.blocking)
    return all(diff.change == "regressed" or not diff.blocking for diff in changes)


def next_level(promotion: Promotion, measure: Measure) -> Level:
    old, new, notes = promotion.old, None, []
    # With one trial in the baseline, a drop cannot be told from noise.
    if old is None or (not promotion.full_history and fallen_in(promotion.report)):
        promotion, new = first_calibration(promotion, measure)
    if new is not None:
        notes.append(f"The suite's noise was measured in {new.info.trials} trials.")
        fell = (
            fallen_in(lowered(old, new, promotion.policy, promotion.acceptances)) if old else set()
        )
    else:
        promotion = renewed(promotion, measure)
        new = promotion.baseline()
        fell = fallen_in(lowered_by_promotion(promotion, new, promotion.acceptances))
        if not promotion.full_history:
            fell = fallen_in(promotion.report)
    before = _entries_before(promotion)
    entries = new.by_id() | _kept(promotion, before, fell)
    return Level(
        replace(new, entries=list(entries.values())),
        promotion.evidence,
        _events(promotion, before, entries),
        {diff.id: diff.was for diff in promotion.report.cases if diff.was and diff.id in entries},
        frozenset(fell),
        notes,
    )


def _entries_before(promotion: Promotion) -> dict[str, BaselineEntry]:
    """Return the old entries, each under the id that its case has now."""
    entries = promotion.comparison.entries
    cases = (diff for diff in promotion.report.cases if (diff.was or diff.id) in entries)
    return {diff.id: entries[diff.was or diff.id] | {"id": diff.id} for diff in cases}


def _kept(
    promotion: Promotion, before: Mapping[str, BaselineEntry], fell: set[str]
) -> dict[str, BaselineEntry]:
    """Return the entries of what fell: as they were, or as the change was accepted."""
    kept = {}
    for diff in promotion.report.cases:
        if diff.id not in before or diff.candidate is None or not fell & {diff.id, THE_SUITE}:
            continue
        if diff.accepted:
            trials = promotion.scored.measured_trials[diff.id]
            kept[diff.id] = to_entry(trials, calibrated=bool(promotion.full_history))
        else:
            kept[diff.id] = before[diff.id]
    return kept


def _events(
    promotion: Promotion, before: Mapping[str, BaselineEntry], after: Mapping[str, BaselineEntry]
) -> dict[str, Event]:
    events: dict[str, Event] = dict.fromkeys(before.keys() - after.keys(), "removed")
    named = promotion.accepted_drops
    for diff in promotion.report.cases:
        old, new = before.get(diff.id), after.get(diff.id)
        if new is None:
            continue
        if diff.id in named or (diff.accepted and diff.change == "regressed"):
            events[diff.id] = "accepted"
        elif old is None or not same_trials(old, new):
            events[diff.id] = _EVENTS.get(diff.change, "remeasured")
    if promotion.spends("suite-drop"):
        events[THE_SUITE] = "accepted"
    return events
