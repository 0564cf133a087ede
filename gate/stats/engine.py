"""Decides what the trials so far say about a calibrated suite, or which trials to run next."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

from gate.stats.accepted import trials_to_rule_out_a_break
from gate.stats.allocate import Allocation, Allowance
from gate.stats.case_test import MOST_TRIALS_OF_A_RISE, REPEATS, CaseTest
from gate.stats.series import Batch as Batch
from gate.stats.series import Series, series_of, shared_test, strongest
from gate.stats.series import Verdicts as Verdicts
from gate.stats.suite_test import (
    UNSETTLED,
    USUAL_TRIALS,
    balanced,
    history_dispersion,
    little_to_lose,
    suite_mean,
    suite_result,
    whole_trials,
)
from gate.stats.summary import Scores, TestResult, trials_by_case, varies
from gate.support.numbers import EPSILON, mean


class CaseOutcome(NamedTuple):
    state: Literal["held", "flaky", "dropped", "unsettled", "improved"]
    p_value: float | None = None  # one-sided, in the direction of the change
    failing: tuple[str, ...] = ()  # the verdicts that are dropped or unsettled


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
    verdicts: Verdicts = field(default_factory=dict)  # their history
    test: CaseTest | None = None  # given when `history` is only a part of the suite
    dispersion: float | None = None  # of run totals; estimated from `history` if None

    def decide(self, batches: Sequence[Batch], allowance: Allowance) -> More | Done:
        """Ask for the next batch, if a question is open and the allowance covers it."""
        results = _Results(self, batches)
        wanted = results.next_batch(allowance)
        return More(wanted) if wanted else results.outcome()

    def conclude(self, batches: Sequence[Batch]) -> Done:
        """Give the outcome with no further trials."""
        return _Results(self, batches).outcome()

    @cached_property
    def sitting_out(self) -> set[str]:
        return little_to_lose(self.history)

    @cached_property
    def run_dispersion(self) -> float:
        return self.dispersion or history_dispersion(self.history)


class _Results:
    """The results of every test on the trials so far."""

    def __init__(self, engine: Engine, batches: Sequence[Batch]) -> None:
        self.engine = engine
        self.all_trials = trials_by_case(engine.history, [batch.scores for batch in batches])
        series = series_of(engine.history, engine.verdicts, batches)
        # Accepted cases keep their share of the error, so an acceptance moves no other verdict.
        self.test = engine.test or shared_test(series)
        self.series = {case: own for case, own in series.items() if case not in engine.accepted}
        self.trials = {case: one for case, one in self.all_trials.items() if case in self.series}
        self.drops: dict[str, list[tuple[Series, TestResult]]] = {}
        self.rises: dict[str, TestResult] = {}
        for case in self.trials:
            self._test_case(case)
        self.even = balanced(self.trials, engine.sitting_out)
        kept = {case: own for case, own in self.trials.items() if case not in engine.sitting_out}
        self.rerun = kept or self.trials  # the cases of a further trial of the suite
        dropped = {case for case in self.drops if self._strongest(case).confirmed}
        others = {case: scores for case, scores in self.even.items() if case not in dropped}
        self.suite = suite_result(
            engine.history,
            others,
            engine.tolerance,
            engine.run_dispersion,
            whole_trials(self.rerun),
        )

    def _test_case(self, case: str) -> None:
        score, *verdicts = series = self.series[case]
        if lower := [one for one in series if one.fell(self.engine.tolerance)]:
            self.drops[case] = [(one, self.test.drop(one.history, one.trials)) for one in lower]
        higher = [one for one in (score, *verdicts) if one.change > EPSILON]
        if higher and not lower and (self.engine.seek_improvements or len(score.trials) > 1):
            self.rises[case] = strongest([self.test.rise(o.history, o.trials) for o in higher])

    def _strongest(self, case: str) -> TestResult:
        return strongest([result for _, result in self.drops[case]])

    def next_batch(self, allowance: Allowance) -> dict[str, int]:
        batch = Allocation(self.all_trials, allowance)
        most = REPEATS if self.test.deterministic else self.test.most_trials
        # One failure is within the noise of "passes half the time", and so is a total break.
        for case, accepted in self.engine.accepted.items():
            if case in self.all_trials and mean(self.all_trials[case]) < accepted:
                history = self.engine.history[case]
                batch.raise_to(case, trials_to_rule_out_a_break(history, accepted))
        doubts = {case: one for case in self.drops if (one := self._strongest(case)).in_doubt}
        blocking = {case for case in doubts if self._drop_outcome(case).state == "unsettled"}
        if self.suite.confirmed:  # the check blocks anyway, so other doubts change nothing
            doubts = {case: doubts[case] for case in blocking}
        batch.add_cases(doubts, most, blocking)
        if self.suite.in_doubt and not (self.test.deterministic and batch.wanted):
            batch.add_suite_trial(self.rerun)
        if self.engine.seek_improvements:
            batch.add_cases(self.rises, min(most, MOST_TRIALS_OF_A_RISE))
        return batch.wanted

    def outcome(self) -> Done:
        cases = {case: self._case_outcome(case) for case in self.series}
        return Done(cases, self._suite_outcome())

    def _case_outcome(self, case: str) -> CaseOutcome:
        if case not in self.trials:
            return CaseOutcome("unsettled")
        if case in self.drops:
            return self._drop_outcome(case)
        if rise := self.rises.get(case):
            # With nothing left to repeat it, a deterministic suite's rise is taken as it is.
            steady = self.test.deterministic and not varies(self.trials[case])
            if rise.confirmed or (self.engine.seek_improvements and steady):
                return CaseOutcome("improved", rise.p_value)
            return CaseOutcome("held", rise.p_value)
        return CaseOutcome("held")

    def _drop_outcome(self, case: str) -> CaseOutcome:
        worst = self._strongest(case)
        blocking = [
            series.name
            for series, result in self.drops[case]
            if result.confirmed
            or self.test.must_settle(series.history, series.first, series.trials)
        ]
        if not blocking:
            return CaseOutcome("flaky", worst.p_value)
        failing = tuple(name for name in blocking if name is not None)
        state: Literal["dropped", "unsettled"] = "dropped" if worst.confirmed else "unsettled"
        return CaseOutcome(state, worst.p_value, failing)

    def _suite_outcome(self) -> SuiteOutcome:
        p_value = self.suite.p_value
        base = suite_mean({case: self.engine.history[case] for case in self.trials})
        held = SuiteOutcome("held", p_value, base, suite_mean(self.even))
        if self.suite.confirmed:
            return held._replace(state="dropped")
        cut_short = self.suite.in_doubt and whole_trials(self.rerun) < USUAL_TRIALS
        if cut_short and p_value is not None and p_value <= UNSETTLED:
            return held._replace(state="unsettled")
        return held
