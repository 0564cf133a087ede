"""Works out what a suite is held to after a merge. Only an acceptance lowers that."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from gate.model.acceptance import Acceptance
from gate.model.baseline import Baseline
from gate.model.case import measured_scores
from gate.model.entry import (
    BaselineEntry,
    carried_over,
    entry_scores,
    same_trials,
    to_entry,
    trials_of,
)
from gate.model.evidence import Evidence, measured_by_case
from gate.model.history_log import THE_SUITE, Event
from gate.model.report import SuiteReport
from gate.stats.case_test import MOST_TRIALS
from gate.stats.summary import varies
from gate.support.numbers import EPSILON, mean
from gate.verdict.acceptances import unaccepted
from gate.verdict.calibration import lowered, lowered_by_promotion
from gate.verdict.known import accepted_names
from gate.verdict.next_baseline import Promotion
from gate.verdict.rechecking import Answer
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
    is_promoted: bool = False  # the evidence was fit to move levels
    left_out: frozenset[str] = frozenset()  # cases that are incomplete, or changed unaccepted
    is_contradicted: bool = False  # trials that were bought for it fail where the run passed
    # A new model's entries, for the suspects that keep the old model's until they are cleared.
    waiting: dict[str, BaselineEntry] = field(default_factory=dict)


def fallen_in(report: SuiteReport) -> set[str]:
    """Return the cases, and perhaps the suite, that regressed with no acceptance."""
    fallen = {diff.id for diff in unaccepted(report.cases, "regressed")}
    whole = any(finding.kind == "suite-drop" for finding in report.findings)
    return fallen | ({THE_SUITE} if whole else set())


def _left_out(report: SuiteReport) -> set[str]:
    diffs = (diff._replace(blocked_by_rule=False) for diff in report.blocking)
    return {diff.id for diff in diffs if diff.blocking and diff.change != "regressed"}


def can_promote(report: SuiteReport, acceptances: Sequence[Acceptance]) -> bool:
    """Return True if the run is whole enough to move levels. A case that blocks keeps its own."""
    if any(finding.kind == "problem" for finding in report.findings):
        return False
    left_out, accepted = _left_out(report), accepted_names(acceptances)
    # An acceptance must not be spent on a case that it could not move.
    needs_all = not report.has_baseline or THE_SUITE in accepted
    return not left_out or not (needs_all or left_out & accepted)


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
        if promotion.full_history:
            fell = fallen_in(lowered_by_promotion(promotion, new, promotion.acceptances))
        else:
            fell = fallen_in(promotion.report)
    before, left_out = _entries_before(promotion), _left_out(promotion.report)
    kept = _kept(promotion, before, fell)
    entries = new.by_id() | kept
    entries |= _not_lowered(promotion, before, entries)
    entries = {name: entry for name, entry in entries.items() if name not in left_out}
    entries |= {name: before[name] for name in left_out if name in before}
    events = _events(promotion, before, entries)
    waiting = kept.keys() - events.keys() - left_out if promotion.has_new_model else set()
    return Level(
        replace(new, entries=[entries[name] for name in sorted(entries)]),
        promotion.evidence,
        events,
        {diff.id: diff.was for diff in promotion.report.cases if diff.was and diff.id in entries},
        frozenset(fell),
        notes,
        is_promoted=True,
        left_out=frozenset(left_out),
        is_contradicted=_is_contradicted(promotion, events),
        waiting={name: one for name, one in new.by_id().items() if name in waiting},
    )


def with_cleared(level: Level, answer: Answer, tolerance: float) -> Level:
    """Start the new model's history of each suspect that a recheck has cleared.

    The trials that raised the suspicion were picked for being low, so the recheck's come first.
    """
    entries, events = level.baseline.by_id().copy(), dict(level.events)
    for name, waiting in level.waiting.items():
        if name in answer.fallen or (level.suspects & {name, THE_SUITE}) - answer.held:
            continue
        fresh, first = answer.trials.get(name, []), trials_of(waiting)
        trials = (fresh + first)[: max(len(fresh), len(first))]
        entry = carried_over(to_entry(trials[:MOST_TRIALS], calibrated=True), waiting)
        if not _is_within(entries[name], entry, tolerance):
            entries[name], events[name] = entry, "remeasured"
    return replace(level, baseline=level.baseline.with_entries([*entries.values()]), events=events)


def _is_within(old: BaselineEntry, new: BaselineEntry, tolerance: float) -> bool:
    """Return True if the new entry is lower, but by no more than the tolerance."""
    return EPSILON < mean(entry_scores(old)) - mean(entry_scores(new)) <= tolerance + EPSILON


def _not_lowered(
    promotion: Promotion, before: Mapping[str, BaselineEntry], after: Mapping[str, BaselineEntry]
) -> dict[str, BaselineEntry]:
    """Return the old entries of cases that are lower within the tolerance, which would add up."""
    kept, tolerance = {}, promotion.policy.tolerance
    for diff in promotion.report.cases if tolerance and not promotion.spends("suite-drop") else ():
        old, new = before.get(diff.id), after.get(diff.id)
        if old is None or new is None or diff.accepted or diff.id in promotion.accepted_drops:
            continue
        if _is_within(old, new, tolerance):
            kept[diff.id] = carried_over(old, new)
    return kept


def _is_contradicted(promotion: Promotion, events: Collection[str]) -> bool:
    """Return True if a case's later trials have half the score of its first, beyond its noise."""
    entries = promotion.comparison.entries.values()
    is_noisy = any(varies(entry_scores(entry)) for entry in entries)
    trials = measured_by_case(promotion.scored.runs)
    scores = (measured_scores(trials[name]) for name in trials if name in events or not is_noisy)
    return any(later and mean(later) < first / 2 for first, *later in scores)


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
