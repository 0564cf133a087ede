"""Runs more trials while a verdict is open, or when someone doubts it."""

from gate.measure import trials
from gate.measure.suite_state import Options, Task
from gate.model.report import SuiteReport
from gate.support.errors import Refusal
from gate.support.log import say
from gate.verdict.judge import judge
from gate.verdict.noise import spare_executions

APPEAL_TRIALS = 3


def conclude(task: Task, options: Options, seek_improvements: bool = False) -> SuiteReport:
    """Runs more trials while the verdict asks for them and the budget allows."""
    bench, suite, evidence = task.bench, task.suite, task.evidence
    assert evidence is not None

    def verdict(may_ask: bool) -> SuiteReport:
        return judge(
            suite.name,
            bench.baseline,
            evidence,
            suite,
            task.acceptances,
            may_ask=may_ask,
            seek_improvements=seek_improvements,
        )

    report = verdict(not options.waiting)
    while report.wanted:
        try:
            more = trials.sample(
                bench, report.wanted, "confirmation", spare_executions(evidence, suite)
            )
        except (
            Refusal
        ) as refusal:  # results may come from a machine that can run the suite, unlike this one
            say(f"{suite.name}: cannot run more trials. {refusal}")
            more = []
        evidence.later += more
        report = verdict(any(run.cases for run in more))
    if options.more_trials and not options.waiting and (doubted := _doubted(report)):
        if len(evidence.batches("appeal")) < suite.max_appeals:
            evidence.later += trials.sample(bench, doubted, "appeal")
            report = verdict(False)
        else:
            report.notes.append(
                f"No more trials were run: max_appeals = {suite.max_appeals} is used up."
            )
    report.notes += filter(None, [bench.stopped_by])
    report.executions, report.spent_usd = bench.executions, bench.wallet.spent
    report.appeals_left *= bool(suite.inputs)  # with no reuse, there is nothing to pool them with
    task.report = report
    return report


def _doubted(report: SuiteReport) -> dict[str, int]:
    measured = [diff for diff in report.cases if diff.candidate is not None]
    whole = any(block.kind in ("suite-drop", "floor") for block in report.blocks)
    suspects = {
        diff.id: APPEAL_TRIALS for diff in measured if diff.blocking and diff.change == "regressed"
    }
    return {diff.id: 1 for diff in measured if whole} | suspects
