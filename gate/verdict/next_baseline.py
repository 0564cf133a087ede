"""Works out the next baseline from the old one and the evidence, so a check can do it again."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from gate.model.acceptance import Acceptance, CaseChange, RuleChange, changes_of
from gate.model.baseline import Baseline, BaselineInfo
from gate.model.case import Case, judge_model, judge_name, measured_scores
from gate.model.entry import BaselineEntry, carried_over, knows_its_judges, to_entry, trials_of
from gate.model.evidence import Evidence, measured_by_case
from gate.model.policy import Policy
from gate.model.report import CaseDiff, SuiteReport
from gate.model.run import Run
from gate.model.verdicts import outcomes
from gate.stats.renewal import changed_cases
from gate.verdict.acceptances import acceptable_as, expand_bulk, unaccepted
from gate.verdict.comparison import Comparison
from gate.verdict.judge import report_on
from gate.verdict.usage_levels import with_usage_levels

_FIRST_LOOK = 2  # trials of every case, after a change that was meant to alter one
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
    def accepted_drops(self) -> set[str]:
        changes = changes_of(self.spending, CaseChange)
        return {change.id for _, change in changes if change.kind == "regressed"}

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
        """Return the cases whose history is known not to hold any more."""
        everything = self.spends("suite-drop") or self.comparison.method_acceptance
        moved = set()
        for diff in self._promoted:
            accepted = diff.accepted or diff.id in self.accepted_drops
            changed = accepted or diff.change in (*_STARTS_ANEW, "improved")
            if everything or changed or not diff.history:
                moved.add(diff.id)
        return moved

    @cached_property
    def _outdated(self) -> set[str]:
        """Return the other cases that have a judge with no history."""
        trials = self.scored.measured_trials
        return {
            diff.id
            for diff in self._promoted
            if diff.id not in self._moved
            and not diff.blocking
            and (old := self._old_entry(diff))
            and _has_other_judges(old, trials[diff.id][0])
        }

    @cached_property
    def has_new_model(self) -> bool:
        was, now = self.old and self.old.candidate.model, self.scored.lead.candidate.model
        return bool(was and now and was != now)

    @cached_property
    def _doubted(self) -> set[str]:
        """Return the remaining cases, if the agent was changed in a way that may have moved all."""
        if not self.has_new_model and not self.accepted_drops:
            return set()
        return {diff.id for diff in self._promoted} - self._moved - self._outdated

    @cached_property
    def _fresh_trials(self) -> dict[str, list[Case]]:
        """Return the unbiased trials of each case that is to be measured again.

        Trials that showed a change were picked for being extreme, so only a new case's count.
        """
        if not self.full_history:
            return {}
        later = measured_by_case(self.scored.with_role("history"))
        fresh = {}
        for diff in self._promoted:
            judged, again = self.scored.measured_trials[diff.id], later.get(diff.id, [])
            if diff.change in _STARTS_ANEW:
                fresh[diff.id] = judged + again
            elif diff.id in self._moved:
                fresh[diff.id] = again
            elif diff.id in self._outdated or diff.id in self._doubted:
                fresh[diff.id] = judged[:1] + again
        return fresh

    def _enough(self, name: str) -> int:
        """Return how many fresh trials a case needs."""
        return self._enough_if_doubted if name in self._doubted else self.full_history

    @cached_property
    def _enough_if_doubted(self) -> int:
        """Return two while nothing else seems to have changed, and else one check's budget."""
        is_broad = self.has_new_model or len(self.accepted_drops) > 1 or self._changed(_FIRST_LOOK)
        most = min(self.full_history, int(self.policy.max_runs))
        return most if is_broad else min(most, _FIRST_LOOK)

    def _changed(self, trials: int) -> set[str]:
        """Return the doubted cases that their first fresh trials show to have changed."""
        fresh = {name: self._fresh_trials.get(name, []) for name in self._doubted}
        scores = {n: measured_scores(own[:trials]) for n, own in fresh.items() if own[trials - 1 :]}
        history = {diff.id: diff.history or [] for diff in self._promoted if diff.id in scores}
        return changed_cases(history, scores, new_model=self.has_new_model) if scores else set()

    @cached_property
    def _restarted(self) -> set[str]:
        """Return the cases whose history starts anew. All other history stays as it is."""
        fresh, full = self._fresh_trials, self.full_history
        outdated = {name for name in self._outdated if len(fresh.get(name, ())) >= full}
        return self._moved | outdated | self._changed(max(_FIRST_LOOK, self._enough_if_doubted))

    @property
    def renewed(self) -> set[str]:
        """Return the cases whose history is measured again, or that have a new id."""
        return {*self._restarted, *(diff.id for diff in self._promoted if diff.was)}

    @property
    def removals(self) -> list[CaseDiff]:
        return [diff for diff in self.report.cases if acceptable_as(diff) == "removed"]

    def wanted(self) -> dict[str, int]:
        """Return the trials that the renewed histories still lack."""
        if self.policy.max_runs <= 1:
            return {}
        lacking = {name: self._enough(name) - len(had) for name, had in self._fresh_trials.items()}
        return {name: count for name, count in lacking.items() if count > 0}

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
        if old and diff.id not in self._restarted:
            return carried_over(old, to_entry(judged[:1]))
        if diff.id in self._moved and diff.change not in _STARTS_ANEW:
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
    return old is None or substance(old) != substance(new)


def substance(baseline: Baseline) -> object:
    """Return all in a baseline that bears on a verdict."""
    info = baseline.info
    measurement = info.suite, info.setting, info.method, info.trials, baseline.candidate.model
    return baseline.entries, baseline.spent, measurement, info.usage_noise
