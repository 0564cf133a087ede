"""Verifies a promotion or a calibration by working it out again. Its author proves nothing."""

from contextlib import suppress
from dataclasses import replace

from gate.measure.suite_session import SuiteSession
from gate.model.baseline import Baseline
from gate.model.evidence import pool
from gate.model.report import SuiteReport
from gate.repo.trees import Tree
from gate.support.errors import Refusal
from gate.verdict.calibration import calibrated, lowered
from gate.verdict.next_baseline import Promotion, differs


def verify(
    one: SuiteSession, base: Tree, old: Baseline | None, proposed: Baseline
) -> SuiteReport | None:
    """Return what the proposed baseline lowers, if it is what the default branch's runs give."""
    suite = one.suite
    spending = {acceptance.id for acceptance in proposed.spent}
    acceptances = [acceptance for acceptance in one.acceptances if acceptance.id in spending]
    nothing = SuiteReport(suite.name)
    for commit, runs in one.conditions.earlier_runs.behind(proposed.info, base):
        evidence = pool(runs)
        if not evidence or commit.read(suite.baseline) != base.read(suite.baseline):
            continue
        promotion = Promotion(suite.name, old, evidence, suite, acceptances)
        with suppress(Refusal):
            if promotion.report.verdict == "pass" and not differs(promotion.baseline(), proposed):
                return nothing
            trials = proposed.info.trials
            if trials and not differs(calibrated(promotion, trials), proposed):
                return _as_edits(lowered(old, proposed, suite, one.acceptances)) if old else nothing
    return None


def _as_edits(report: SuiteReport) -> SuiteReport:
    edits = [
        diff._replace(detail=None) for diff in report.changed if diff.blocking or diff.accepted
    ]
    return replace(report, cases=[], baseline_edits=edits)
