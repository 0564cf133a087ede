"""Judges a change against its base commit, which gives the baseline, policy and list of suites."""

from dataclasses import replace
from functools import partial

from gate.flows.check import findings
from gate.flows.check.baseline_edit import BaselineEdit, from_scratch, judge_baseline_edit
from gate.flows.check.on_main import OnMain
from gate.flows.check.policy_effect import with_policy_effects
from gate.flows.check.pr_changes import PrChanges
from gate.flows.result import Result
from gate.flows.standing import Standing, standing
from gate.measure.conditions import Conditions
from gate.measure.session import Plan, Session
from gate.measure.suite_session import SuiteSession
from gate.model.acceptance import Acceptance, SuiteRename, changes_of, unspent
from gate.model.baseline import for_one_file, load_baseline
from gate.model.config import Suite
from gate.model.evidence import Evidence
from gate.model.policy import Policy
from gate.model.report import Finding, Report, Status, SuiteReport
from gate.repo.baselines import read_baseline
from gate.repo.inputs import own_place
from gate.repo.project import Project
from gate.repo.state import State, how_it_runs
from gate.repo.trees import Tree
from gate.support.errors import Refusal
from gate.support.paths import ACCEPTED, CONFIG, is_under
from gate.verdict.acceptances import accepted, describe
from gate.verdict.blocks_next import with_blocks_next
from gate.verdict.gate_edits import config_changes, judge_edit
from gate.verdict.judge import judge
from gate.verdict.policy_source import with_base_policy

_ATTRIBUTES = ".gitattributes"  # it can put a baseline in Git LFS, or take it out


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
    checking.session.measure_all(waiting=findings.DRAFT if draft else None, appeal=more_trials)
    return Result(checking.report(), checking.session.runs())


def check_stored_runs(project: Project, base: Tree, conditions: Conditions, plan: Plan) -> Report:
    """Return what a check says of the latest runs of this state, with nothing run."""
    checking = _Check(project, base, conditions, plan)
    for one in checking.session.suites:
        if evidence := _stored_evidence(checking.session, one):
            one.evidence = evidence
            one.report = judge(one.suite.name, one.baseline, evidence, one.suite, one.acceptances)
        else:
            one.pass_unmeasured("not-measured")
    return checking.report()


def _stored_evidence(session: Session, one: SuiteSession) -> Evidence | None:
    store = session.project.store
    whole = (run for run in store.whole_runs(one.suite.name) if not run.casegate.selection)
    runs = (run for run in whole if run.casegate.only == one.suite.only)
    latest = next((run for run in runs if not one.provenance.why_not_the_latest(run)), None)
    if latest is None:
        return None
    pooled = session.reusable(one)
    if pooled and any(run.casegate.launch == latest.casegate.launch for run in pooled.runs):
        return pooled
    return Evidence(store.with_repeats(latest), store.confirmations(latest))


def approved(report: Report) -> Report:
    """Return the report as it is once another writer has approved the change."""
    return replace(report, findings=[one for one in report.findings if one.kind != findings.REVIEW])


