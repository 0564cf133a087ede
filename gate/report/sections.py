"""Sorts a suite's cases into the sections of a report, worst first."""

from dataclasses import dataclass, replace

from gate.model.report import CaseDiff, SuiteReport

_TITLES = {
    "regressed": "Regressed",
    "incomplete": "Not measured",
    "removed": "Removed",
    "redefined": "Redefined",
    "must-pass": "Must pass",
    "edits": "Edited in the baseline",
    "accepted": "Accepted",
    "quarantined": "Quarantined, so never blocking",
    "skipped": "Skipped",
    "flaky": "Flaky: lower, but within their noise",
    "improved": "Improved",
    "new": "New",
}
_BLOCKING = ("regressed", "incomplete", "removed", "redefined", "must-pass", "edits")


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

    def cut(self, most: int) -> "Section":
        return replace(self, rows=self.rows[:most])


def sections(suite: SuiteReport) -> list[Section]:
    groups: dict[str, list[CaseDiff]] = {kind: [] for kind in _TITLES}
    for diff in suite.changed:
        groups[_kind(diff)].append(diff)
    groups["edits"] = [edit for edit in suite.baseline_edits if edit.blocking]
    for diffs in groups.values():
        diffs.sort(key=lambda diff: ((diff.candidate or 0) - (diff.base or 0), diff.id))
    return [
        Section(kind, _TITLES[kind], kind in _BLOCKING, len(diffs), diffs)
        for kind, diffs in groups.items()
        if diffs
    ]


def _kind(diff: CaseDiff) -> str:
    if diff.blocking:
        return diff.change if diff.change in _BLOCKING else "must-pass"
    if diff.quarantined:
        return "quarantined"
    if diff.accepted:
        return "accepted"
    return "skipped" if diff.change == "incomplete" else diff.change
