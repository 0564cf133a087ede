"""Works out the next baseline from the old one and the evidence, so a check can do it again."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from gate.model.acceptance import Acceptance, CaseChange, RuleChange, changes_of
from gate.model.baseline import Baseline, BaselineEntry, BaselineInfo, to_entry
from gate.model.case import Case, judge_name, judge_scores, total_cost
from gate.model.evidence import Evidence, as_scored, scores_by_case
from gate.model.policy import Policy
from gate.model.report import CaseDiff, SuiteReport
from gate.model.run import Run
from gate.verdict.acceptances import expand_bulk, unaccepted
from gate.verdict.judge import judge

COST_DRIFT = 0.25  # stored costs predict the next check's, so they are renewed when this far off
_STARTS_ANEW = ("new", "redefined")


@dataclass(frozen=True)
class Promotion:
    name: str
    old: Baseline | None
    evidence: Evidence
    policy: Policy
    acceptances: Sequence[Acceptance] = ()  # the unspent ones
    # A merge spends every acceptance that it brought, or one could wait for a later regression.
    spend_all: bool = True

    @cached_property
    def report(self) -> SuiteReport:
        facts = self.name, self.old, self.evidence, self.policy, self.acceptances
        return judge(*facts, seek_improvements=True)

    @cached_property
    def scored(self) -> Evidence:
        return as_scored(self.evidence, self.policy.scored_errors)

    @property
    def full_history(self) -> int:
        return (self.old.info.trials or 0) if self.old else 0

    @cached_property
    def spending(self) -> list[Acceptance]:
        """Return the acceptances that this promotion spends. A release needs each case named."""
        used = {accepted.id for accepted in self.report.accepted}
        spending = [one for one in self.acceptances if self.spend_all or one.id in used]
        return expand_bulk(spending, self.report.cases)

    def _spends(self, kind: str) -> bool:
        return any(change.kind == kind for _, change in changes_of(self.spending, RuleChange))

    @cached_property
    def _renewed(self) -> dict[str, CaseDiff]:
        """Return the cases whose history is measured afresh. All other history stays as it is."""
        if not self.full_history:
            return {}
        everything = self._spends("suite-drop")
        changes = changes_of(self.spending, CaseChange)
        named = {change.id for _, change in changes if change.kind == "regressed"}
        renewed = {}
        for diff in self.report.cases:
            moved = diff.accepted or diff.id in named or diff.change in (*_STARTS_ANEW, "improved")
            if diff.candidate is not None and (everything or moved or not diff.history):
                renewed[diff.id] = diff
        return renewed

    @cached_property
    def _fresh_scores(self) -> dict[str, list[float]]:
        """Return the unbiased scores of each renewed case.

        Trials that showed a change were picked for being extreme, so only a new case's count.
        """
        later = scores_by_case(self.scored.with_role("history"))
        fresh = {}
        for name, diff in self._renewed.items():
            judged = _trials(diff) if diff.change in _STARTS_ANEW else []
            fresh[name] = judged + later.get(name, [])
        return fresh

    def wanted(self) -> dict[str, int]:
        """Return the trials that the renewed histories still lack."""
        if self.policy.max_runs <= 1:
            return {}
        full = self.full_history
        return {
            name: full - len(had) for name, had in self._fresh_scores.items() if len(had) < full
        }

    def baseline(self) -> Baseline:
        before = self.old.by_id() if self.old else {}
        cases = {case["id"]: case for run in reversed(self.scored.first) for case in run.cases}
        was, now = total_cost(before.values()) or 0, total_cost(self.scored.lead.cases) or 0
        renew_costs = self._spends("cost") or abs(now - was) > COST_DRIFT * was
        entries = []
        for diff in self.report.cases:
            if diff.candidate is not None:
                old = before.get(diff.was or diff.id)
                entry = self._entry(diff, cases[diff.id], old)
                if old and "usage" in old and not renew_costs:
                    entry["usage"] = old["usage"]
                entries.append(entry)
        promoted = self.record(self.scored.lead, entries, self.full_history or None)
        if self.drops_left_out():
            # It does not stand for this state, which must not be skipped as measured.
            return replace(promoted, info=replace(promoted.info, digest=None))
        return promoted

    def _entry(self, diff: CaseDiff, case: Case, old: BaselineEntry | None) -> BaselineEntry:
        entry = to_entry(case)
        entry["score"] = diff.candidate  # the mean, where the runner repeated the case
        if diff.id in self._renewed:
            history = self._fresh_scores[diff.id]
            if diff.change not in _STARTS_ANEW:
                history = history + _trials(diff)
            if len(history) > 1:
                entry["history"] = history[: self.full_history]
        elif old and "history" in old:
            return _carried_over(old, entry)
        return entry

    def drops_left_out(self) -> list[str]:
        """Return what fell with no acceptance, and so keeps its history."""
        fallen = [diff.id for diff in unaccepted(self.report.cases, "regressed") if diff.history]
        if any(finding.kind == "suite-drop" for finding in self.report.findings):
            fallen.append("the suite as a whole")
        return fallen

    def record(self, lead: Run, entries: list[BaselineEntry], trials: int | None) -> Baseline:
        """Make a baseline of these entries, which says what it was made from."""
        info = BaselineInfo(
            suite=self.name,
            runner=lead.casegate.runner,
            digest=lead.casegate.digest,
            setting=lead.casegate.setting,
            own_files=lead.casegate.own_files,
            method=lead.casegate.method,
            runs=sorted(run.id for run in self.evidence.runs if run.id),
            trials=trials,
        )
        spent = [*(self.old.spent if self.old else ()), *self.spending]
        entries = sorted(entries, key=lambda entry: entry["id"])
        return Baseline(entries, info, spent, lead.id, lead.candidate)


def _trials(diff: CaseDiff) -> list[float]:
    return diff.trials or [diff.candidate or 0.0]


def _carried_over(old: BaselineEntry, new: BaselineEntry) -> BaselineEntry:
    """Take what the case is from the run, and keep its scores, so that noise makes no commit."""
    known = judge_scores(old)
    added = [judge for judge in new.get("scores") or () if judge_name(judge) not in known]
    carried = new | {"score": old["score"], "history": old["history"]}
    if judges := (old.get("scores") or []) + added:
        carried["scores"] = judges
    return carried


def differs(old: Baseline | None, new: Baseline) -> bool:
    """Return True if the new baseline is worth a commit. Coming from another run is not."""
    return old is None or _substance(old) != _substance(new)


def _substance(baseline: Baseline) -> object:
    info = baseline.info
    measurement = info.suite, info.setting, info.method, info.trials, baseline.candidate.model
    return baseline.entries, baseline.spent, measurement
