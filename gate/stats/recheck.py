"""Main measures afresh what was named beforehand: is it at its level, or has it fallen?

Since the question came first, there is no search among cases to pay for, and weaker evidence than
a check's will do. Missing a fall leaves an innocent change blocked, so a doubt is dropped late.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from gate.stats.allocate import Allocation, Allowance
from gate.stats.case_test import REPEATS
from gate.stats.engine import Batch, CaseOutcome, Done, More, SuiteOutcome
from gate.stats.rank_sum import extended, rank_p_value, tally
from gate.stats.series import Series, Verdicts, series_of, shared_test, strongest
from gate.stats.suite_test import (
    balanced,
    exceeds,
    history_dispersion,
    little_to_lose,
    shortfall,
    suite_mean,
    whole_trials,
)
from gate.stats.summary import Scores, TestResult, is_pass_fail, trials_by_case, varies

LEVEL = 0.01  # shared by the named scores and verdicts, and one more
FIRST_TRIALS = 8  # a case that fell to 0.5 passes them all once in 256 times
FEWEST_TRIALS = 2  # when so many cases are named that a fall would show in one of them
MOST_TRIALS = 64
# A case is cleared above this p-value, divided by its trials. Pass/fail p-values run higher.
CLEARED, CLEARED_IF_GRADED = 4.8, 1.2

# After 1, 2, 3... trials of the suite: the p-value that confirms a fall, and the one that may buy
# another trial. It is bought if half of a check's loss could look this mild, or if p is small.
CONFIRM = (0.002, 0.008, 0.02, 0.025, 0.035, 0.035)
CONTINUE = (1.0, 0.6, 0.35, 0.2, 0.1, 0.0)
SHARE_OF_LOSS, MILD_DEVIATIONS = 0.5, 2.0
ALWAYS_CONTINUE = 0.1
ENOUGH_RUNS = 3  # a doubt that outlasts these is no fall


@dataclass(frozen=True)
class Recheck:
    history: Scores  # of the whole suite
    cases: Collection[str]
    whole: bool = False  # the suite's mean is in question too
    tolerance: float = 0.0
    verdicts: Verdicts = field(default_factory=dict)  # their history
    dispersion: float | None = None  # of run totals; estimated from `history` if None

    def decide(self, batches: Sequence[Batch], allowance: Allowance) -> More | Done:
        """Ask for the next batch, if a question is open and the allowance covers it."""
        results = _Results(self, batches)
        wanted = results.next_batch(allowance)
        return More(wanted) if wanted else results.outcome()

    def conclude(self, batches: Sequence[Batch]) -> Done:
        """Give the outcome with no further trials."""
        return _Results(self, batches).outcome()


class _Results:
    """The results of every test on the trials so far."""

    def __init__(self, recheck: Recheck, batches: Sequence[Batch]) -> None:
        self.recheck, history = recheck, recheck.history
        series = series_of(history, recheck.verdicts, batches)
        self.test = shared_test(series)
        self.named = sorted(history.keys() & set(recheck.cases))
        self.threshold = LEVEL / (1 + sum(len(series[case]) for case in self.named))
        self.series = series if recheck.whole else {case: series[case] for case in self.named}
        asked = {case: history[case] for case in self.series}
        self.trials = trials_by_case(asked, [batch.scores for batch in batches])
        self.drops = {
            case: [(one, self._test(case, one)) for one in own if one.fell(recheck.tolerance)]
            for case, own in self.series.items()
        }
        self.results = {
            case: strongest([result for _, result in own])
            for case, own in self.drops.items()
            if own
        }
        sitting_out = little_to_lose(history)
        self.even = balanced(self.trials, sitting_out)
        self.rerun = sorted(history.keys() - sitting_out)
        self.depth = whole_trials({case: self.trials.get(case, ()) for case in self.rerun})
        self.suite = self._test_suite() if recheck.whole else TestResult(None)

    def _test(self, case: str, series: Series) -> TestResult:
        history, trials, size = series.history, series.trials, len(series.trials)
        below_history = max(trials) < min(history)
        repeats = self.test.deterministic and below_history and not varies(trials)
        if repeats or case not in self.named:
            return self.test.drop(history, trials)
        counts = tally(history, trials)
        p_value = rank_p_value(counts)
        if size < FIRST_TRIALS:  # also the least that later checks can be judged against
            return TestResult(p_value, in_doubt=True, next_look=FIRST_TRIALS)
        # No p-value is small against a history of two or three trials.
        if p_value <= self.threshold or (below_history and size >= 4 * FIRST_TRIALS):
            return TestResult(p_value, confirmed=True)
        cleared = CLEARED if is_pass_fail([*history, *trials]) else CLEARED_IF_GRADED
        in_doubt = size < MOST_TRIALS and p_value <= cleared / size
        if in_doubt and size >= 2 * FIRST_TRIALS and not below_history:
            in_doubt = rank_p_value(extended(counts, MOST_TRIALS)) <= 10 * self.threshold
        return TestResult(p_value, in_doubt=in_doubt, next_look=min(MOST_TRIALS, 2 * size))

    def _test_suite(self) -> TestResult:
        if not self.depth:
            return TestResult(None, in_doubt=True)
        history = self.recheck.history
        dropped = {case for case, result in self.results.items() if result.confirmed}
        others = {case: own for case, own in self.even.items() if case not in dropped}
        found = shortfall(history, others, self.recheck.dispersion or history_dispersion(history))
        p_value, look = found.p_value, min(self.depth, len(CONFIRM)) - 1
        counts = p_value is not None and exceeds(history, others, self.recheck.tolerance)
        evidence = (p_value or 0.0) if counts else 1.0
        if evidence <= CONFIRM[look]:
            return TestResult(p_value, confirmed=True)
        could_hide = found.fits(SHARE_OF_LOSS, MILD_DEVIATIONS) and not self.test.deterministic
        promising = could_hide or evidence <= ALWAYS_CONTINUE
        return TestResult(p_value, in_doubt=promising and evidence <= CONTINUE[look])

    def next_batch(self, allowance: Allowance) -> dict[str, int]:
        batch = Allocation(self.trials, allowance)
        for case in self.named:
            batch.raise_to(case, self._first_trials())
        if self.suite.in_doubt:
            cases = self.rerun if self.depth else self.series
            batch.add_suite_trial({case: self.trials.get(case, ()) for case in cases})
        named = {case: one for case, one in self.results.items() if case in self.named}
        most = REPEATS if self.test.deterministic else MOST_TRIALS
        batch.add_cases(named, most, self.named)
        if not self.suite.in_doubt and not self.suite.confirmed:
            batch.add_cases(self.results, most)
        return batch.wanted

    def _first_trials(self) -> int:
        """Return how many trials a named case needs before it can be cleared."""
        if self.test.deterministic:
            return 1
        if any(case in self.results for case in self.named):
            return FIRST_TRIALS
        return max(FEWEST_TRIALS, FIRST_TRIALS + 1 - len(self.named))

    def outcome(self) -> Done:
        return Done({case: self._case_outcome(case) for case in self.series}, self._suite_outcome())

    def _case_outcome(self, case: str) -> CaseOutcome:
        size, result = len(self.trials.get(case, ())), self.results.get(case)
        if result is None:
            return CaseOutcome("held" if size or case not in self.named else "unsettled")
        if result.confirmed:
            failing = [one.name for one, its in self.drops[case] if its.confirmed and one.name]
            return CaseOutcome("dropped", result.p_value, tuple(failing))
        cut_short = case in self.named and result.in_doubt and size < 2 * FIRST_TRIALS
        return CaseOutcome("unsettled" if cut_short else "flaky", result.p_value)

    def _suite_outcome(self) -> SuiteOutcome:
        base = suite_mean({case: self.recheck.history[case] for case in self.trials})
        held = SuiteOutcome("held", self.suite.p_value, base, suite_mean(self.even))
        if self.suite.confirmed:
            return held._replace(state="dropped")
        cut_short = self.suite.in_doubt and self.depth < ENOUGH_RUNS
        return held._replace(state="unsettled") if cut_short else held
