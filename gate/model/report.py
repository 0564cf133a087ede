"""What a comparison and a verdict find. Every report format is a view of these values."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, NamedTuple, get_args

from gate.model.acceptance import CaseChange, RuleChange
from gate.model.case import SKIPPED, Case

Verdict = Literal["pass", "block", "error"]
EXIT_CODES: dict[Verdict, int] = {"pass": 0, "block": 1, "error": 2}

Change = Literal[
    "regressed", "incomplete", "removed", "redefined", "flaky", "improved", "new", "unchanged"
]
CHANGES: tuple[Change, ...] = get_args(Change)
BLOCKING_CHANGES = CHANGES[:4]
COMPARED_CHANGES = ("regressed", "flaky", "improved", "unchanged")  # both sides have a like score

Status = Literal[
    "measured", "reused", "skipped", "gate-change", "recomputed", "deleted", "not-measured"
]
ReportKind = Literal["check", "compare", "promotion", "calibration", "release", "run"]


class VerdictDrop(NamedTuple):
    """A case or one of its judges passes less often than it did, or its shared judges fell."""

    name: str
    history: list[float]
    trials: list[float]
    confirmed: bool = True  # it is not within its noise


class CaseDiff(NamedTuple):  # a tuple, since those are built several times as fast as dataclasses
    id: str
    change: Change
    base: float | None
    candidate: float | None
    detail: Case | None = None  # the trial that best explains the change
    trials: list[float] | None = None  # every score, when there is a history or more than one
    history: list[float] | None = None
    why: str | None = None
    was: str | None = None  # its id in the baseline, where that differs
    definition: str | None = None  # of a redefined case; an acceptance is bound to it
    accepted: str | None = None  # the reason
    p_value: float | None = None
    verdicts: Sequence[VerdictDrop] = ()
    quarantined: str | None = None  # the reason
    within_noise: bool = False  # a redefined case that scores as its history would have it
    also_on_base: bool = False  # a known regression, and no worse here than on the default branch
    passes_on_base: bool = False  # the default branch was asked within a day, and passes it
    before: Case | None = None  # a trial of the other side, to show beside `detail`
    blocked_by_rule: bool = False  # a rule such as must_pass blocks it, whatever its change
    attempts: Sequence[Case] = ()  # of a changed case that ran more than once, failed ones too

    @property
    def error(self) -> str | None:
        return self.detail.get("error") if self.detail else None

    @property
    def is_skipped(self) -> bool:
        return self.change == "incomplete" and self.error == SKIPPED

    @property
    def is_excused(self) -> bool:
        return bool(self.accepted or self.quarantined or self.also_on_base)

    @property
    def blocking(self) -> bool:
        if self.change not in BLOCKING_CHANGES or self.is_excused:
            return self.blocked_by_rule
        return not (self.is_skipped and self.base is None)


class Finding(NamedTuple):
    """A reason to block that no single case's change carries."""

    kind: str
    title: str  # a few words for the headline
    message: str
    remedy: str | None = None  # how to unblock
    acceptable: bool = False  # an acceptance can allow the move from `base` to `candidate`
    base: float | None = None
    candidate: float | None = None


@dataclass(frozen=True)
class Side:
    mean: float | None = None  # over the cases that both sides measured
    overall_mean: float | None = None  # over all that this side measured
    runs: list[str] = field(default_factory=list)
    commit: str | None = None
    agent: str | None = None
    model: str | None = None
    trials: int = 0
    cases: int = 0
    cost_usd: float | None = None  # of one trial
    judge_models: list[str] = field(default_factory=list)
    # Like the cost, these are of one trial of the cases that both sides have the figure for.
    input_tokens: int | None = None
    output_tokens: int | None = None
    duration_ms: float | None = None  # the sum over the cases, however many ran at once
    cost_lacks: list[str] = field(default_factory=list)  # each in a few words, as "3 of 20 cases"


class Accepted(NamedTuple):
    id: str
    reason: str
    changes: list[str]  # each in a few words
    merged: bool = False  # already on the base, waiting for its promotion


class SuiteTest(NamedTuple):
    """The test of the mean over the calibrated cases."""

    state: str
    p_value: float | None
    base: float
    candidate: float


class KnownRegression(NamedTuple):
    """A fall on the default branch that nobody has fixed or accepted, so it is not protected."""

    id: str | None  # None for the suite as a whole
    level: float
    now: float
    began: list[str]  # the commits among which it began, oldest first; none for a drift
    excuses: bool = False  # its evidence is fresh enough to excuse a change
    found_at: str = ""


class Question(NamedTuple):
    """What the default branch should measure afresh before a change is blamed."""

    cases: list[str]  # empty for the whole suite
    after: int  # the number of the latest update that the check saw


class Difference(NamedTuple):
    """The candidate's mean less the base's, with a 95% interval for running these cases again."""

    mean: float
    low: float
    high: float

    @property
    def is_real(self) -> bool:
        return self.low > 0 or self.high < 0


