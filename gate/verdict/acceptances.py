"""Which acceptance covers which change."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import accumulate

from gate.model.acceptance import (
    Acceptance,
    AcceptedChange,
    BulkChange,
    CaseChange,
    CaseKind,
    MethodChange,
    Rename,
    RuleChange,
    SuiteRename,
    changes_of,
)
from gate.model.report import Accepted, CaseDiff, Finding, KnownRegression, SuiteReport
from gate.model.usage import MEASURES
from gate.support.hashing import digest
from gate.support.numbers import mean

PRINTED_PRECISION = 1e-6  # a printed command carries six decimals
MOST_LISTED = 8


def acceptable_as(diff: CaseDiff) -> CaseKind | None:
    """Return the kind of acceptance that could cover this change.

    What was not measured cannot be accepted, unless it was skipped on purpose: that is a removal.
    """
    if diff.change in ("regressed", "removed", "redefined"):
        return diff.change
    return "removed" if diff.is_skipped and diff.base is not None else None


def unaccepted(diffs: Iterable[CaseDiff], kind: str) -> list[CaseDiff]:
    return [diff for diff in diffs if not diff.is_excused and acceptable_as(diff) == kind]


def change_for(diff: CaseDiff) -> CaseChange:
    """Return what an acceptance of this diff has to say."""
    kind = acceptable_as(diff) or "regressed"
    if kind == "removed" or diff.candidate is None or diff.base is None:
        return CaseChange(kind, diff.id, diff.base, definition=_new_definition(diff))
    # A regression in a verdict alone must not raise the score that the case is held to.
    to = min(diff.candidate, diff.base) if kind == "regressed" else diff.candidate
    failing = None
    if not to == 0 < diff.base:  # below 0 there is nothing left to protect
        failing = {verdict.name: mean(verdict.trials) for verdict in diff.verdicts}
    return CaseChange(kind, diff.id, diff.base, to, _new_definition(diff), failing)


def _new_definition(diff: CaseDiff) -> str | None:
    return diff.definition if diff.change == "redefined" else None


def change_for_known(known: KnownRegression) -> AcceptedChange:
    if known.id is None:
        return RuleChange("suite-drop", known.level, known.now)
    return CaseChange("regressed", known.id, known.level, known.now)


def change_for_finding(finding: Finding) -> RuleChange:
    return RuleChange(finding.kind, finding.base, finding.candidate)


def open_changes(report: SuiteReport) -> list[AcceptedChange]:
    """Return everything that blocks and could be accepted."""
    diffs = [diff for diff in report.blocking if acceptable_as(diff) and not diff.accepted]
    findings = [finding for finding in report.findings if finding.acceptable]
    return [*map(change_for, diffs), *map(change_for_finding, findings)]


def bulk_change(kind: CaseKind, diffs: list[CaseDiff]) -> BulkChange:
    """Name each of these changes by a digest, with its score."""
    named = (f"{_case_digest(diff)}:{rounded_down(change_for(diff).to or 0):.6g}" for diff in diffs)
    return BulkChange(kind, ",".join(named))


def set_change(kind: CaseKind, diffs: list[CaseDiff]) -> BulkChange:
    """Name just the set of all changes of this kind among the diffs, by one digest."""
    alike = (diff for diff in diffs if acceptable_as(diff) == kind and not diff.also_on_base)
    return BulkChange(kind, _set_digest(alike))


def rounded_down(score: float) -> float:
    """Return the score with six decimals. Rounded up, it would allow less than was measured."""
    return math.floor(round(score * 1e6, 3)) / 1e6


def _case_digest(diff: CaseDiff) -> str:
    return digest([(diff.id, _fixed_base(diff), diff.definition, False, *_failing(diff))])[-8:]


def _set_digest(diffs: Iterable[CaseDiff]) -> str:
    ordered = sorted(diffs, key=lambda diff: diff.id)
    facts = [(d.id, _fixed_base(d), d.definition, change_for(d).to, *_failing(d)) for d in ordered]
    return digest(facts)[-8:]


def _fixed_base(diff: CaseDiff) -> float | None:
    """Return the baseline's score, unless it is a mean that each merge may move."""
    return None if diff.history else diff.base


def _failing(diff: CaseDiff) -> list[str]:
    """Return the verdicts that no longer hold, unless the score is 0 and says so already."""
    if diff.candidate == 0 and diff.base:
        return []
    return sorted(verdict.name for verdict in diff.verdicts if verdict.confirmed)


def expand_bulk(acceptances: Sequence[Acceptance], diffs: Sequence[CaseDiff]) -> list[Acceptance]:
    """Replace each bulk change by the single changes that it stands for, if there are any."""
    expanded = []
    for acceptance in acceptances:
        changes: list[AcceptedChange] = []
        for change in acceptance.changes:
            singles = _singles(change, diffs) if isinstance(change, BulkChange) else []
            changes += singles or [change]
        expanded.append(replace(acceptance, changes=changes))
    return expanded


def _singles(bulk: BulkChange, diffs: Sequence[CaseDiff]) -> list[CaseChange]:
    alike = [diff for diff in diffs if acceptable_as(diff) == bulk.kind]
    if bulk.scores_only:
        alike = [_without_verdicts(diff) for diff in alike]
    if ":" in bulk.matching:
        scores = dict(re.findall(r"(\w+):(\d+(?:\.\d+)?(?:e-\d+)?)", bulk.matching))
        named = [(change_for(diff), scores.get(_case_digest(diff))) for diff in alike]
        singles = [
            change if change.to is None else replace(change, to=float(score))
            for change, score in named
            if score is not None
        ]
    else:
        singles = [*map(change_for, alike)] if _set_digest(alike) == bulk.matching else []
    return [replace(one, failing=None) for one in singles] if bulk.scores_only else singles


