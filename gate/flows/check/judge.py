"""Judges a change against its base commit, which gives the baseline, policy and list of suites."""

from contextlib import suppress
from dataclasses import replace

from gate.flows.check.pr_changes import PrChanges
from gate.flows.check.verify_baseline import follows_from_runs
from gate.flows.result import Result
from gate.measure.conditions import Conditions
from gate.measure.session import Plan, Session
from gate.measure.suite_session import SuiteSession
from gate.model.acceptance import SuiteRename, changes_of
from gate.model.baseline import Baseline, for_one_file, load_baseline
from gate.model.config import Suite
from gate.model.evidence import Evidence
from gate.model.policy import Policy
from gate.model.report import Finding, Report, Status, SuiteReport
from gate.repo.baselines import read_baseline
from gate.repo.project import Project
from gate.repo.state import State, is_own_file, state_of
from gate.repo.trees import Tree
from gate.support.errors import Refusal
from gate.support.paths import ACCEPTED, CONFIG
from gate.verdict.acceptances import accepted, describe, unaccepted
from gate.verdict.gate_edits import config_changes, judge_edit
from gate.verdict.judge import judge
from gate.verdict.policy_source import with_base_policy

REVIEW = "review"
_DRAFT = Finding(
    "waiting",
    "not measured yet",
    "Not measured yet: the pull request is a draft.",
    "Mark the pull request ready for review to measure it.",
)


def check(
    project: Project,
    base: Tree,
    conditions: Conditions,
    plan: Plan,
    *,
    more_trials: bool = False,
    draft: bool = False,
) -> Result:
    """Measure the working tree, and judge it. A `draft` spends nothing."""
    checking = _Check(project, base, conditions, plan)
    checking.session.measure_all(waiting=_DRAFT if draft else None, appeal=more_trials)
    for one in checking.session.suites:
        checking.mark_failures_on_base(one)
    return Result(checking.report(), checking.session.runs())


def check_stored_runs(project: Project, base: Tree, conditions: Conditions, plan: Plan) -> Report:
    """Return what a check says of the latest runs, with nothing run."""
    checking, store = _Check(project, base, conditions, plan), project.store
    for one in checking.session.suites:
        if run := store.latest(one.suite.name):
            evidence = Evidence(store.with_repeats(run), store.confirmations(run))
            one.report = judge(one.suite.name, one.baseline, evidence, one.suite, one.acceptances)
        else:
            one.pass_unmeasured("not-measured")
    return checking.report()


def approved(report: Report) -> Report:
    """Return the report as it is once another writer has approved the change."""
    return replace(report, findings=[one for one in report.findings if one.kind != REVIEW])


