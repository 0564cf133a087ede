"""Decides what the trials so far say about a calibrated suite, or which trials to run next."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from gate.stats.accepted import trials_to_rule_out_a_break
from gate.stats.allocate import Allocation, Allowance
from gate.stats.case_test import CaseTest
from gate.stats.suite_test import UNSETTLED, balanced, suite_mean, suite_result
from gate.stats.summary import Scores, TestResult, trials_by_case, varies
from gate.support.numbers import EPSILON, mean


class Batch(NamedTuple):
    """The answer to one request for trials."""

    scores: Scores
    executions: int = 0  # those that gave no score included


class CaseOutcome(NamedTuple):
    state: Literal["held", "flaky", "dropped", "unsettled", "improved"]
    p_value: float | None = None  # one-sided, in the direction of the change


class SuiteOutcome(NamedTuple):
    """About the cases that have not dropped on their own, so that no drop blocks twice."""

    state: Literal["held", "dropped", "unsettled"]
    p_value: float | None
    base: float
    candidate: float


class More(NamedTuple):
    wanted: dict[str, int]


class Done(NamedTuple):
    cases: dict[str, CaseOutcome]
    suite: SuiteOutcome

    @property
    def blocks(self) -> bool:
        states = {self.suite.state, *(outcome.state for outcome in self.cases.values())}
        return not states.isdisjoint(("dropped", "unsettled"))


@dataclass(frozen=True)
class Engine:
    history: Scores  # in run order, which shows how far whole runs move together
    tolerance: float = 0.0
    # Cases whose drop to this score is accepted. They leave both tests, and have no outcome.
    accepted: Mapping[str, float] = field(default_factory=dict)
    seek_improvements: bool = False
    test: CaseTest | None = None  # given when `history` is only a part of the suite

    def decide(self, batches: Sequence[Batch], allowance: Allowance) -> More | Done:
        """Ask for the next batch, if a question is open and the allowance covers it."""
        evidence = _Evidence(self, batches)
        wanted = evidence.next_batch(allowance)
        return More(wanted) if wanted else evidence.outcome()

    def conclude(self, batches: Sequence[Batch]) -> Done:
        """Give the outcome with no further trials."""
        return _Evidence(self, batches).outcome()


class _Evidence:
    """The results of every test on the trials so far."""

    def __init__(self, engine: Engine, batches: Sequence[Batch]) -> None:
        self.engine = engine
        self.first = batches[0].scores if batches else {}
        self.all_trials = trials_by_case(engine.history, [batch.scores for batch in batches])
        self.history = {c: h for c, h in engine.history.items() if c not in engine.accepted}
        self.trials = {c: t for c, t in self.all_trials.items() if c in self.history}
        self.test = engine.test or CaseTest.of_suite(self.history, self.first)
        self.drops: dict[str, TestResult] = {}
        self.rises: dict[str, TestResult] = {}
        for case, scores in self.trials.items():
            change = mean(scores) - mean(self.history[case])
            if change < -engine.tolerance - EPSILON:
                self.drops[case] = self.test.drop(self.history[case], scores)
            elif change > EPSILON and (engine.seek_improvements or len(scores) > 1):
                self.rises[case] = self.test.rise(self.history[case], scores)
        self.even = balanced(self.trials)
        dropped = {case for case, result in self.drops.items() if result.confirmed}
        others = {case: scores for case, scores in self.even.items() if case not in dropped}
        self.suite = suite_result(self.history, others, engine.tolerance)

    def next_batch(self, allowance: Allowance) -> dict[str, int]:
        batch = Allocation(self.all_trials, allowance)
        deterministic = self.test.deterministic
        # One failure is within the noise of "passes half the time", and so is a total break.
        for case, accepted in self.engine.accepted.items():
            if case in self.all_trials and mean(self.all_trials[case]) < accepted:
                history = self.engine.history[case]
                batch.raise_to(case, trials_to_rule_out_a_break(history, accepted))
        batch.add_cases(self.drops, deterministic=deterministic)
        if self.suite.in_doubt and not (deterministic and batch.wanted):
            batch.add_suite_trial(self.trials)
        if self.engine.seek_improvements:
            batch.add_cases(self.rises, deterministic=deterministic)
        return batch.wanted

    def outcome(self) -> Done:
        cases = {case: self._case_outcome(case) for case in self.history}
        return Done(cases, self._suite_outcome())

    def _case_outcome(self, case: str) -> CaseOutcome:
        if case not in self.trials:
            return CaseOutcome("unsettled")
        if drop := self.drops.get(case):
            if drop.confirmed:
                return CaseOutcome("dropped", drop.p_value)
            if self.test.must_settle(self.history[case], self.first.get(case, ()), drop):
                return CaseOutcome("unsettled", drop.p_value)
            return CaseOutcome("flaky", drop.p_value)
        if rise := self.rises.get(case):
            # With nothing left to repeat it, a deterministic suite's rise is taken as it is.
            steady = self.test.deterministic and not varies(self.trials[case])
            if rise.confirmed or (self.engine.seek_improvements and steady):
                return CaseOutcome("improved", rise.p_value)
            return CaseOutcome("held", rise.p_value)
        return CaseOutcome("held")

    def _suite_outcome(self) -> SuiteOutcome:
        p_value = self.suite.p_value
        base = suite_mean({case: self.history[case] for case in self.trials})
        held = SuiteOutcome("held", p_value, base, suite_mean(self.even))
        if self.suite.confirmed:
            return held._replace(state="dropped")
        if self.suite.in_doubt and p_value is not None and p_value <= UNSETTLED:
            return held._replace(state="unsettled")
        return held