class Group(NamedTuple):
    """The mean on each side of one judge, or of the cases with one tag."""

    name: str
    base: float | None
    candidate: float | None
    cases: int
    rose: int  # how many of its cases score higher than they did, beyond noise or not
    fell: int
    report_only: bool = False  # a judge that is never scored, so its means are on its own scale


@dataclass(frozen=True)
class SuiteReport:
    name: str
    status: Status = "measured"
    error: str | None = None
    baseline: str | None = None  # the file
    has_baseline: bool = False
    added: bool = False  # the change adds this suite to the config
    calibrated: bool = False
    base: Side = field(default_factory=Side)
    candidate: Side = field(default_factory=Side)
    findings: list[Finding] = field(default_factory=list)
    accepted: list[Accepted] = field(default_factory=list)
    suite_test: SuiteTest | None = None
    difference: Difference | None = None  # None when it cannot be told
    by_judge: list[Group] = field(default_factory=list)
    by_tag: list[Group] = field(default_factory=list)
    only: list[str] = field(default_factory=list)  # the patterns of `--only`: it is partial
    settings: list[str] = field(default_factory=list)  # TOML that would cure incomplete cases
    warnings: list[str] = field(default_factory=list)  # they block nothing, and are said first
    notes: list[str] = field(default_factory=list)
    edited_files: list[str] = field(default_factory=list)
    since: str | None = None  # the release that it was compared with
    executions: int = 0  # cases run for this report
    spent_usd: float | None = None
    reused_executions: int = 0
    saved_usd: float | None = None
    appeals_left: int = 0
    known: list[KnownRegression] = field(default_factory=list)
    question: Question | None = None
    # What would block next, once all that blocks now had been accepted.
    blocks_next: list[CaseChange | RuleChange] = field(default_factory=list)
    baseline_edits: list[CaseDiff] = field(default_factory=list)
    cases: list[CaseDiff] = field(default_factory=list)

    @property
    def reported(self) -> list[Group]:
        return [judge for judge in self.by_judge if judge.report_only]

    @cached_property
    def changed(self) -> list[CaseDiff]:
        """Return the cases that a report has something to say about."""
        return [
            diff
            for diff in self.cases
            if diff.change != "unchanged" or diff.blocked_by_rule or diff.quarantined
        ]

    @cached_property
    def blocking(self) -> list[CaseDiff]:
        return [diff for diff in self.changed + self.baseline_edits if diff.blocking]

    @cached_property
    def counts(self) -> dict[str, int]:
        changes = [diff.change for diff in self.changed]
        counts: dict[str, int] = {change: changes.count(change) for change in CHANGES}
        counts["unchanged"] += len(self.cases) - len(changes)
        counts["blocking"] = len({diff.id for diff in self.blocking})
        counts["accepted"] = sum(len(acceptance.changes) for acceptance in self.accepted)
        return counts

    @property
    def verdict(self) -> Verdict:
        if self.error:
            return "error"
        return "block" if self.blocking or self.findings else "pass"

    def with_notes(self, *notes: str) -> "SuiteReport":
        return replace(self, notes=[*self.notes, *notes])

    def with_accepted(self, more: list[Accepted]) -> "SuiteReport":
        """Add accepted changes, listing each acceptance and each of its changes once."""
        changes: dict[str, dict[str, None]] = {}
        firsts: dict[str, Accepted] = {}
        for one in self.accepted + more:
            firsts.setdefault(one.id, one)
            changes.setdefault(one.id, {}).update(dict.fromkeys(one.changes))
        merged = [one._replace(changes=list(changes[one.id])) for one in firsts.values()]
        return replace(self, accepted=merged)


@dataclass(frozen=True)
class Report:
    suites: list[SuiteReport] = field(default_factory=list)
    kind: ReportKind = "check"
    error: str | None = None
    commit: str | None = None
    base_commit: str | None = None
    gate_changes: list[str] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    partial: bool = False  # a release of only some suites, whose pass does not speak for the tag
    report_only: bool = False
    pull_request: int | None = None
    needs_review: bool = False  # an acceptance would need another writer's approval
    keyless: bool = False  # it may have failed for want of secrets: a fork's, or Dependabot's

    @property
    def verdict(self) -> Verdict:
        verdicts = {suite.verdict for suite in self.suites}
        if self.error or "error" in verdicts:
            return "error"
        return "block" if self.findings or "block" in verdicts else "pass"

    @property
    def warnings(self) -> list[str]:
        return list(dict.fromkeys(text for suite in self.suites for text in suite.warnings))

    def count(self, name: str) -> int:
        return sum(suite.counts[name] for suite in self.suites)

    def with_notes(self, *notes: str) -> "Report":
        return replace(self, notes=[*self.notes, *notes])
