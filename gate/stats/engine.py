"""What the trials so far say about a calibrated suite, and which trials to run next."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import comb, sqrt
from typing import Literal

from gate.stats.allocate import Batch
from gate.stats.case_test import CaseTest, Reading
from gate.stats.suite_test import UNSETTLED, SuiteReading, balanced, read_suite, suite_mean
from gate.stats.summary import ROUNDING, is_pass_fail, mean, pooled_variance, trials_by_case, varies
from gate.stats.summary import Scores as Scores

State = Literal["held", "flaky", "dropped", "unsettled", "improved"]
SuiteState = Literal["held", "dropped", "unsettled"]

# How far below an accepted score still counts as that score: about one wrong block in a hundred, either way.
ACCEPTED_ERRORS = 2.5
ACCEPTED_P_VALUE = 0.01


@dataclass(frozen=True)
class Finding:
    state: State
    p_value: (
        float | None
    )  # one-sided, in the direction of the change; None if there was none to test


@dataclass(frozen=True)
class SuiteFinding:
    state: SuiteState  # about the cases that have not dropped on their own, so that no drop blocks twice
    p_value: float | None
    base: float
    candidate: float


@dataclass(frozen=True)
class Assessment:
    cases: dict[str, Finding]
    suite: SuiteFinding
    wanted: dict[str, int]  # the next batch; the states are final once it is empty

    @property
    def blocks(self) -> bool:
        states = {self.suite.state, *(finding.state for finding in self.cases.values())}
        return not states.isdisjoint(("dropped", "unsettled"))


def assess(
    history: Scores,
    rounds: Sequence[Scores],
    *,
    tolerance: float,
    spare: int,
    launches: int,
    seek_improvements: bool = False,
) -> Assessment:
    """Judge all `rounds` against `history`, asking for at most `spare` executions if any `launches` are left.

    A history keeps its trials in run order, which shows how far whole runs move together.
    """
    trials = trials_by_case(history, rounds)
    first = rounds[0] if rounds else {}
    test = CaseTest.of_suite(history, first)
    drops: dict[str, Reading] = {}
    rises: dict[str, Reading] = {}
    for case, scores in trials.items():
        change = mean(scores) - mean(history[case])
        if change < -tolerance - ROUNDING:
            drops[case] = test.drop(history[case], scores)
        elif change > ROUNDING and (seek_improvements or len(scores) > 1):
            rises[case] = test.rise(history[case], scores)

    even = balanced(trials)
    unnamed = {
        case: scores
        for case, scores in even.items()
        if not (case in drops and drops[case].confirmed)
    }
    suite = read_suite(history, unnamed, tolerance)

    batch = Batch(trials, spare, launches)
    batch.add_cases(drops, deterministic=test.deterministic)
    if suite.in_doubt and not (test.deterministic and batch.wanted):
        batch.add_suite_trial()
    if seek_improvements:
        batch.add_cases(rises, deterministic=test.deterministic)

    cases = {case: Finding("held" if case in trials else "unsettled", None) for case in history}
    for case, drop in drops.items():
        unsettled = test.must_settle(history[case], first.get(case, ()), drop)
        cases[case] = Finding(
            "dropped" if drop.confirmed else "unsettled" if unsettled else "flaky", drop.p_value
        )
    # With no budget to repeat a rise, a deterministic suite is promoted as one without history would be.
    on_trust = seek_improvements and test.deterministic and not batch.wanted
    for case, rise in rises.items():
        improved = rise.confirmed or (on_trust and not varies(trials[case]))
        cases[case] = Finding("improved" if improved else "held", rise.p_value)
    base = suite_mean({case: history[case] for case in trials})
    return Assessment(
        cases,
        SuiteFinding(_suite_state(suite), suite.p_value, base, suite_mean(even)),
        batch.wanted,
    )


def _suite_state(suite: SuiteReading) -> SuiteState:
    if suite.confirmed:
        return "dropped"
    return (
        "unsettled"
        if suite.in_doubt and suite.p_value is not None and suite.p_value <= UNSETTLED
        else "held"
    )


def case_within(history: Sequence[float], trials: Sequence[float], accepted: float) -> bool:
    """Are the trials no worse than a case whose level is `accepted`? Exact for a noiseless case."""
    variance, size = pooled_variance(history, trials), len(trials)
    if variance and is_pass_fail(
        [*history, *trials]
    ):  # its noise depends on the level, so the history's will not do
        outcomes = range(round(sum(trials)) + 1)
        return (
            sum(comb(size, n) * accepted**n * (1 - accepted) ** (size - n) for n in outcomes)
            > ACCEPTED_P_VALUE
        )
    return _reaches(mean(trials), variance / size, accepted)


def suite_within(history: Scores, rounds: Sequence[Scores], accepted: float) -> bool:
    """Is the suite's mean no worse than `accepted`, allowing for its noise?"""
    even = balanced(trials_by_case(history, rounds))
    variance = sum(
        pooled_variance(history[case], scores) / len(scores) for case, scores in even.items()
    )
    return bool(even) and _reaches(suite_mean(even), variance / len(even) ** 2, accepted)


def _reaches(observed: float, variance: float, accepted: float) -> bool:
    # The accepted score was itself measured, about as precisely: hence twice the variance.
    return observed >= accepted - ACCEPTED_ERRORS * sqrt(2 * variance) - ROUNDING
