"""What a comparison and a verdict find. Every report format, JSON included, is a view of these values."""

from dataclasses import dataclass, field
from typing import Literal

from gate.model.case import Case

Verdict = Literal["pass", "block", "error"]
Change = Literal[
    "regressed", "incomplete", "removed", "redefined", "flaky", "improved", "new", "unchanged"
]
CHANGES: tuple[Change, ...] = (
    "regressed",
    "incomplete",
    "removed",
    "redefined",
    "flaky",
    "improved",
    "new",
    "unchanged",
)
EXIT_CODES: dict[Verdict, int] = {"pass": 0, "block": 1, "error": 2}

BlockKind = Literal["problem", "floor", "must-pass", "suite-drop", "cost", "review", "waiting"]
Status = Literal[
    "measured", "reused", "skipped", "gate-change", "recomputed", "deleted", "not-measured"
]


@dataclass(slots=True)
class CaseDiff:
    id: str
    change: Change
    base: float | None
    candidate: float | None
    blocking: bool = False
    detail: Case | None = None  # the trial that best explains the change
    trials: list[float] | None = (
        None  # every measured score, when there is a history or more than one
    )
    history: list[float] | None = None
    why: str | None = None
    was: str | None = None  # its id in the baseline, where that differs
    definition: str | None = None  # of a redefined case; an acceptance is bound to it
    accepted: str | None = None  # the reason
    p_value: float | None = None
    also_on_base: bool = False


@dataclass
class Block:
    """A reason to block that no single case carries."""

    kind: BlockKind
    message: str
    base: float | None = None
    candidate: float | None = None


@dataclass
class Side:
    scores: dict[str, float | None] = field(default_factory=lambda: {"mean": None})
    overall_mean: float | None = (
        None  # over all that it measured; `scores` covers the cases that both sides did
    )
    runs: list[str] = field(default_factory=list)
    commit: str | None = None
    agent: str | None = None
    model: str | None = None
    trials: int = 0
    cases: int = 0
    cost_usd: float | None = None  # of one trial


@dataclass
class Accepted:
    id: str
    reason: str
    changes: list[str]  # each in a few words
    merged: bool = False  # already on the base, waiting for its promotion


@dataclass
class SuiteTest:
    """The test of the mean over the calibrated cases."""

    state: str
    p_value: float | None
    base: float
    candidate: float


@dataclass
class SuiteReport:
    name: str
    verdict: Verdict = "pass"
    status: Status = "measured"
    error: str | None = None
    baseline: str | None = None  # the file
    has_baseline: bool = False
    calibrated: bool = False
    base: Side = field(default_factory=Side)
    candidate: Side = field(default_factory=Side)
    counts: dict[str, int] = field(default_factory=dict)
    blocks: list[Block] = field(default_factory=list)
    accepted: list[Accepted] = field(default_factory=list)
    suite_test: SuiteTest | None = None
    notes: list[str] = field(default_factory=list)
    edited_files: list[str] = field(default_factory=list)
    since: str | None = None  # the release that it was compared with
    executions: int = 0  # cases run for this report
    spent_usd: float | None = None
    reused_executions: int = 0
    saved_usd: float | None = None
    appeals_left: int = 0
    wanted: dict[str, int] = field(
        default_factory=dict
    )  # trials that would settle what is still open
    baseline_edits: list[CaseDiff] = field(default_factory=list)
    cases: list[CaseDiff] = field(default_factory=list)

    def conclude(self) -> "SuiteReport":
        """Derives the counts and the verdict; call it again after any addition."""
        self.counts = dict.fromkeys(CHANGES, 0)
        blocking = {edit.id for edit in self.baseline_edits if edit.blocking}
        for case in self.cases:
            self.counts[case.change] += 1
            if case.blocking:
                blocking.add(case.id)
        self.counts["blocking"] = len(blocking)
        for (
            acceptance
        ) in self.accepted:  # a run and an edit of the baseline may show the same change
            acceptance.changes = list(dict.fromkeys(acceptance.changes))
        self.counts["accepted"] = sum(len(acceptance.changes) for acceptance in self.accepted)
        self.verdict = "error" if self.error else "block" if blocking or self.blocks else "pass"
        return self


@dataclass
class Report:
    verdict: Verdict = "pass"
    suites: list[SuiteReport] = field(default_factory=list)
    format: Literal[1] = 1
    kind: Literal["check", "compare", "promotion", "calibration", "release", "run"] = "check"
    error: str | None = None
    commit: str | None = None
    base_commit: str | None = None
    gate_changes: list[str] = field(default_factory=list)
    blocks: list[Block] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    partial: bool = False  # a release of only some suites, whose pass does not speak for the tag
    report_only: bool = False
    pull_request: int | None = None
    keyless: bool = False  # the job had no secrets: a fork's, or Dependabot's

    def conclude(self) -> "Report":
        verdicts = {suite.conclude().verdict for suite in self.suites}
        failed = self.error or "error" in verdicts
        self.verdict = (
            "error" if failed else "block" if self.blocks or "block" in verdicts else "pass"
        )
        return self

    def count(self, name: str) -> int:
        return sum(suite.counts.get(name, 0) for suite in self.suites)
