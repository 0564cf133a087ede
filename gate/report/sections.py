"""Sorts a suite's cases into the sections of a report, worst first."""

from dataclasses import dataclass, replace
from math import inf

from gate.model.report import CaseDiff, Report, SuiteReport
from gate.model.verdicts import has_passed
from gate.support.numbers import EPSILON

TITLES = {
    "regressed": "Regressed",
    "incomplete": "Not measured",
    "removed": "Removed",
    "redefined": "Redefined",
    "must-pass": "Must pass",
    "edits": "Edited in the baseline",
    "accepted": "Accepted",
    "on-main": "Also failing on main, so not blocking",
    "quarantined": "Quarantined, so never blocking",
    "skipped": "Skipped",
    "flaky": "Lower, but not confirmed",
    "improved": "Improved",
    "higher": "Higher, but not confirmed",
    "new": "New",
}
_BLOCKING = ("regressed", "incomplete", "removed", "redefined", "must-pass", "edits")
_RISES = ("improved", "higher")
# How far a case that now passes has to have risen to be named at the top, if that is confirmed,
# if it is above all its history, and otherwise.
_FIXED_BY, _NEW_HIGH_BY, _FIXED_UNCONFIRMED_BY = 0.1, 0.5, 0.9


@dataclass
class Section:
    kind: str
    title: str
    blocking: bool
    total: int
    rows: list[CaseDiff]

    @property
    def left_out(self) -> int:
        return self.total - len(self.rows)

    @property
    def is_unconfirmed(self) -> bool:
        return self.kind in ("flaky", "higher")

    def cut(self, most: int) -> "Section":
        return replace(self, rows=self.rows[:most])


def sections(suite: SuiteReport) -> list[Section]:
    groups: dict[str, list[CaseDiff]] = {kind: [] for kind in TITLES}
    for diff in suite.changed:
        groups[_kind(diff)].append(diff)
    groups["edits"] = [edit for edit in suite.baseline_edits if edit.blocking]
    groups["higher"] = unconfirmed_rises(suite)
    for kind, diffs in groups.items():
        sign = -1 if kind in _RISES else 1
        diffs.sort(key=lambda diff: (sign * _rise(diff), diff.id))
    return [
        Section(kind, TITLES[kind], kind in _BLOCKING, len(diffs), diffs)
        for kind, diffs in groups.items()
        if diffs
    ]


def _rise(diff: CaseDiff) -> float:
    return (diff.candidate or 0) - (diff.base or 0)


def worst_first(report: Report) -> list[SuiteReport]:
    """Return the suites that block, from the one with the furthest fall, and then the others."""
    return sorted(report.suites, key=_how_bad) if report.suites[1:] else report.suites


def _how_bad(suite: SuiteReport) -> tuple[int, float]:
    rises = (_rise(diff) for diff in suite.blocking if diff.change == "regressed")
    return ("block", "error", "pass").index(suite.verdict), min(rises, default=inf)


def fixed_cases(report: Report) -> list[tuple[str, list[str]]]:
    """Return the ids of the cases that failed and now pass, under a word for how sure that is."""
    confirmed, unconfirmed = [], []
    for suite in report.suites:
        improved = (diff for diff in suite.changed if diff.change == "improved")
        confirmed += [diff.id for diff in improved if _passes_after(diff, _FIXED_BY)]
        for diff in unconfirmed_rises(suite):
            is_new_high = (diff.candidate or 0) > max(diff.history or [1])
            if _passes_after(diff, _NEW_HIGH_BY if is_new_high else _FIXED_UNCONFIRMED_BY):
                unconfirmed.append(diff.id)
    found = [("Fixed", confirmed), ("Now passing, not yet confirmed", unconfirmed)]
    return [(label, ids) for label, ids in found if ids]


def _passes_after(diff: CaseDiff, least_rise: float) -> bool:
    return _rise(diff) >= least_rise - EPSILON and bool(diff.detail and has_passed(diff.detail))


def unconfirmed_rises(suite: SuiteReport) -> list[CaseDiff]:
    if not suite.calibrated and max(suite.base.trials, suite.candidate.trials) <= 1:
        return []  # every rise is "improved", and a large comparison is spared the search
    level = (diff for diff in suite.cases if diff.change == "unchanged" and _rise(diff) > EPSILON)
    return [diff for diff in level if not diff.blocked_by_rule and not diff.quarantined]


def _kind(diff: CaseDiff) -> str:
    if diff.blocking:
        return diff.change if diff.change in _BLOCKING else "must-pass"
    if diff.quarantined:
        return "quarantined"
    if diff.accepted:
        return "accepted"
    if diff.also_on_base:
        return "on-main"
    return "skipped" if diff.change == "incomplete" else diff.change
