"""Verifies a promotion or a calibration by working it out again. Who proposed it proves nothing."""

from contextlib import suppress

from gate.measure.suite_state import Task
from gate.model.evidence import pool
from gate.model.run import Run
from gate.repo.run_sources import Archive
from gate.repo.trees import Tree
from gate.support.errors import Refusal
from gate.verdict.next_baseline import Promotion, differs


def recomputes(
    task: Task,
    archive: Archive,
    base: Tree,
    baseline: Run | None,
    stored: bytes | None,
    proposed: Run,
) -> bool:
    """Whether the proposed baseline is just what the default branch's own runs give."""
    stamp = proposed.casegate
    spending = {document.get("id") for document in stamp.spent}
    acceptances = [acceptance for acceptance in task.acceptances if acceptance.id in spending]
    for source, runs in archive.from_default_branch(stamp.digest, base) if stamp.digest else ():
        # An artifact holds just the runs that its job used, and all of them count. A local store holds others too.
        evidence = pool(run for run in runs if run.id in stamp.runs or task.bench.project.in_action)
        if not evidence or source.read(task.suite.baseline) != stored:
            continue
        promotion = Promotion(task.suite.name, baseline, evidence, task.suite, acceptances)
        with suppress(Refusal):
            passed = promotion.report.verdict == "pass"
            if passed and not differs(promotion.baseline(), proposed):
                return True
            # Only a calibration that someone started may take scores that would not pass.
            may_calibrate = passed or evidence.with_role("calibration")
            if (
                stamp.trials
                and may_calibrate
                and not differs(promotion.calibrated(stamp.trials), proposed)
            ):
                return True
    return False
