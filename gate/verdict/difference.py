"""The difference of the two sides' means, on the cases that both measured."""

from gate.model.entry import entry_scores
from gate.model.report import Difference
from gate.stats import interval
from gate.verdict.comparison import Comparison


def difference(comparison: Comparison) -> Difference | None:
    compared = comparison.compared
    if not compared or comparison.baseline is None:
        return None
    if comparison.has_single_trials:
        found = interval.of_single_trials(*comparison.compared_scores)
    else:
        base = [entry_scores(comparison.entries[diff.was or diff.id]) for diff in compared]
        candidate = [diff.trials or [diff.candidate or 0.0] for diff in compared]
        dispersion = comparison.baseline.info.dispersion or 1.0
        found = interval.of_trials(base, candidate, comparison.trials, dispersion)
    return found and Difference(*found)
