"""What a release is compared with: an earlier release's baseline, moved by what was accepted."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from gate.model.acceptance import (
    Acceptance,
    AcceptedChange,
    CaseChange,
    Drift,
    MethodChange,
    RuleChange,
    changes_of,
)
from gate.model.baseline import Baseline
from gate.model.entry import BaselineEntry, baseline_score
from gate.model.report import SuiteReport
from gate.support.numbers import mean_or_none
from gate.verdict.acceptances import renames
from gate.verdict.calibration import Entries, fitting_histories


class Reference(NamedTuple):
    baseline: Baseline | None
    settled: list[Acceptance]  # those since the earlier release that are worked into it
    pending: list[Acceptance]  # those whose promotion is still to come


def reference(
    released: Baseline | None, current: Baseline | None, unspent: list[Acceptance], tag: str | None
) -> Reference:
    """Return what to judge a release by, given the baseline of the release `tag` and today's."""
    if released is None:
        return Reference(current, [], unspent)
    earlier = {one.id for one in released.spent}
    spent_since = [one for one in current.spent if one.id not in earlier] if current else []
    settled = [one for one in spent_since if _drift_tag(one) in (None, tag)]
    settled += [one for one in unspent if _drift_tag(one) == tag]
    # A pending acceptance starts from the current baseline's entry, not from the release's.
    pending = [replace(one, changes=[_from_any(c) for c in one.changes]) for one in unspent]
    return Reference(_moved(released, current, settled), settled, pending)


def with_released_means(report: SuiteReport, released: Baseline) -> SuiteReport:
    """Give the earlier release's real mean, and not that of the reference made from it."""
    then = {entry["id"]: baseline_score(entry) or 0.0 for entry in released.entries}
    now = {diff.id: diff.candidate for diff in report.cases if diff.candidate is not None}
    shared = [name for name in now if name in then]
    base = replace(
        report.base,
        mean=mean_or_none([then[name] for name in shared]),
        overall_mean=mean_or_none(list(then.values())),
    )
    candidate = report.candidate
    if len(shared) < len(now):
        candidate = replace(candidate, mean=mean_or_none([now[name] for name in shared]))
    return replace(report, base=base, candidate=candidate)


def _drift_tag(acceptance: Acceptance) -> str | None:
    return next((drift.was for _, drift in changes_of([acceptance], Drift)), None)


def _from_any(change: AcceptedChange) -> AcceptedChange:
    return replace(change, base=None) if isinstance(change, CaseChange) else change


def _moved(released: Baseline, current: Baseline | None, settled: Sequence[Acceptance]) -> Baseline:
    """Move the release's baseline by what was accepted since, and by nothing else."""
    now = current.by_id() if current else {}
    renamed = {old: name for name, entry in now.items() if (old := entry.get("legacy_id"))}
    renamed |= {old: new for new, old in renames(settled).items()}

    def todays_id(name: str) -> str:
        for _ in renamed:  # a case may have been renamed several times
            if name not in now:
                name = renamed.get(name, name)
        return name

    entries: Entries = {}
    for entry in released.entries:
        name = todays_id(entry["id"])
        entries[name] = entry | {"id": name}
    entries |= fitting_histories(entries, now)
    info = released.info
    for change in (change for one in settled for change in one.changes):
        if _resets_every_case(change) and current:
            entries |= now
            info = replace(info, method=current.info.method)
        elif isinstance(change, CaseChange | Drift):
            name = todays_id(change.id)
            if name in now and change.kind != "removed":
                entries[name] = _as_accepted(now[name], change.to)
            elif name not in now and change.kind in ("removed", "drift"):
                entries.pop(name, None)
    return replace(released, entries=list((now | entries).values()), info=info)


def _resets_every_case(change: AcceptedChange) -> bool:
    if isinstance(change, RuleChange):
        return change.kind == "suite-drop"
    return isinstance(change, MethodChange)


def _as_accepted(entry: BaselineEntry, accepted: float | None) -> BaselineEntry:
    """Return the entry at its accepted score, or higher: a case fixed since is protected again."""
    if "history" in entry or accepted is None:
        return entry
    return entry | {"score": max(accepted, baseline_score(entry) or 0)}
