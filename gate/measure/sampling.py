"""Runs extra trials while a verdict is open, or when someone doubts it."""

from collections.abc import Mapping
from dataclasses import replace

from gate.measure.suite_session import SuiteSession
from gate.measure.trials import affordable_trials, extra_trials
from gate.model.evidence import Evidence, failures, measured_by_case, scored_run
from gate.model.failures import commonest
from gate.model.report import Finding, SuiteReport
from gate.model.run import Run
from gate.support.errors import Refusal
from gate.verdict.comparison import Comparison, run_problems
from gate.verdict.confirmation import confirm, second_look
from gate.verdict.judge import report_on
from gate.verdict.rules import problem
from gate.verdict.rules.rule import Violation

APPEAL_TRIALS = 3


def decide(
    session: SuiteSession,
    evidence: Evidence,
    *,
    waiting: Finding | None = None,
    appeal: bool = False,
    seek_improvements: bool = False,
) -> SuiteReport:
    """Judge the evidence, after the extra trials that it calls for. Both stay on the session."""
    suite = session.suite
    comparison = Comparison(
        session.baseline, evidence, suite, session.acceptances, seek_improvements
    )
    trials = _ConfirmingTrials(session)
    if not waiting:
        comparison = confirm(comparison, trials.run)
    session.evidence = comparison.raw_evidence
    report = report_on(suite.name, comparison)
    may_look = not waiting and report.appeals_left and not evidence.batches("appeal")
    if may_look and (wanted := second_look(report, session.passing_on_main)):
        most = suite.max_runs * len(evidence.lead.cases)
        comparison = comparison.plus(affordable_trials(session, wanted, "appeal", most))
        comparison = confirm(comparison, trials.run)
        report, appeal = report_on(suite.name, comparison), False
    unfinished = waiting or trials.why_unfinished
    if appeal and not waiting and (doubted := _doubted(report)):
        if len(evidence.batches("appeal")) < suite.max_appeals:
            comparison = comparison.plus(extra_trials(session, doubted, "appeal"))
            report = report_on(suite.name, comparison)
        else:
            used_up = f"No more trials were run: max_appeals = {suite.max_appeals} is used up."
            report = report.with_notes(used_up)
    if unfinished and comparison.noise and comparison.noise.has_open_doubt:
        if report.verdict == "pass":
            session.refuse_in_an_outage(trials.last_batch)
        report = replace(report, findings=[*report.findings, unfinished])
    session.evidence, session.report = comparison.raw_evidence, report
    return report


class _ConfirmingTrials:
    """Runs the batches, and remembers whether the last one fell short."""

    def __init__(self, session: SuiteSession) -> None:
        self._session = session
        self._failure: str | None = None
        self._has_given_up = False
        self.last_batch: list[Run] = []

    def run(self, wanted: Mapping[str, int], most_executions: int) -> list[Run]:
        session = self._session
        if self._has_given_up:
            return []
        try:
            runs = extra_trials(session, wanted, "confirmation", most_executions)
        except Refusal as refusal:
            self._failure = str(refusal)
            return []
        self.last_batch = [scored_run(run, session.suite) for run in runs]
        self._failure = self._why_short(wanted)
        cases = [case for run in self.last_batch for case in run.cases]
        self._has_given_up = len(failures(self.last_batch)) * 2 > len(cases)
        return runs

    def _why_short(self, wanted: Mapping[str, int]) -> str | None:
        runs = self.last_batch
        if self._session.conditions.cancellation.requested:
            return "They were cancelled."
        if problems := run_problems(runs):
            return problems[0]
        if failed := failures(runs):
            return f"{len(failed)} of them failed with {commonest(failed)}."
        if runs and (absent := wanted.keys() - measured_by_case(runs).keys()):
            return f"The runner did not run {min(absent)} when it was asked to."
        return None

    @property
    def why_unfinished(self) -> Finding | None:
        if self._failure is None:
            return None
        message = f"The trials that were to settle a doubt did not finish. {self._failure}"
        return problem.RULE.finding(Violation(message))


def _doubted(report: SuiteReport) -> dict[str, int]:
    """Return the trials that an appeal buys: a few of each regressed case, or one of them all."""
    wanted = {}
    if any(finding.kind in ("suite-drop", "floor") for finding in report.findings):
        wanted = {diff.id: 1 for diff in report.cases if diff.candidate is not None}
    return wanted | {d.id: APPEAL_TRIALS for d in report.blocking if d.change == "regressed"}
