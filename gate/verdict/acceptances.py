"""Which acceptance covers which change. Pure."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from gate.model.acceptance import CASE_KINDS, Acceptance, Grant, Kind, grants
from gate.model.case import SKIPPED, fingerprint
from gate.model.report import Accepted, CaseDiff, SuiteReport

ROUNDING = 1e-6  # a printed command carries six decimals
MOST_NAMED = 100


def acceptable_as(diff: CaseDiff) -> Kind | None:
    """A case that was not measured cannot be accepted, unless it was skipped on purpose: that is a removal."""
    if diff.change == "incomplete":
        skipped = (
            diff.base is not None
            and diff.detail is not None
            and diff.detail.get("error") == SKIPPED
        )
        return "removed" if skipped else None
    return diff.change if diff.change in ("regressed", "removed", "redefined") else None


def grant_for(diff: CaseDiff) -> Grant:
    kind = acceptable_as(diff) or "regressed"
    to = diff.candidate if kind == "regressed" else None
    return Grant(kind, diff.id, diff.base, to, diff.definition if kind == "redefined" else None)


def open_changes(diffs: Iterable[CaseDiff], kind: str) -> list[CaseDiff]:
    return [
        diff
        for diff in diffs
        if diff.blocking and not diff.accepted and acceptable_as(diff) == kind
    ]


def _digest(diffs: Iterable[CaseDiff], with_scores: bool) -> str:
    facts = [
        (diff.id, diff.base, diff.definition, with_scores and grant_for(diff).to) for diff in diffs
    ]
    return fingerprint(sorted(facts, key=lambda fact: fact[0]))[-8:]


def matching_digest(diffs: list[CaseDiff]) -> str:
    """Names these changes for one command: each with its level while that fits, else exactly this set."""
    if len(diffs) > MOST_NAMED:
        return _digest(diffs, with_scores=True)
    return ",".join(
        f"{_digest([diff], with_scores=False)}:{grant_for(diff).to or 0:.6g}" for diff in diffs
    )


def renames(acceptances: list[Acceptance]) -> dict[str, str]:
    return {
        grant.id: grant.was for _, grant in grants(acceptances, "rename") if grant.id and grant.was
    }


def starts_from(grant: Grant, base: float | None, tolerance: float) -> bool:
    return grant.base is None or (
        base is not None and abs(grant.base - base) <= tolerance + ROUNDING
    )


def cover(
    report: SuiteReport, diffs: Sequence[CaseDiff], acceptances: list[Acceptance], tolerance: float
) -> None:
    """Lifts the block from each change that an acceptance names."""
    by_id = {diff.id: diff for diff in diffs} if acceptances else {}
    for acceptance, grant in grants(spelt_out(acceptances, diffs), "rename", *CASE_KINDS):
        diff = by_id.get(grant.id) if grant.id is not None else None
        if diff and grant.kind == "rename" and diff.was == grant.was:
            record(report, acceptance, f"{grant.was} renamed to {diff.id}")
        elif diff and diff.blocking and _covers(grant, diff, tolerance):
            _lift(report, acceptance, diff)


def _matched(kind: str, matching: str, diffs: Sequence[CaseDiff]) -> list[Grant]:
    alike = [diff for diff in diffs if acceptable_as(diff) == kind]
    if ":" not in matching:
        waiting = open_changes(alike, kind)
        return [*map(grant_for, waiting)] if _digest(waiting, with_scores=True) == matching else []
    levels = dict(re.findall(r"(\w+):(\d+(?:\.\d+)?(?:e-\d+)?)", matching))
    named = ((diff, levels.get(_digest([diff], with_scores=False))) for diff in alike)
    return [
        replace(grant_for(diff), to=float(level) if kind == "regressed" else None)
        for diff, level in named
        if level is not None
    ]


def spelt_out(acceptances: Sequence[Acceptance], diffs: Sequence[CaseDiff]) -> list[Acceptance]:
    """With each grant made by `matching` replaced by the single changes that it stands for, where there are any."""

    def singles(grant: Grant) -> list[Grant]:
        return (_matched(grant.kind, grant.matching, diffs) if grant.matching else []) or [grant]

    return [
        replace(one, changes=[single for grant in one.changes for single in singles(grant)])
        for one in acceptances
    ]


def _covers(grant: Grant, diff: CaseDiff, tolerance: float) -> bool:
    if grant.kind != acceptable_as(diff) or not starts_from(grant, diff.base, tolerance):
        return False
    if grant.kind == "redefined":
        return grant.definition == diff.definition
    return grant.kind == "removed" or _reaches(grant, diff, tolerance)


def _reaches(grant: Grant, diff: CaseDiff, tolerance: float) -> bool:
    if grant.to is None or diff.candidate is None:
        return False
    if diff.candidate >= grant.to - tolerance - ROUNDING:
        return True
    if not diff.history or not diff.trials:
        return False
    from gate.stats.engine import case_within

    return case_within(diff.history, diff.trials, grant.to)


def _lift(report: SuiteReport, acceptance: Acceptance, diff: CaseDiff) -> None:
    diff.blocking, diff.accepted = False, acceptance.reason
    record(report, acceptance, describe(grant_for(diff)))


def describe(grant: Grant) -> str:
    if grant.kind in ("rename", "suite-rename"):
        return f"{grant.was} renamed to {grant.id}"
    subject = grant.id or {
        "suite-drop": "the mean",
        "cost": "the cost",
        "method": "the way of measuring",
    }.get(grant.kind)
    if grant.to is not None and grant.base is not None:
        return f"{subject} from {grant.base:.3g} to {grant.to:.3g}"
    return (
        f"{subject or 'every case that was'} {'changed' if grant.kind == 'method' else grant.kind}"
    )


def record(report: SuiteReport, acceptance: Acceptance, change: str) -> None:
    listed = next((entry for entry in report.accepted if entry.id == acceptance.id), None)
    if listed is None:
        report.accepted.append(listed := Accepted(acceptance.id, acceptance.reason, []))
    listed.changes.append(change)