class _Check:
    """Creating one settles everything that needs no measuring."""

    def __init__(self, project: Project, base: Tree, conditions: Conditions, plan: Plan) -> None:
        self.project, self.base = project, base
        self.changes = changes = PrChanges(project, base)
        config = changes.base_config if changes.base_config.suites else project.config
        self.session = Session(project, conditions, plan, config.max_cost_usd)
        self.gate_changes: list[str] = []
        self.edits: dict[str, SuiteReport] = {}  # what the change does to each suite's gate
        self.on_main: dict[str, OnMain] = {}
        if changes.repairs_config:
            self.gate_changes.append(f"{CONFIG}: repaired")
        elif changes.base_config.suites:
            self.gate_changes += config_changes(changes.base_config, project.config)
        self.deleted = [one for one in changes.deleted_suites() if plan.choice in (None, one.name)]
        if not self.deleted or (project.config.suites and not plan.choice):
            for suite in self.session.chosen():
                self._add(replace(suite, prices=config.prices))

    def _add(self, suite: Suite) -> None:
        project, changes = self.project, self.changes
        old = changes.counterpart(suite)
        path = old.baseline if old else changes.moved_baseline(suite) or suite.baseline
        stored = self.base.read(path)
        try:
            file = load_baseline(stored, path)
        except Refusal as refusal:
            self._add_unreadable(suite, path, refusal)
            return
        is_same = project.tree.read(suite.baseline) == stored
        after = file if is_same else project.baseline(suite)
        acceptances = sorted(
            project.acceptances + changes.spent_by(after), key=lambda one: one.path
        )
        merged = [one for one in acceptances if one.path not in changes.acceptances]
        found = standing(project, old or suite, self.base.commit, file, merged)
        baseline = found.baseline
        own_policy = suite
        # A suite brings its own policy when it is wholly new, or its config is the whole change.
        if old or (baseline and not changes.touches_only(CONFIG)):
            suite = with_base_policy(suite, old or Policy(), baseline)
        pending = unspent(acceptances, suite.name, baseline.spent if baseline else [])
        one = self._add_session(suite, old or suite, found, pending)
        edit = judge_baseline_edit(one, changes, found, after, acceptances)
        noted = edit.report
        if edit.is_verified or (found.history and not is_same):
            judge_again = partial(judge_baseline_edit, one, changes, found, after)
            noted = with_blocks_next(noted, lambda more: judge_again([*acceptances, more]).report)
        if old and (afterwards := baseline if is_same else after):
            noted = with_policy_effects(noted, old, own_policy, afterwards)
        if status := self._skip_reason(one, old, edit.is_verified):
            one.pass_unmeasured(status)
        elif baseline is None and not changes.sets_up(suite):
            noted = replace(noted, findings=[findings.no_baseline(suite, after is not None)])
        self._note(edit._replace(report=noted))

    def _add_session(
        self, suite: Suite, old: Suite, found: Standing, acceptances: list[Acceptance]
    ) -> SuiteSession:
        project, base_digest = self.project, partial(self._base_digest, old)
        on_main = OnMain(
            project.history,
            found,
            acceptances,
            self.base.commit,
            base_digest,
            lambda: self._state_of(suite).conditions,
        )
        baseline = on_main.baseline
        if baseline and suite.only:
            baseline = for_one_file(baseline, suite.only, project.has_file)
        one = self.session.add(suite, baseline, acceptances)
        self.on_main[suite.name], one.passing_on_main = on_main, on_main.passing
        stored = self.session.reusable(one) if on_main.has_recovered else None
        if stored and on_main.is_from_a_bad_day(stored):
            one.fresh = "drift"
        return one

    def _base_digest(self, suite: Suite) -> str | None:
        if self.base.files is None:
            return None
        state, listing = self._state_of(suite), self.project.listing_of(self.base.files, suite)
        return state.digest_with(state.content_of(listing))

    def _state_of(self, suite: Suite) -> State:
        conditions = self.session.conditions
        return State(self.project, suite, conditions.agent, conditions.environment)

    def _add_unreadable(self, suite: Suite, path: str, refusal: Refusal) -> None:
        """Add a suite whose baseline on the base is unreadable. Only a repair gets past that."""
        one, changes = self.session.add(suite, None, []), self.changes
        repairs = changes.touches_only(suite.baseline, *changes.baselines, ACCEPTED, _ATTRIBUTES)
        if changes.repairs_config or repairs:
            repaired = self.project.baseline(suite)  # refuses unless the repair can be read
            self._note(from_scratch(one, changes, repaired, f"{path}: repaired"))
            one.pass_unmeasured("gate-change")
        else:
            one.fail(refusal)

    def _note(self, edit: BaselineEdit) -> None:
        self.edits[edit.report.name] = edit.report
        if edit.gate_change:
            self.gate_changes.append(edit.gate_change)

    def _skip_reason(self, one: SuiteSession, old: Suite | None, verified: bool) -> Status | None:
        """Say why the suite needs no measuring, if the change cannot have moved it."""
        suite, changes, state = one.suite, self.changes, one.provenance.state
        if verified and changes.touches_only(ACCEPTED, suite.baseline, *changes.baselines):
            return "recomputed"
        if changes.promotes_only_others(suite):
            return "skipped"
        if changes.repairs_config or changes.is_policy_only:
            return "gate-change"
        if self.session.plan.fresh or one.selection or self.session.was_given(suite):
            return None
        if not (suite.inputs and state and one.baseline and old and changes.paths is not None):
            return None
        if self.base.commit == self.project.tree.commit:
            # On the base itself there is no change, only a state that may not have been measured.
            return "skipped" if state.digest == one.baseline.info.digest else None
        if how_it_runs(old) != how_it_runs(suite) or state.changed_inputs(changes.files):
            return None
        # GitHub gives a fork's job no variables either, which is no change of the fork's making.
        conditions = self.session.conditions
        withheld = conditions.untrusted and not all(map(conditions.environment.get, suite.env))
        return "skipped" if withheld or state.setting == one.baseline.info.setting else None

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
            needs_review=self._requires_review(),
        )

    def _with_changes(self, one: SuiteSession, report: SuiteReport) -> SuiteReport:
        """Add what the change does to the suite's baseline, files, name and acceptances."""
        suite, changes = one.suite, self.changes
        if on_main := self.on_main.get(suite.name):
            report = on_main.explain(report, suite)
            if report.calibrated or report.known:
                report = with_blocks_next(report, partial(_judged_with, one, on_main))
        if noted := self.edits.get(suite.name):
            report = replace(
                report.with_accepted(noted.accepted),
                baseline_edits=noted.baseline_edits,
                blocks_next=[*report.blocks_next, *noted.blocks_next],
                findings=[*report.findings, *noted.findings],
                warnings=[*noted.warnings, *report.warnings],
            )
        report = _with_lifted_quarantine(report, self.project.config.suites.get(suite.name), one)
        own = [p for p in changes.paths or () if is_under(p, own_place(suite)) and p != CONFIG]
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
        file = read_baseline(self.base, old.baseline)
        if baseline := standing(self.project, old, self.base.commit, file, []).baseline:
            removed, used = judge_edit(baseline, None, self.project.unspent(old, baseline))
            return replace(report, has_baseline=True, cases=removed).with_accepted(used)
        return report

    def _with_merged_marked(self, report: SuiteReport) -> SuiteReport:
        brought = self.changes.acceptances
        marked = [
            one._replace(merged=f"{ACCEPTED}/{one.id}.json" not in brought)
            for one in report.accepted
        ]
        return replace(report, accepted=marked)

    def _requires_review(self) -> bool:
        return any(suite.require_review for suite in self.changes.base_config.suites.values())

    def _review(self) -> list[Finding]:
        changes = self.changes
        if not self._requires_review() or not (self.gate_changes or changes.acceptances):
            return []
        return [
            findings.needs_review("acceptances" if changes.acceptances else "changes to the gate")
        ]


def _judged_with(one: SuiteSession, on_main: OnMain, more: Acceptance) -> SuiteReport:
    """Judge the same trials with one more acceptance."""
    assert one.evidence is not None
    on_main, suite = on_main.accepting(more), one.suite
    baseline = one.baseline if suite.only or one.selection else on_main.baseline
    report = judge(suite.name, baseline, one.evidence, suite, [*one.acceptances, more])
    return on_main.explain(report, suite)


def _with_lifted_quarantine(
    report: SuiteReport, own: Suite | None, one: SuiteSession
) -> SuiteReport:
    """Block a case that is deleted along with its quarantine, or main would be blocked for it."""
    if own is None or own.quarantine == one.suite.quarantine or one.baseline is None:
        return report
    entries, cases = one.baseline.by_id(), []
    for diff in report.cases:
        if diff.change == "removed":
            reason = own.quarantine_reason(diff.id, entries[diff.id].get("tags") or ())
            diff = diff._replace(quarantined=reason and diff.quarantined)
        cases.append(diff)
    return replace(report, cases=cases)