class _Check:
    """Creating one settles everything that needs no measuring."""

    def __init__(self, project: Project, base: Tree, conditions: Conditions, plan: Plan) -> None:
        self.project, self.base = project, base
        self.changes = changes = PrChanges(project, base)
        config = changes.base_config if changes.base_config.suites else project.config
        self.session = Session(project, conditions, plan, config.max_cost_usd)
        self.gate_changes: list[str] = []
        self.edits: dict[str, tuple[Baseline, Baseline | None]] = {}  # before and after, by suite
        if changes.repairs_config:
            self.gate_changes.append(f"{CONFIG}: repaired")
        elif changes.base_config.suites:
            self.gate_changes += config_changes(changes.base_config, project.config)
        self.deleted = [one for one in changes.deleted_suites() if plan.choice in (None, one.name)]
        if not self.deleted or (project.config.suites and not plan.choice):
            for suite in self.session.chosen():
                self._add(suite)

    def _add(self, suite: Suite) -> None:
        project, changes = self.project, self.changes
        old = changes.counterpart(suite)
        path = (old or suite).baseline
        stored, proposed = self.base.read(path), project.tree.read(suite.baseline)
        try:
            baseline = load_baseline(stored, path)
        except Refusal as refusal:
            self._add_unreadable(suite, path, refusal)
            return
        # A suite brings its own policy when it is wholly new, or its config is the whole change.
        if old or (baseline and not changes.touches_only(CONFIG)):
            suite = with_base_policy(suite, old or Policy(), baseline)
        judged_by = baseline
        if baseline and suite.only:
            judged_by = for_one_file(baseline, suite.only, project.has_file)
        one = self.session.add(suite, judged_by, project.unspent(suite, baseline))
        after = baseline if proposed == stored else project.baseline(suite)
        verified = False
        if after != baseline:
            verified = after is not None and follows_from_runs(one, self.base, baseline, after)
            if not verified:
                self._note_edit(suite, baseline, after)
        if status := self._skip_reason(one, old, verified):
            one.pass_unmeasured(status)

    def _add_unreadable(self, suite: Suite, path: str, refusal: Refusal) -> None:
        """Add a suite whose baseline on the base is unreadable. Only a repair gets past that."""
        one, changes = self.session.add(suite, None, []), self.changes
        if changes.repairs_config or changes.touches_only(suite.baseline, *changes.baselines):
            self.project.baseline(suite)  # refuses unless the repair can be read
            self.gate_changes.append(f"{path}: repaired")
            one.pass_unmeasured("gate-change")
        else:
            one.fail(refusal)

    def _note_edit(self, suite: Suite, before: Baseline | None, after: Baseline | None) -> None:
        if before is None:
            self.gate_changes.append(f"{suite.baseline}: added")
            return
        self.gate_changes.append(f"{suite.baseline}: {'edited' if after else 'deleted'}")
        self.edits[suite.name] = before, after

    def _skip_reason(self, one: SuiteSession, old: Suite | None, verified: bool) -> Status | None:
        """Say why the suite needs no measuring, if the change cannot have moved it."""
        suite, changes, state = one.suite, self.changes, one.provenance.state
        if verified and changes.touches_only(ACCEPTED, suite.baseline, *changes.baselines):
            return "recomputed"
        if changes.promotes_only_others(suite):
            return "skipped"
        if changes.repairs_config or changes.is_policy_only:
            return "gate-change"
        if self.session.plan.fresh or self.session.was_given(suite):
            return None
        if not (suite.inputs and state and one.baseline and old):
            return None
        if self.base.commit == self.project.tree.commit:
            # On the base itself there is no change, only a state that may not have been measured.
            measured = one.baseline.info.digest
        else:
            at_base = self._state_at_base(old)
            measured = at_base.digest if at_base else None
        unchanged = state.digest == measured and state.setting == one.baseline.info.setting
        return "skipped" if unchanged else None

    def _state_at_base(self, suite: Suite) -> State | None:
        files, conditions = self.base.files, self.session.conditions
        if files is None:
            return None
        return state_of(self.project, suite, files, conditions.agent, conditions.environment)

    def mark_failures_on_base(self, one: SuiteSession) -> None:
        """Mark the regressions that the base shows too, as when a provider's model drifts."""
        report, old = one.report, self.changes.counterpart(one.suite)
        if not report or not old or not unaccepted(report.blocking, "regressed"):
            return
        if self.base.commit == self.project.tree.commit and not one.provenance.uncommitted:
            return
        state = self._state_at_base(old)
        if not state or state == one.provenance.state:
            return
        if evidence := self.session.earlier(old, state.digest):
            with suppress(Refusal):
                there = judge(old.name, one.baseline, evidence, old, one.acceptances)
                failing = {diff.id for diff in unaccepted(there.cases, "regressed")}
                failing &= {diff.id for diff in unaccepted(report.cases, "regressed")}
                cases = [diff._replace(also_on_base=diff.id in failing) for diff in report.cases]
                one.report = replace(report, cases=cases)

    def report(self) -> Report:
        for one in self.session.suites:
            if one.report:
                one.report = self._with_changes(one, one.report)
        suites = self.session.reports() + [self._deleted(suite) for suite in self.deleted]
        return Report(
            [self._with_merged_marked(suite) for suite in suites],
            commit=self.project.tree.commit,
            base_commit=self.base.commit,
            gate_changes=self.gate_changes,
            findings=self._review(),
        )

    def _with_changes(self, one: SuiteSession, report: SuiteReport) -> SuiteReport:
        """Add what the change does to the suite's baseline, files, name and acceptances."""
        suite, changes = one.suite, self.changes
        if suite.name in self.edits:
            edits, used = judge_edit(*self.edits[suite.name], one.acceptances)
            report = replace(report, baseline_edits=edits).with_accepted(used)
        own = [path for path in changes.paths or () if is_own_file(path, suite) and path != CONFIG]
        edited = [path for path in own if not self.project.is_bookkeeping(path, suite)]
        report = replace(report, edited_files=edited, added=suite.name in changes.added_suites)
        for acceptance, rename in changes_of(one.acceptances, SuiteRename):
            if rename.was in changes.base_config.suites and rename.id == suite.name:
                report = report.with_accepted([accepted(acceptance, rename)])
        used_ids = {acceptance.id for acceptance in report.accepted}
        for unused in one.acceptances:
            if unused.path in changes.acceptances and unused.id not in used_ids:
                what = "; ".join(describe(change) for change in unused.changes[:3])
                note = f"This change brings an acceptance ({what}): {unused.reason}"
                if report.cases:
                    note = f"{unused.path} ({what}) covers nothing in this check."
                report = report.with_notes(note)
        return report

    def _deleted(self, old: Suite) -> SuiteReport:
        report = SuiteReport(old.name, "deleted", baseline=old.baseline)
        if baseline := read_baseline(self.base, old.baseline):
            removed, used = judge_edit(baseline, None, self.project.unspent(old, baseline))
            return replace(report, has_baseline=True, cases=removed).with_accepted(used)
        return report

    def _with_merged_marked(self, report: SuiteReport) -> SuiteReport:
        brought = self.changes.acceptances
        marked = [
            replace(one, merged=f"{ACCEPTED}/{one.id}.json" not in brought)
            for one in report.accepted
        ]
        return replace(report, accepted=marked)

    def _review(self) -> list[Finding]:
        changes = self.changes
        required = any(suite.require_review for suite in changes.base_config.suites.values())
        if not required or not (self.gate_changes or changes.acceptances):
            return []
        what = "acceptances" if changes.acceptances else "changes to the gate"
        message = f"Under require_review, its {what} need another writer's approval."
        remedy = (
            "Ask someone with write access, other than the author, to approve the latest commit."
        )
        return [Finding(REVIEW, "waiting for a review", message, remedy)]
