"""What is measured of a case, its score and its verdicts, each as a history and new trials."""

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

from gate.stats.case_test import CaseTest
from gate.stats.summary import Scores, TestResult, trials_by_case, varies
from gate.support.numbers import EPSILON, mean

# Beside its score, a case may have pass/fail verdicts: by case, then by name.
Verdicts = Mapping[str, Mapping[str, Sequence[float]]]


class Batch(NamedTuple):
    """The answer to one request for trials."""

    scores: Scores
    executions: int = 0  # those that gave a score
    verdicts: Verdicts = MappingProxyType({})


class Series(NamedTuple):
    """One thing that is measured of a case: its score, or one of its verdicts."""

    name: str | None  # None for the score
    history: Sequence[float]
    first: Sequence[float]  # the trials of the first batch
    trials: Sequence[float]
    change: float  # of the mean

    def fell(self, tolerance: float) -> bool:
        return self.change < -tolerance - EPSILON


def series_of(
    history: Scores, verdicts: Verdicts, batches: Sequence[Batch]
) -> dict[str, list[Series]]:
    """Return each case's score, and then its verdicts."""
    batches = batches or [Batch({})]
    scores = trials_by_case(history, [batch.scores for batch in batches])
    series = {}
    for case, past in history.items():
        series[case] = [_series(None, past, batches[0].scores.get(case, ()), scores.get(case, ()))]
        for name, outcomes in verdicts.get(case, {}).items():
            by_batch = [batch.verdicts.get(case, {}).get(name, ()) for batch in batches]
            trials = [outcome for of_batch in by_batch for outcome in of_batch]
            series[case].append(_series(name, outcomes, by_batch[0], trials))
    return series


def _series(
    name: str | None, history: Sequence[float], first: Sequence[float], trials: Sequence[float]
) -> Series:
    return Series(name, history, first, trials, mean(trials) - mean(history) if trials else 0.0)


def shared_test(series: Mapping[str, list[Series]]) -> CaseTest:
    """Share the false alarms among the series that vary, since no other can raise one.

    A verdict that only repeats its case's score, or another verdict, takes no share of its own.
    """
    varying, deterministic = 0, True
    for own in series.values():
        distinct = {(*one.history, *one.first) for one in own}
        varying += sum(map(varies, distinct))
        deterministic = deterministic and not any(varies(one.history) for one in own)
    return CaseTest.shared_by(varying, deterministic)


def strongest(results: Sequence[TestResult]) -> TestResult:
    return min(results, key=lambda one: (not one.confirmed, not one.in_doubt, one.p_value))
