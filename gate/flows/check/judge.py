"""Judges a change against its base commit, which supplies the baseline, the policy and the list of suites."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property

from gate.flows.check.pr_changes import Change
from gate.flows.check.verify_baseline import recomputes
from gate.measure.session import Inquiry
from gate.measure.suite_state import Options, Task
from gate.model.acceptance import Acceptance, grants, unspent
from gate.model.baseline import narrowed, parse_baseline
from gate.model.config import POLICY_KEYS, Suite
from gate.model.policy import Policy
from gate.model.report import Block, Report, SuiteReport
from gate.model.run import Run
from gate.repo.digest import Identity, identify, is_own_file
from gate.repo.project import Project
from gate.repo.trees import Tree
from gate.support.errors import Refusal
from gate.support.paths import ACCEPTED, CONFIG
from gate.verdict import acceptances as covering
from gate.verdict.gate_edits import config_changes, judge_edit
from gate.verdict.judge import judge


@dataclass
class Check:
    project: Project
    base: Tree
    options: Options
    report: Report = field(default_factory=Report)
    edited: list[tuple[Task, Run, Run | None]] = field(
        default_factory=list
    )  # baselines, before and after

    def run(self) -> Report:
        self.plan()
        self.inquiry.settle()
        for task in self.inquiry.tasks:
            self._mark_failures_on_base(task)
        return self.finish()

    def plan(self) -> None:
        """Settles what needs no measuring."""
        change, head, choice = self.change, self.project.config, self.options.choice
        self.report.commit, self.report.base_commit = self.project.tree.commit, self.base.commit
        if change.repairs_config:
            self.report.gate_changes.append(f"{CONFIG}: repaired")
        elif change.base_config.suites:
            self.report.gate_changes += config_changes(change.base_config, head)
        gone = [suite for suite in change.deleted_suites() if choice in (None, suite.name)]
        self.report.suites += map(self._deleted, gone)
        for suite in [] if gone and (choice or not head.suites) else self.inquiry.suites():
            self._plan_suite(suite)

    def finish(self) -> Report:
        report = self.report
        for task, before, after in self.edited:
            if task.report:
                task.report.baseline_edits = judge_edit(
                    task.report, before, after, task.acceptances
                )
        for task in self.inquiry.tasks:
            if task.report:
                own = (
                    path
                    for path in self.change.paths or ()
                    if is_own_file(path, task.suite) and path != CONFIG
                )
                task.report.edited_files = [
                    path for path in own if not self.project.is_bookkeeping(path, task.suite)
                ]
                self._note_suite_rename(task.report, task.acceptances)
                self._note_unused(task.report, task.acceptances)
        report.suites[:0] = self.inquiry.reports()
        for accepted in (accepted for suite in report.suites for accepted in suite.accepted):
            accepted.merged = f"{ACCEPTED}/{accepted.id}.json" not in self.change.acceptances
        if self._needs_review() and not self.options.approved():
            what = "acceptances" if self.change.acceptances else "changes to the gate"
            report.blocks.append(
                Block("review", f"Under require_review, its {what} need another writer's approval.")
            )
        return report.conclude()

    @cached_property
    def change(self) -> Change:
        return Change(self.project, self.base)

    @cached_property
    def inquiry(self) -> Inquiry:
        config = self.change.base_config if self.change.base_config.suites else self.project.config
        return Inquiry(self.project, self.options, config.max_cost_usd)

    def _plan_suite(self, suite: Suite) -> None:
        change = self.change
        old = change.counterpart(suite)
        path = (old or suite).baseline
        stored = self.base.read(path)
        # A suite brings its own policy only when it is wholly new, or when its config is all that the change holds.
        if old or (stored is not None and not change.touches_only(CONFIG)):
            suite = replace(suite, **{key: getattr(old or Policy(), key) for key in POLICY_KEYS})
        proposed = self.project.tree.read(suite.baseline)
        try:
            baseline = parse_baseline(stored, path)
        except Refusal as refusal:
            task = self.inquiry.add(suite, None, [])
            if change.repairs_config or change.touches_only(suite.baseline, *change.baselines):
                parse_baseline(proposed, suite.baseline)
                self.report.gate_changes.append(f"{path}: repaired")
                task.pass_unmeasured("gate-change")
            else:
                task.fail(refusal)
            return
        task = self.inquiry.add(
            suite, baseline, unspent(self.project.acceptances, suite.name, baseline)
        )
        if baseline and suite.only:
            task.bench.baseline = narrowed(baseline, suite.only, self.project.root)
        after = baseline if proposed == stored else parse_baseline(proposed, suite.baseline)
        recomputed = False
        if after is not None and after != baseline:
            recomputed = recomputes(task, self.inquiry.archive, self.base, baseline, stored, after)
        if after != baseline and not recomputed:
            verb = "deleted" if not after else "edited" if baseline else "added"
            self.report.gate_changes.append(f"{suite.baseline}: {verb}")
            if baseline:
                self.edited.append((task, baseline, after))
        self._spare(task, old, recomputed)

    def _spare(self, task: Task, old: Suite | None, recomputed: bool) -> None:
        """Passes the suite unmeasured, where the change cannot have moved it."""
        identity, baseline, change = task.bench.identity, task.bench.baseline, self.change
        if recomputed and change.touches_only(ACCEPTED, task.suite.baseline, *change.baselines):
            task.pass_unmeasured("recomputed")
        elif change.promotes_only_others(task.suite):
            task.pass_unmeasured("skipped")
        elif change.repairs_config or change.is_policy_only():
            task.pass_unmeasured("gate-change")
        elif self.options.fresh or self.inquiry.has_results(task):
            return
        elif task.suite.inputs and identity and baseline and old:
            # On the base itself there is no change to be spared, only a state that may not have been measured.
            on_base = self.base.commit == self.project.tree.commit
            at_base = self._identity_at_base(old)
            measured = baseline.casegate.digest if on_base else at_base and at_base.digest
            if identity.digest == measured and identity.setting == baseline.casegate.setting:
                task.pass_unmeasured("skipped")

    def _identity_at_base(self, suite: Suite) -> Identity | None:
        files, conditions = self.base.files, self.options.conditions
        return (
            None
            if files is None
            else identify(self.project, suite, files, conditions.agent, conditions.environment)
        )

    def _deleted(self, old: Suite) -> SuiteReport:
        report = SuiteReport(old.name, status="deleted", baseline=old.baseline)
        if baseline := parse_baseline(self.base.read(old.baseline), old.baseline):
            report.has_baseline = True
            report.cases = judge_edit(
                report, baseline, None, unspent(self.project.acceptances, old.name, baseline)
            )
        return report

    def _note_suite_rename(self, report: SuiteReport, acceptances: list[Acceptance]) -> None:
        for acceptance, grant in grants(acceptances, "suite-rename"):
            if grant.was in self.change.base_config.suites and grant.id == report.name:
                covering.record(report, acceptance, covering.describe(grant))

    def _note_unused(self, report: SuiteReport, acceptances: list[Acceptance]) -> None:
        used = {accepted.id for accepted in report.accepted}
        for one in acceptances:
            if one.path in self.change.acceptances and one.id not in used:
                what = "; ".join(covering.describe(grant) for grant in one.changes[:3])
                if report.cases:
                    report.notes.append(f"{one.path} ({what}) covers nothing in this check.")
                else:
                    report.notes.append(f"This change brings an acceptance ({what}): {one.reason}")

    def _mark_failures_on_base(self, task: Task) -> None:
        """A provider's model can drift under an unchanged main, and that is not this change's doing."""
        report, old = task.report, self.change.counterpart(task.suite)
        if (
            not report
            or not old
            or not (suspects := covering.open_changes(report.cases, "regressed"))
        ):
            return
        identity = self._identity_at_base(old)
        if not identity or (
            self.base.commit == self.project.tree.commit and not task.bench.uncommitted
        ):
            return
        if identity != task.bench.identity and (
            evidence := self.inquiry.earlier(old, identity.digest)
        ):
            with suppress(Refusal):
                there = judge(old.name, task.bench.baseline, evidence, old, task.acceptances)
                failing = {diff.id for diff in covering.open_changes(there.cases, "regressed")}
                for diff in suspects:
                    diff.also_on_base = diff.id in failing

    def _needs_review(self) -> bool:
        strict = any(suite.require_review for suite in self.change.base_config.suites.values())
        return strict and bool(self.report.gate_changes or self.change.acceptances)
