"""Works out the next baseline from the old one and the evidence, so a check can do it again."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from gate.model.acceptance import Acceptance, CaseChange, RuleChange, changes_of
from gate.model.baseline import Baseline, BaselineInfo
from gate.model.case import Case, judge_model, judge_name
from gate.model.entry import BaselineEntry, carried_over, knows_its_judges, to_entry, trials_of
from gate.model.evidence import Evidence, measured_by_case
from gate.model.policy import Policy
from gate.model.report import CaseDiff, SuiteReport
from gate.model.run import Run
from gate.model.verdicts import outcomes
from gate.verdict.acceptances import acceptable_as, expand_bulk, unaccepted
from gate.verdict.comparison import Comparison
from gate.verdict.judge import report_on
from gate.verdict.usage_levels import with_usage_levels

_STARTS_ANEW = ("new", "redefined")


@dataclass(frozen=True)
class Promotion:
    name: str
    old: Baseline | None
    evidence: Evidence
    policy: Policy
    acceptances: Sequence[Acceptance] = ()  # the unspent ones
    # The ids of those that are not merged yet, which are spent only if they are used. All others
    # are spent in any case, or one could wait for a later regression.
    unmerged: Collection[str] = ()

    @cached_property
    def comparison(self) -> Comparison:
        facts = self.old, self.evidence, self.policy, self.acceptances
        return Comparison(*facts, seek_improvements=True)

    @cached_property
    def report(self) -> SuiteReport:
        return report_on(self.name, self.comparison)

    @property
    def scored(self) -> Evidence:
        return self.comparison.evidence

    @property
    def full_history(self) -> int:
        return (self.old.info.trials or 0) if self.old else 0

    @cached_property
    def spending(self) -> list[Acceptance]:
        """Return the acceptances that this promotion spends. A release needs each case named."""
        used = {accepted.id for accepted in self.report.accepted}
        waiting = set(self.unmerged) - used if self.old else set()
        spending = [one for one in self.acceptances if one.id not in waiting]
        return expand_bulk(spending, self.report.cases)

    def spends(self, kind: str) -> bool:
        return any(change.kind == kind for _, change in changes_of(self.spending, RuleChange))

    @cached_property
    def set_aside(self) -> dict[str, BaselineEntry | None]:
        """Return the quarantined cases, each with the entry that it keeps, if it has one."""
        diffs = (diff for diff in self.report.cases if diff.quarantined and not diff.accepted)
        return {
            diff.id: None if diff.change == "removed" else self._old_entry(diff) for diff in diffs
        }

    @cached_property
    def _promoted(self) -> list[CaseDiff]:
        measured = (diff for diff in self.report.cases if diff.candidate is not None)
        return [diff for diff in measured if diff.id not in self.set_aside]

    def _old_entry(self, diff: CaseDiff) -> BaselineEntry | None:
        entry = self.comparison.entries.get(diff.was or diff.id)
        return None if entry is None else entry | {"id": diff.id}

    @cached_property
    def _moved(self) -> set[str]:
        """Return the cases whose history no longer holds. All other history stays as it is."""
        everything = self.spends("suite-drop") or self.comparison.method_acceptance
        changes = changes_of(self.spending, CaseChange)
        named = {change.id for _, change in changes if change.kind == "regressed"}
        moved = set()
        for diff in self._promoted:
            changed = (
                diff.accepted or diff.id in named or diff.change in (*_STARTS_ANEW, "improved")
            )
            if everything or changed or not diff.history:
                moved.add(diff.id)
        return moved

    @cached_property
    def _fresh_trials(self) -> dict[str, list[Case]]:
        """Return the unbiased trials of each case whose history is to be measured again.

        Trials that showed a change were picked for being extreme, so only a new case's count.
        """
        if not self.full_history:
            return {}
        later = measured_by_case(self.scored.with_role("history"))
        fresh = {}
        for diff in self._promoted:
            judged, old = self.scored.measured_trials[diff.id], self._old_entry(diff)
            outdated = old and not diff.blocking and _has_other_judges(old, judged[0])
            if diff.id in self._moved or outdated:
                counted = judged if diff.change in _STARTS_ANEW else []
                fresh[diff.id] = counted + later.get(diff.id, [])
        return fresh

    @property
    def renewed(self) -> set[str]:
        """Return the cases whose history is measured again, or that have a new id."""
        return {*self._fresh_trials, *(diff.id for diff in self._promoted if diff.was)}

    @property
    def removals(self) -> list[CaseDiff]:
        return [diff for diff in self.report.cases if acceptable_as(diff) == "removed"]

    def wanted(self) -> dict[str, int]:
        """Return the trials that the renewed histories still lack."""
        if self.policy.max_runs <= 1:
            return {}
        full = self.full_history
        return {
            name: full - len(had) for name, had in self._fresh_trials.items() if len(had) < full
        }

    def baseline(self) -> Baseline:
        entries = [self._entry(diff, self._old_entry(diff)) for diff in self._promoted]
        promoted = self.record(self.scored.lead, entries, self.full_history or None)
        if self.drops_left_out():
            # It does not stand for this state, which must not be skipped as measured.
            return replace(promoted, info=replace(promoted.info, digest=None))
        return promoted

    def _entry(self, diff: CaseDiff, old: BaselineEntry | None) -> BaselineEntry:
        judged, full = self.scored.measured_trials[diff.id], self.full_history
        fresh = self._fresh_trials.get(diff.id, [])
        if not full:
            return to_entry(judged)
        if old and diff.id not in self._moved and len(fresh) < full:
            return carried_over(old, to_entry(judged[:1]))
        if diff.change not in _STARTS_ANEW:
            fresh = fresh + judged
        return to_entry(fresh[:full], calibrated=True)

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
            digest=None if lead.casegate.ad_hoc else lead.casegate.digest,
            setting=lead.casegate.setting,
            method=lead.casegate.method,
            runs=sorted(run.id for run in self.evidence.runs if run.id),
            trials=trials,
            calibrated_on=self.old.info.calibrated_on if self.old else None,
        )
        spent = [*(self.old.spent if self.old else ()), *self.spending]
        entries = [*entries, *filter(None, self.set_aside.values())]
        entries.sort(key=lambda entry: entry["id"])
        baseline = Baseline(entries, info, spent, lead.id, lead.candidate)
        return with_usage_levels(baseline, self.comparison, self.spending)


def _has_other_judges(entry: BaselineEntry, case: Case) -> bool:
    """Return True if the case now has a judge, a verdict or a judge's model with no history."""
    if judge_model(entry) and judge_model(entry) != judge_model(case):
        return True
    if not case.get("scores") and case.get("passed") is None:
        return False
    if not knows_its_judges(entry):
        return True
    known = {judge_name(judge) for judge in entry.get("scores") or ()}
    if any(judge_name(judge) not in known for judge in case.get("scores") or ()):
        return True
    if entry.get("passed") is not None or case.get("passed") is None:
        return False
    return not outcomes([case]).keys() <= outcomes(trials_of(entry), only_whole=True).keys()


def differs(old: Baseline | None, new: Baseline) -> bool:
    """Return True if the new baseline is worth a commit. Coming from another run is not."""
    return old is None or _substance(old) != _substance(new)


def _substance(baseline: Baseline) -> object:
    info = baseline.info
    measurement = info.suite, info.setting, info.method, info.trials, baseline.candidate.model
    return baseline.entries, baseline.spent, measurement, info.usage_noise
