"""Judges a change against its base commit, which supplies the baseline, the policy and the list of suites."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property

from gate import covering
from gate.acceptance import Acceptance, grants, unspent
from gate.baseline import narrowed, parse_baseline
from gate.config import POLICY_KEYS, Config, Suite, parse_config
from gate.errors import Refusal
from gate.evidence import pool
from gate.evolve import Promotion, differs
from gate.flows.gate_changes import config_changes, judge_edit, same_but_for_policy
from gate.flows.session import Options, Session, Task
from gate.layout import ACCEPTED, CONFIG, is_under
from gate.measure.identity import Identity, identify, is_own_file
from gate.outcome import Block, Report, SuiteReport
from gate.policy import Policy
from gate.project import Project
from gate.records import Run
from gate.trees import Tree, changed_paths
from gate.verdict import judge

_REPAIRED = f"{CONFIG}: repaired"


@dataclass
class Check:
    project: Project
    base: Tree
    options: Options
    report: Report = field(default_factory=Report)
    edited: list[tuple[Task, Run, Run | None]] = field(default_factory=list)  # baselines, before and after

    def run(self) -> Report:
        self.plan()
        self.session.settle()
        for task in self.session.tasks:
            self._mark_failures_on_base(task)
        return self.finish()

    def plan(self) -> None:
        """Settles what needs no measuring."""
        head, choice = self.project.config, self.options.choice
        self.report.commit, self.report.base_commit = self.project.tree.commit, self.base.commit
        self.report.gate_changes += config_changes(self.before, head) if self.before.suites else []
        added = head.suites.keys() - self.before.suites.keys()
        renamed = {grant.was for _, grant in grants(self.project.acceptances, "suite-rename") if grant.id in added}
        gone = [name for name in self.before.suites if name not in head.suites and name not in renamed]
        gone = [name for name in gone if choice in (None, name)]
        for name in gone:
            self.report.suites.append(self._deleted(self.before.suites[name]))
        for suite in [] if gone and (choice or not head.suites) else self.session.suites():
            self._plan_suite(suite)

    def finish(self) -> Report:
        report = self.report
        for task, before, after in self.edited:
            if task.report:
                task.report.baseline_edits = judge_edit(task.report, before, after, task.acceptances)
        for task in self.session.tasks:
            if task.report:
                own = (path for path in self.changed or () if is_own_file(path, task.suite) and path != CONFIG)
                task.report.edited_files = [path for path in own if not self.project.is_bookkeeping(path, task.suite)]
                self._note_suite_rename(task.report, task.acceptances)
                self._note_unused(task.report, task.acceptances)
        report.suites[:0] = self.session.reports()
        for accepted in (accepted for suite in report.suites for accepted in suite.accepted):
            accepted.merged = f"{ACCEPTED}/{accepted.id}.json" not in self.brought_acceptances
        if self._needs_review() and not self.options.approved():
            what = "acceptances" if self.brought_acceptances else "changes to the gate"
            report.blocks.append(Block("review", f"Under require_review, its {what} need another writer's approval."))
        return report.conclude()

    @cached_property
    def session(self) -> Session:
        return Session(
            self.project, self.options, (self.before if self.before.suites else self.project.config).max_cost_usd
        )

    @cached_property
    def changed(self) -> list[str] | None:
        before, after = self.base.files, self.project.tree.files
        return None if before is None or after is None else changed_paths(before, after)

    @property
    def _baselines(self) -> list[str]:
        return [suite.baseline for suite in self.project.config.suites.values()]

    def _touches_only(self, *paths: str) -> bool:
        return bool(self.changed) and all(any(is_under(path, one) for one in paths) for path in self.changed or ())

    @cached_property
    def before(self) -> Config:
        data = self.base.read(CONFIG)
        try:
            return parse_config(data, f"{CONFIG} on the base commit")
        except Refusal as refusal:
            if not self._touches_only(CONFIG, *self._baselines):
                raise Refusal(f"{refusal} Do that in a change that touches nothing else.") from refusal
            self.report.gate_changes.append(_REPAIRED)
            return self.project.config

    @cached_property
    def brought_acceptances(self) -> list[str]:
        paths = [acceptance.path for acceptance in self.project.acceptances]
        if self.changed is None:
            return [path for path in paths if self.base.read(path) != self.project.tree.read(path)]
        return sorted(set(paths) & set(self.changed))

    def _counterpart(self, suite: Suite) -> Suite | None:
        old_names = [
            grant.was for _, grant in grants(self.project.acceptances, "suite-rename") if grant.id == suite.name
        ]
        by_name = (self.before.suites.get(name or "") for name in (suite.name, *old_names))
        by_place = (
            old for old in self.before.suites.values() if old.baseline == suite.baseline or old.path == suite.path
        )
        return next(filter(None, by_name), None) or next(by_place, None)

    def _plan_suite(self, suite: Suite) -> None:
        old = self._counterpart(suite)
        path = (old or suite).baseline
        stored = self.base.read(path)
        # A suite brings its own policy only when it is wholly new, or when its config is all that the change holds.
        if old or (stored is not None and not self._touches_only(CONFIG)):
            suite = replace(suite, **{key: getattr(old or Policy(), key) for key in POLICY_KEYS})
        proposed = self.project.tree.read(suite.baseline)
        try:
            baseline = parse_baseline(stored, path)
        except Refusal as refusal:
            task = self.session.add(suite, None, [])
            if self._touches_only(
                suite.baseline, *self._baselines, *([CONFIG] if _REPAIRED in self.report.gate_changes else [])
            ):
                parse_baseline(proposed, suite.baseline)
                self.report.gate_changes.append(f"{path}: repaired")
                task.pass_unmeasured("gate-change")
            else:
                task.fail(refusal)
            return
        task = self.session.add(suite, baseline, unspent(self.project.acceptances, suite.name, baseline))
        if baseline and suite.only:
            task.bench.baseline = narrowed(baseline, suite.only, self.project.root)
        after = baseline if proposed == stored else parse_baseline(proposed, suite.baseline)
        recomputed = after is not None and after != baseline and self._recomputes(task, baseline, stored, after)
        if after != baseline and not recomputed:
            self.report.gate_changes.append(
                f"{suite.baseline}: {'deleted' if not after else 'edited' if baseline else 'added'}"
            )
            if baseline:
                self.edited.append((task, baseline, after))
        self._spare(task, old, recomputed)

    def _spare(self, task: Task, old: Suite | None, recomputed: bool) -> None:
        """Passes the suite unmeasured, where the change cannot have moved it."""
        identity, baseline, config = task.bench.identity, task.bench.baseline, self.project.config
        if self._touches_only(ACCEPTED, task.suite.baseline, *self._baselines) and (
            recomputed or self._promotes_another(task)
        ):
            task.pass_unmeasured("recomputed" if recomputed else "skipped")
        elif _REPAIRED in self.report.gate_changes or (
            self._touches_only(CONFIG) and self.report.gate_changes and same_but_for_policy(self.before, config)
        ):
            task.pass_unmeasured("gate-change")
        elif self.options.fresh or self.session.has_results(task):
            return
        elif task.suite.inputs and identity and baseline and old:
            # On the base itself there is no change to be spared, only a state that may not have been measured.
            on_base = self.base.commit == self.project.tree.commit
            at_base = self._identity_at_base(old)
            measured = baseline.casegate.digest if on_base else at_base and at_base.digest
            if identity.digest == measured and identity.setting == baseline.casegate.setting:
                task.pass_unmeasured("skipped")

    def _promotes_another(self, task: Task) -> bool:
        """Whether the change is a promotion that leaves this suite's baseline alone."""
        others = set(self._baselines) - {task.suite.baseline}
        return task.suite.baseline not in (self.changed or ()) and not others.isdisjoint(self.changed or ())

    def _identity_at_base(self, suite: Suite) -> Identity | None:
        files, conditions = self.base.files, self.options.conditions
        return None if files is None else identify(self.project, suite, files, conditions.agent, conditions.environment)

    def _recomputes(self, task: Task, baseline: Run | None, stored: bytes | None, proposed: Run) -> bool:
        """Whether the proposed baseline is just what the default branch's own runs give."""
        stamp = proposed.casegate
        spending = {document.get("id") for document in stamp.spent}
        acceptances = [acceptance for acceptance in task.acceptances if acceptance.id in spending]
        for source, runs in self.session.archive.from_default_branch(stamp.digest, self.base) if stamp.digest else ():
            evidence = pool(run for run in runs if run.id in stamp.runs or self.project.in_action)
            if not evidence or source.read(task.suite.baseline) != stored:
                continue
            promotion = Promotion(task.suite.name, baseline, evidence, task.suite, acceptances)
            with suppress(Refusal):
                passed = promotion.report.verdict == "pass"
                if passed and not differs(promotion.baseline(), proposed):
                    return True
                # Only a calibration that someone started may take scores that would not pass.
                may_calibrate = passed or evidence.with_role("calibration")
                if stamp.trials and may_calibrate and not differs(promotion.calibrated(stamp.trials), proposed):
                    return True
        return False

    def _deleted(self, old: Suite) -> SuiteReport:
        report = SuiteReport(old.name, status="deleted", baseline=old.baseline)
        if baseline := parse_baseline(self.base.read(old.baseline), old.baseline):
            report.has_baseline = True
            report.cases = judge_edit(report, baseline, None, unspent(self.project.acceptances, old.name, baseline))
        return report

    def _note_suite_rename(self, report: SuiteReport, acceptances: list[Acceptance]) -> None:
        for acceptance, grant in grants(acceptances, "suite-rename"):
            if grant.was in self.before.suites and grant.id == report.name:
                covering.record(report, acceptance, covering.describe(grant))

    def _note_unused(self, report: SuiteReport, acceptances: list[Acceptance]) -> None:
        used = {accepted.id for accepted in report.accepted}
        for one in acceptances:
            if one.path in self.brought_acceptances and one.id not in used:
                what = "; ".join(covering.describe(grant) for grant in one.changes[:3])
                if report.cases:
                    report.notes.append(f"{one.path} ({what}) covers nothing in this check.")
                else:
                    report.notes.append(f"This change brings an acceptance ({what}): {one.reason}")

    def _mark_failures_on_base(self, task: Task) -> None:
        """A provider's model can drift under an unchanged main, and that is not this change's doing."""
        report, old = task.report, self._counterpart(task.suite)
        if not report or not old or not (suspects := covering.open_changes(report.cases, "regressed")):
            return
        identity = self._identity_at_base(old)
        if not identity or (self.base.commit == self.project.tree.commit and not task.bench.uncommitted):
            return
        if identity != task.bench.identity and (evidence := self.session.earlier(old, identity.digest)):
            with suppress(Refusal):
                there = judge(old.name, task.bench.baseline, evidence, old, task.acceptances)
                failing = {diff.id for diff in covering.open_changes(there.cases, "regressed")}
                for diff in suspects:
                    diff.also_on_base = diff.id in failing

    def _needs_review(self) -> bool:
        strict = any(suite.require_review for suite in self.before.suites.values())
        return strict and bool(self.report.gate_changes or self.brought_acceptances)
