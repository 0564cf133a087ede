"""Runs extra trials while a verdict is open, or when someone doubts it."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from gate.measure.suite_session import SuiteSession
from gate.measure.trials import extra_trials
from gate.model.evidence import Evidence
from gate.model.report import SuiteReport
from gate.model.run import Run
from gate.support.errors import Refusal
from gate.verdict.comparison import Comparison
from gate.verdict.confirmation import confirm
from gate.verdict.judge import report_on

APPEAL_TRIALS = 3


def decide(
    session: SuiteSession,
    evidence: Evidence,
    *,
    may_run: bool = True,
    appeal: bool = False,
    seek_improvements: bool = False,
) -> SuiteReport:
    """Judge the evidence, after the extra trials that it calls for. Both stay on the session."""
    suite = session.suite
    comparison = Comparison(
        session.baseline, evidence, suite, session.acceptances, seek_improvements
    )
    if may_run:
        comparison = confirm(comparison, partial(_confirming_trials, session))
    report = report_on(suite.name, comparison)
    if appeal and may_run and (doubted := _doubted(report)):
        if len(evidence.batches("appeal")) < suite.max_appeals:
            comparison = comparison.plus(extra_trials(session, doubted, "appeal"))
            report = report_on(suite.name, comparison)
        else:
            used_up = f"No more trials were run: max_appeals = {suite.max_appeals} is used up."
            report = report.with_notes(used_up)
    if session.stopped_by:
        report = report.with_notes(session.stopped_by)
    if not suite.inputs:  # with no reuse, there is nothing to pool extra trials with
        report = replace(report, appeals_left=0)
    session.evidence, session.report = comparison.raw_evidence, report
    return report


def _confirming_trials(session: SuiteSession, wanted: Mapping[str, int], most: int) -> list[Run]:
    try:
        return extra_trials(session, wanted, "confirmation", most)
    except Refusal as refusal:  # the results may come from a machine that can run the suite
        session.say(f"cannot run more trials. {refusal}")
        return []


def _doubted(report: SuiteReport) -> dict[str, int]:
    """Return the trials that an appeal buys: a few of each regressed case, or one of them all."""
    wanted = {}
    if any(finding.kind in ("suite-drop", "floor") for finding in report.findings):
        wanted = {diff.id: 1 for diff in report.cases if diff.candidate is not None}
    return wanted | {d.id: APPEAL_TRIALS for d in report.blocking if d.change == "regressed"}