def _without_verdicts(diff: CaseDiff) -> CaseDiff:
    candidate = None if diff.change == "redefined" else diff.candidate
    return diff._replace(verdicts=(), candidate=candidate, history=None)


def renames(acceptances: Iterable[Acceptance]) -> dict[str, str]:
    return {rename.id: rename.was for _, rename in changes_of(acceptances, Rename)}


def covering(
    diffs: Sequence[CaseDiff], acceptances: Sequence[Acceptance], tolerance: float
) -> dict[str, tuple[Acceptance, CaseChange]]:
    """Return, by case id, the first acceptance that covers each change."""
    if not acceptances:
        return {}
    open_diffs = {diff.id: diff for diff in diffs if acceptable_as(diff) and not diff.accepted}
    found: dict[str, tuple[Acceptance, CaseChange]] = {}
    for acceptance, change in changes_of(expand_bulk(acceptances, diffs), CaseChange):
        diff = open_diffs.get(change.id)
        if diff and diff.id not in found and _covers(change, diff, tolerance):
            found[diff.id] = acceptance, change
    return found


def accepted_definitions(diffs: Sequence[CaseDiff], acceptances: Sequence[Acceptance]) -> set[str]:
    """Return the redefined cases whose new definition is accepted, whatever they score."""
    changes = changes_of(expand_bulk(acceptances, diffs), CaseChange)
    named = {(one.id, one.definition) for _, one in changes if one.kind == "redefined"}
    return {d.id for d in diffs if d.change == "redefined" and (d.id, d.definition) in named}


def _covers(change: CaseChange, diff: CaseDiff, tolerance: float) -> bool:
    slack = tolerance + PRINTED_PRECISION
    if change.kind != acceptable_as(diff):
        return False
    if change.base is not None and all(abs(change.base - was) > slack for was in _levels(diff)):
        return False
    if change.kind == "removed":
        return True
    if change.kind == "redefined" and change.definition != diff.definition:
        return False
    if diff.within_noise or diff.candidate is None or diff.base is None:
        return change.kind == "redefined"
    # An acceptance that names no score allows no drop.
    floor = diff.base if change.to is None else change.to
    if not _reaches(diff.history, diff.trials or [diff.candidate], floor, slack):
        return False
    if change.failing is None and floor < diff.base:
        return True
    allowed = change.failing or {}
    return all(
        one.name in allowed
        and _reaches(one.history if diff.history else None, one.trials, allowed[one.name], slack)
        for one in diff.verdicts
        if one.confirmed
    )


def _levels(diff: CaseDiff) -> list[float]:
    """Return each score that the case has been held to while its history grew."""
    if not diff.history:
        return [] if diff.base is None else [diff.base]
    return [total / count for count, total in enumerate(accumulate(diff.history), 1)][1:]


def _reaches(history: list[float] | None, trials: list[float], floor: float, slack: float) -> bool:
    from gate.stats.accepted import case_within  # a comparison starts faster without the statistics

    return mean(trials) >= floor - slack or bool(history and case_within(history, trials, floor))


def apply(
    diffs: list[CaseDiff], acceptances: Sequence[Acceptance], tolerance: float
) -> tuple[list[CaseDiff], list[Accepted]]:
    """Return the diffs with the accepted ones marked, and what each acceptance covered."""
    if not acceptances:
        return diffs, []
    covered = covering(diffs, acceptances, tolerance)
    renamed = {(rename.was, rename.id): one for one, rename in changes_of(acceptances, Rename)}
    marked, used = [], []
    for diff in diffs:
        if diff.was is not None and (diff.was, diff.id) in renamed:
            used.append(accepted(renamed[diff.was, diff.id], Rename(diff.id, diff.was)))
        if diff.id in covered:
            acceptance, _ = covered[diff.id]
            used.append(accepted(acceptance, change_for(diff)))
            diff = diff._replace(accepted=acceptance.reason)
        marked.append(diff)
    return marked, used


def accepted(acceptance: Acceptance, *changes: AcceptedChange) -> Accepted:
    return Accepted(acceptance.id, acceptance.reason, [describe(change) for change in changes])


def describe(change: AcceptedChange) -> str:
    """Say in a few words what was accepted."""
    if isinstance(change, Rename | SuiteRename):
        return f"{change.was} renamed to {change.id}"
    if isinstance(change, MethodChange):
        return "the way of measuring changed"
    if isinstance(change, BulkChange):
        count = change.matching.count(":")
        return f"{count} {change.kind}" if count else f"every case that was {change.kind}"
    for measure in MEASURES:
        if isinstance(change, RuleChange) and change.kind == measure.kind and change.to is not None:
            start = "" if change.base is None else f" from {measure.show(change.base)}"
            return f"the {measure.noun}{start} to {measure.show(change.to)}"
    if isinstance(change, RuleChange):
        subject = "the mean" if change.kind == "suite-drop" else f"the {change.kind}"
    else:
        subject = change.id
    if change.kind == "redefined":
        return f"{subject} redefined"
    if isinstance(change, CaseChange) and change.failing and change.to == change.base:
        return f"{subject} failing {', '.join(change.failing)}"
    if change.to is not None and change.base is not None:
        return f"{subject} from {change.base:.3g} to {change.to:.3g}"
    return f"{subject} {change.kind}"


def lowering(changes: Sequence[AcceptedChange]) -> str:
    """Say what a new baseline drops or lowers with no acceptance."""
    more = f" and {len(changes) - MOST_LISTED} more" if changes[MOST_LISTED:] else ""
    listed = "; ".join(map(describe, changes[:MOST_LISTED]))
    return (
        f"It lowers the bar: {listed}{more}. The gate passes that only with an acceptance, "
        "and a check of it prints the command."
    )
