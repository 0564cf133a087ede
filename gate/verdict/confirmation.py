"""Adds to a comparison the extra trials that its open questions call for."""

from collections.abc import Callable, Collection, Mapping

from gate.model.evidence import scored_run
from gate.model.history_log import THE_SUITE
from gate.model.report import SuiteReport
from gate.model.run import Run
from gate.stats.engine import Batch
from gate.stats.sampling import sample_until_decided
from gate.stats.summary import varies
from gate.verdict.acceptances import unaccepted
from gate.verdict.comparison import Comparison

# Runs the wanted trials, in at most that many executions.
RunTrials = Callable[[Mapping[str, int], int], list[Run]]

# Under these p-values, more trials would not change a block.
_SURE_OF_A_SUITE, _SURE_OF_A_CASE = 1e-4, 1e-5
_SUITE_TRIALS = 2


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


def second_look(report: SuiteReport, passing: Collection[str]) -> dict[str, int]:
    """Return the trials that a near call gets once the default branch passes what it blocks on.

    Main is not the cause, so it is either the change or bad luck, and this tells the two apart.
    """
    wanted, test = {}, report.suite_test
    has_fallen = any(finding.kind == "suite-drop" for finding in report.findings)
    if THE_SUITE in passing and has_fallen and test and (test.p_value or 0) > _SURE_OF_A_SUITE:
        wanted = {diff.id: _SUITE_TRIALS for diff in report.cases if diff.candidate is not None}
    for diff in unaccepted(report.blocking, "regressed"):
        trials = diff.trials or [0.0]
        if diff.id in passing and varies(trials) and (diff.p_value or 0) > _SURE_OF_A_CASE:
            wanted[diff.id] = len(trials)
    return wanted
