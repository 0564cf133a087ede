"""Judges what a change does to a suite's baseline."""

from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from gate.flows.check.findings import would_revive
from gate.flows.check.pr_changes import PrChanges
from gate.flows.standing import Standing
from gate.measure.suite_session import SuiteSession
from gate.model.acceptance import Acceptance, unspent
from gate.model.baseline import Baseline
from gate.model.config import Suite
from gate.model.evidence import pool
from gate.model.history import SuiteHistory
from gate.model.report import SuiteReport
from gate.repo.trees import Tree
from gate.support.errors import Refusal
from gate.verdict.baseline_file import is_proposed, with_file
from gate.verdict.calibration import calibrated, lowered, lowered_by_promotion, lowered_entries
from gate.verdict.gate_edits import judge_edit
from gate.verdict.next_baseline import Promotion, differs
from gate.verdict.next_level import next_level
from gate.verdict.usage_levels import judge_usage_edit


class BaselineEdit(NamedTuple):
    report: SuiteReport  # its lowered entries, findings and acceptances
    gate_change: str | None = None
    is_verified: bool = False  # the new baseline follows from the default branch's own runs


def judge_baseline_edit(
    one: SuiteSession,
    changes: PrChanges,
    base: Standing,
    after: Baseline | None,
    acceptances: list[Acceptance],
) -> BaselineEdit:
    if after == base.file:
        return BaselineEdit(SuiteReport(one.suite.name))
    if is_proposed(after, base.history):
        return BaselineEdit(SuiteReport(one.suite.name), is_verified=True)
    edit = _judge_file(one, changes, base.file, after, acceptances)
    if base.history is None:
        return edit
    effect = _effect_on(base.history, one.suite, after, acceptances)
    if effect.verdict == "pass":
        return edit
    # The file may lag, so what the edit does to the history counts where the two differ.
    lowered = {diff.id: diff for diff in [*edit.report.baseline_edits, *effect.baseline_edits]}
    findings = edit.report.findings or effect.findings
    report = replace(edit.report, baseline_edits=list(lowered.values()), findings=findings)
    said = edit.gate_change or f"{one.suite.baseline}: lowers what the default branch has recorded"
    return BaselineEdit(report, said, edit.is_verified)


def _effect_on(
    history: SuiteHistory, suite: Suite, file: Baseline | None, acceptances: list[Acceptance]
) -> SuiteReport:
    """Judge what the suite would be held to with that file, by what it is held to now."""
    pending = unspent(acceptances, suite.name, history.baseline.spent)
    edited = with_file(history, file, acceptances)
    if edited is None:
        return SuiteReport(
            suite.name, baseline_edits=judge_edit(history.baseline, None, pending)[0]
        )
    return _as_edits(lowered_entries(history.baseline, edited.baseline, suite, pending))


def _judge_file(
    one: SuiteSession,
    changes: PrChanges,
    before: Baseline | None,
    after: Baseline | None,
    acceptances: list[Acceptance],
) -> BaselineEdit:
    name, path = one.suite.name, one.suite.baseline
    acceptances = unspent(acceptances, name, before.spent if before else [])
    if after and (report := _worked_out_again(one, changes.base, before, after, acceptances)):
        needed = {each.id for each in report.accepted} - {each.id for each in after.spent}
        lowers = report.verdict != "pass" or needed
        said = f"{path}: measured again, with cases lowered or dropped" if lowers else None
        return BaselineEdit(report, said, is_verified=True)
    if before is None:
        return from_scratch(one, changes, after, f"{path}: added")
    edits, used = judge_edit(before, after, acceptances)
    report = SuiteReport(name)
    if after:
        report = judge_usage_edit(before, after, one.suite, acceptances)
    report = replace(report, name=name, baseline_edits=edits).with_accepted(used)
    return BaselineEdit(report, f"{path}: {'edited' if after else 'deleted'}")


def from_scratch(
    one: SuiteSession, changes: PrChanges, baseline: Baseline | None, gate_change: str
) -> BaselineEdit:
    """Judge a baseline with none before it. It must leave no merged acceptance unspent."""
    pending = one.project.unspent(one.suite, baseline) if baseline else []
    merged = [each for each in pending if each.path not in changes.acceptances]
    found = [would_revive(one.suite, merged)] if merged else []
    return BaselineEdit(SuiteReport(one.suite.name, findings=found), gate_change)


def _worked_out_again(
    one: SuiteSession,
    base: Tree,
    old: Baseline | None,
    proposed: Baseline,
    pending: list[Acceptance],
) -> SuiteReport | None:
    """Return what the proposed baseline lowers, if it is what the default branch's runs give.

    Who wrote it proves nothing.
    """
    suite = one.suite
    spending = {acceptance.id for acceptance in proposed.spent}
    acceptances = [acceptance for acceptance in pending if acceptance.id in spending]
    for commit, runs in one.conditions.earlier_runs.behind(proposed.info, base):
        evidence = pool(runs)
        if not evidence or commit.read(suite.baseline) != base.read(suite.baseline):
            continue
        promotion = Promotion(suite.name, old, evidence, suite, acceptances)
        with suppress(Refusal):
            by_hand, on_merge = promotion.baseline(), next_level(promotion, lambda *_: []).baseline
            is_same = not differs(by_hand, proposed) or not differs(on_merge, proposed)
            if promotion.report.verdict == "pass" and is_same:
                return _as_edits(lowered_by_promotion(promotion, proposed, pending))
            trials = proposed.info.trials
            if trials and not differs(calibrated(promotion, trials), proposed):
                if old is None:
                    return SuiteReport(suite.name)
                return _as_edits(lowered(old, proposed, suite, pending))
    return None


def _as_edits(report: SuiteReport) -> SuiteReport:
    edits = [
        diff._replace(detail=None) for diff in report.changed if diff.blocking or diff.accepted
    ]
    return SuiteReport(
        report.name, findings=report.findings, accepted=report.accepted, baseline_edits=edits
    )
