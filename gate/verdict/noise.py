"""Puts a calibrated suite's cases to the statistics, and relabels them by the outcome."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from gate.model.acceptance import Acceptance
from gate.model.case import Case, measured_scores
from gate.model.entry import BaselineEntry, trials_of
from gate.model.evidence import Evidence, failures, measured_by_case
from gate.model.policy import Policy
from gate.model.report import CaseDiff, Change
from gate.model.run import Run
from gate.model.verdicts import SHARED, THE_CASE, Outcomes, mean_scores, outcomes, shared_judges
from gate.stats.accepted import suite_within
from gate.stats.allocate import MOST_BATCHES, Allowance
from gate.stats.engine import Batch, CaseOutcome, Done, Engine
from gate.stats.summary import trials_by_case
from gate.verdict.acceptances import accepted_definitions, covering
from gate.verdict.fixed_trials import TOO_FEW

_CHANGES: dict[str, Change] = {
    "dropped": "regressed",
    "unsettled": "regressed",
    "flaky": "flaky",
    "improved": "improved",
    "held": "unchanged",
}


class NoiseTest:
    """The cases that have a history to be weighed against, and their trials so far."""

    def __init__(
        self,
        diffs: Sequence[CaseDiff],
        entries: Mapping[str, BaselineEntry],
        evidence: Evidence,
        policy: Policy,
        acceptances: Sequence[Acceptance],
        seek_improvements: bool,
        dispersion: float | None,
    ) -> None:
        self._evidence, self._policy = evidence, policy
        # Once its new definition is accepted, a case is held to its history like any other.
        redefined = accepted_definitions(diffs, acceptances)
        weighed = [diff for diff in diffs if _is_weighed(diff, diff.id in redefined)]
        history = {diff.id: diff.history or [] for diff in weighed}
        self._shared: dict[str, set[str]] = {}  # by case, the judges whose mean is tested
        verdicts = {
            diff.id: self._history_of(diff, entries[diff.was or diff.id]) for diff in weighed
        }
        covered = covering(diffs, acceptances, policy.tolerance)
        accepted = {name: one.to or 0.0 for name, (_, one) in covered.items() if name in history}
        verdicts = {name: own for name, own in verdicts.items() if own}
        self.engine = Engine(
            history, policy.tolerance, accepted, seek_improvements, verdicts, dispersion=dispersion
        )

    def _history_of(self, diff: CaseDiff, entry: BaselineEntry) -> Outcomes:
        """Return the past of each verdict that says more than the case's score."""
        trials = self._evidence.measured_trials.get(diff.id, [])
        has_verdict = any(case.get("passed") is not None for case in (entry, *trials))
        if not entry.get("scores") and not has_verdict:
            return {}
        before = trials_of(entry)
        history = outcomes(before, only_whole=True)
        if not has_verdict:
            history.pop(THE_CASE, None)
        if shared := shared_judges(before, trials):
            self._shared[diff.id], history[SHARED] = shared, mean_scores(before, shared)
        return {name: past for name, past in history.items() if len(past) > 1}

    def _outcomes(self, name: str, trials: Sequence[Case]) -> Outcomes:
        shared = self._shared.get(name)
        return outcomes(trials) | ({SHARED: mean_scores(trials, shared)} if shared else {})

    @cached_property
    def batches(self) -> list[Batch]:
        return [self.as_batch(runs) for runs in self._evidence.judged_batches]

    def as_batch(self, runs: Sequence[Run]) -> Batch:
        trials = measured_by_case(runs)
        return Batch(
            {name: [case["score"] or 0.0 for case in own] for name, own in trials.items()},
            sum(map(len, trials.values())),
            {
                name: self._outcomes(name, own)
                for name, own in trials.items()
                if name in self.engine.verdicts
            },
        )

    @property
    def allowance(self) -> Allowance:
        """Return what `max_runs` leaves for confirmation. What failed takes none of it."""
        evidence = self._evidence
        confirming = evidence.batches("confirmation")
        scored = sum(len(measured_scores(run.cases)) for runs in confirming for run in runs)
        spent = sum(len(run.cases) for run in evidence.first) + scored
        executions = int(self._policy.max_runs * len(evidence.lead.cases)) - spent
        whole = [runs for runs in confirming if not failures(runs)]
        return Allowance(max(0, executions), MOST_BATCHES - 1 - len(whole))

    @property
    def has_open_doubt(self) -> bool:
        """Return True if a possible drop still calls for trials that `max_runs` allows."""
        engine = replace(self.engine, seek_improvements=False)
        return not isinstance(engine.decide(self.batches, self.allowance), Done)

    @cached_property
    def outcome(self) -> Done:
        return self.engine.conclude(self.batches)

    def relabel(self, diffs: Sequence[CaseDiff]) -> list[CaseDiff]:
        found = self.outcome.cases
        return [_relabel(diff, found[diff.id]) if diff.id in found else diff for diff in diffs]

    def mean_within(self, accepted: float) -> bool:
        """Return True if the suite's mean is no worse than an accepted one."""
        history = {name: self.engine.history[name] for name in self.outcome.cases}
        trials = trials_by_case(history, [batch.scores for batch in self.batches])
        return suite_within(history, trials, accepted)


def _is_weighed(diff: CaseDiff, definition_accepted: bool) -> bool:
    if diff.quarantined or len(diff.history or ()) < 2:
        return False
    return definition_accepted or diff.change in ("regressed", "improved", "unchanged")


def _relabel(diff: CaseDiff, outcome: CaseOutcome) -> CaseDiff:
    change = _CHANGES[outcome.state]
    verdicts = [one._replace(confirmed=one.name in outcome.failing) for one in diff.verdicts]
    diff = diff._replace(p_value=outcome.p_value, verdicts=verdicts)
    if diff.change == "redefined":
        return diff._replace(within_noise=change != "regressed")
    why = TOO_FEW if outcome.state == "unsettled" else None
    return diff._replace(change=change, why=why)
