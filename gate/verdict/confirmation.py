"""Adds to a comparison the extra trials that its open questions call for."""

from collections.abc import Callable, Mapping

from gate.model.evidence import scored_run
from gate.model.run import Run
from gate.stats.engine import Batch
from gate.stats.sampling import sample_until_decided
from gate.verdict.comparison import Comparison

# Runs the wanted trials, in at most that many executions.
RunTrials = Callable[[Mapping[str, int], int], list[Run]]


def confirm(comparison: Comparison, run_trials: RunTrials) -> Comparison:
    noise = comparison.noise
    if noise is None or comparison.problems:
        return comparison
    runs: list[Run] = []

    def run_more(wanted: Mapping[str, int], most_executions: int) -> Batch:
        more = run_trials(wanted, most_executions)
        runs.extend(more)
        return noise.as_batch([scored_run(run, comparison.policy) for run in more])

    sample_until_decided(noise.engine, noise.batches, noise.allowance, run_more)
    return comparison.plus(runs)
