"""Puts a calibrated suite's cases to the statistics, and relabels them by the outcome."""

from collections.abc import Sequence
from functools import cached_property

from gate.model.acceptance import Acceptance
from gate.model.evidence import Evidence, scores_by_case
from gate.model.policy import Policy
from gate.model.report import CaseDiff, Change
from gate.model.run import Run
from gate.stats.accepted import suite_within
from gate.stats.allocate import MOST_BATCHES, Allowance
from gate.stats.engine import Batch, CaseOutcome, Done, Engine
from gate.stats.summary import trials_by_case
from gate.verdict.acceptances import covering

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
        evidence: Evidence,
        policy: Policy,
        acceptances: Sequence[Acceptance],
        seek_improvements: bool,
    ) -> None:
        self._evidence, self._policy = evidence, policy
        history = {diff.id: diff.history for diff in diffs if diff.history and _is_weighed(diff)}
        covered = covering(diffs, acceptances, policy.tolerance)
        accepted = {name: one.to or 0.0 for name, (_, one) in covered.items() if name in history}
        self.engine = Engine(history, policy.tolerance, accepted, seek_improvements)

    @cached_property
    def batches(self) -> list[Batch]:
        return [self.as_batch(runs) for runs in self._evidence.judged_batches]

    def as_batch(self, runs: Sequence[Run]) -> Batch:
        return Batch(scores_by_case(runs), sum(len(run.cases) for run in runs))

    @property
    def allowance(self) -> Allowance:
        """Return what `max_runs` leaves for confirmation."""
        evidence = self._evidence
        confirming = evidence.batches("confirmation")
        spent = sum(len(run.cases) for batch in [evidence.first, *confirming] for run in batch)
        executions = int(self._policy.max_runs * len(evidence.lead.cases)) - spent
        return Allowance(max(0, executions), MOST_BATCHES - 1 - len(confirming))

    @cached_property
    def outcome(self) -> Done:
        return self.engine.conclude(self.batches)

    def relabel(self, diffs: Sequence[CaseDiff]) -> list[CaseDiff]:
        outcomes = self.outcome.cases
        return [_relabel(d, outcomes[d.id]) if d.id in outcomes else d for d in diffs]

    def mean_within(self, accepted: float) -> bool:
        """Return True if the suite's mean is no worse than an accepted one."""
        history = {name: self.engine.history[name] for name in self.outcome.cases}
        trials = trials_by_case(history, [batch.scores for batch in self.batches])
        return suite_within(history, trials, accepted)


def _is_weighed(diff: CaseDiff) -> bool:
    comparable = diff.change in ("regressed", "improved", "unchanged") and not diff.by_shared_judges
    return comparable and len(diff.history or ()) > 1


def _relabel(diff: CaseDiff, outcome: CaseOutcome) -> CaseDiff:
    why = "too few trials to tell it from noise" if outcome.state == "unsettled" else None
    return diff._replace(change=_CHANGES[outcome.state], p_value=outcome.p_value, why=why)
