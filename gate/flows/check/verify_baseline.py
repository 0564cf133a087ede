"""Verifies a promotion or a calibration by working it out again. Its author proves nothing."""

from contextlib import suppress

from gate.measure.suite_session import SuiteSession
from gate.model.baseline import Baseline
from gate.model.evidence import pool
from gate.repo.trees import Tree
from gate.support.errors import Refusal
from gate.verdict.calibration import calibrated
from gate.verdict.next_baseline import Promotion, differs


def follows_from_runs(
    one: SuiteSession, base: Tree, old: Baseline | None, proposed: Baseline
) -> bool:
    """Return True if the proposed baseline is just what the default branch's own runs give."""
    suite = one.suite
    spending = {acceptance.id for acceptance in proposed.spent}
    acceptances = [acceptance for acceptance in one.acceptances if acceptance.id in spending]
    for commit, runs in one.conditions.earlier_runs.behind(proposed.info, base):
        evidence = pool(runs)
        if not evidence or commit.read(suite.baseline) != base.read(suite.baseline):
            continue
        promotion = Promotion(suite.name, old, evidence, suite, acceptances)
        with suppress(Refusal):
            passed = promotion.report.verdict == "pass"
            if passed and not differs(promotion.baseline(), proposed):
                return True
            # Only a calibration that someone started may take scores that would not pass.
            trials = proposed.info.trials
            may_calibrate = passed or evidence.with_role("calibration")
            if trials and may_calibrate and not differs(calibrated(promotion, trials), proposed):
                return True
    return False
