"""Which acceptance covers which change. Pure."""

from collections.abc import Iterable, Sequence

from gate.acceptance import CASE_KINDS, Acceptance, Grant, Kind, grants
from gate.cases import SKIPPED, fingerprint
from gate.outcome import Accepted, CaseDiff, SuiteReport

ROUNDING = 1e-6  # a printed command carries six decimals
MOST_NAMED = 100


def acceptable_as(diff: CaseDiff) -> Kind | None:
    """A case that was not measured cannot be accepted, unless it was skipped on purpose: that is a removal."""
    if diff.change == "incomplete":
        skipped = diff.base is not None and diff.detail is not None and diff.detail.get("error") == SKIPPED
        return "removed" if skipped else None
    return diff.change if diff.change in ("regressed", "removed", "redefined") else None


def grant_for(diff: CaseDiff) -> Grant:
    kind = acceptable_as(diff) or "regressed"
    to = diff.candidate if kind == "regressed" else None
    return Grant(kind, diff.id, diff.base, to, diff.definition if kind == "redefined" else None)


def open_changes(diffs: Iterable[CaseDiff], kind: str) -> list[CaseDiff]:
    return [diff for diff in diffs if diff.blocking and not diff.accepted and acceptable_as(diff) == kind]


def _digest(diffs: Iterable[CaseDiff]) -> str:
    """A noisy score is left out."""
    facts = [(diff.id, diff.base, None if diff.history else grant_for(diff).to, diff.definition) for diff in diffs]
    return fingerprint(sorted(facts, key=lambda fact: fact[0]))[-8:]


def matching_digest(diffs: list[CaseDiff]) -> str:
    """Names these changes for one command: one by one while that fits, so that fixing one leaves the rest accepted."""
    return ".".join(_digest([diff]) for diff in diffs) if len(diffs) <= MOST_NAMED else _digest(diffs)


def renames(acceptances: list[Acceptance]) -> dict[str, str]:
    return {grant.id: grant.was for _, grant in grants(acceptances, "rename") if grant.id and grant.was}


def starts_from(grant: Grant, base: float | None, tolerance: float) -> bool:
    return grant.base is None or (base is not None and abs(grant.base - base) <= tolerance + ROUNDING)


def cover(report: SuiteReport, diffs: Sequence[CaseDiff], acceptances: list[Acceptance], tolerance: float) -> None:
    """Lifts the block from each change that an acceptance names."""
    by_id = {diff.id: diff for diff in diffs} if acceptances else {}
    for acceptance, grant in grants(acceptances, "rename", *CASE_KINDS):
        diff = by_id.get(grant.id) if grant.id is not None else None
        if diff and grant.kind == "rename" and diff.was == grant.was:
            record(report, acceptance, f"{grant.was} renamed to {diff.id}")
        elif diff and diff.blocking and _covers(grant, diff, tolerance):
            _lift(report, acceptance, diff)


def cover_in_bulk(report: SuiteReport, diffs: Sequence[CaseDiff], acceptances: list[Acceptance]) -> None:
    for acceptance, grant in grants(acceptances, *CASE_KINDS):
        waiting = open_changes(diffs, grant.kind) if grant.matching else []
        named = set((grant.matching or "").split("."))
        for diff in waiting if _digest(waiting) in named else [diff for diff in waiting if _digest([diff]) in named]:
            if grant.kind != "regressed" or _reaches(grant, diff, 0.0):
                _lift(report, acceptance, diff)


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
    from gate.noise.assess import case_within

    return case_within(diff.history, diff.trials, grant.to)


def _lift(report: SuiteReport, acceptance: Acceptance, diff: CaseDiff) -> None:
    diff.blocking, diff.accepted = False, acceptance.reason
    record(report, acceptance, describe(grant_for(diff)))


def describe(grant: Grant) -> str:
    if grant.kind in ("rename", "suite-rename"):
        return f"{grant.was} renamed to {grant.id}"
    subject = grant.id or {"suite-drop": "the mean", "cost": "the cost", "method": "the way of measuring"}.get(
        grant.kind
    )
    if grant.to is not None and grant.base is not None:
        return f"{subject} from {grant.base:.3g} to {grant.to:.3g}"
    return f"{subject or 'every case that was'} {'changed' if grant.kind == 'method' else grant.kind}"


def record(report: SuiteReport, acceptance: Acceptance, change: str) -> None:
    listed = next((entry for entry in report.accepted if entry.id == acceptance.id), None)
    if listed is None:
        report.accepted.append(listed := Accepted(acceptance.id, acceptance.reason, []))
    listed.changes.append(change)
