"""Measures or reuses, judges, and says what to record and what baseline.json should hold."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from datetime import timedelta
from difflib import get_close_matches
from functools import partial

from gate.flows.before import with_before
from gate.flows.promotion import files_for, require_usable
from gate.flows.result import Result
from gate.flows.update.recording import recorded
from gate.flows.update.start import start_of
from gate.measure.conditions import Conditions
from gate.measure.session import Plan, Session
from gate.measure.trials import affordable_trials
from gate.model.config import Suite
from gate.model.history import Record, is_fresh, is_within, project_of
from gate.model.history_log import THE_SUITE, Update
from gate.model.report import Report, SuiteReport
from gate.repo.project import Project
from gate.repo.run_store import now
from gate.repo.trees import Commit
from gate.support.errors import Refusal
from gate.support.text import one_form
from gate.verdict import known
from gate.verdict.judge import judge
from gate.verdict.next_level import can_promote
from gate.verdict.update import Job, Outcome, update
from gate.verdict.update_report import report_of

LATELY_HOURS = 6 * 24  # less than a week, so that a weekly run is never just too early
_LONGEST_SUBJECT = 100


@dataclass(frozen=True)
class UpdateRequest:
    cases: Collection[str] = ()  # measure only these, afresh
    controls: bool = True  # if they fail, try a few others to tell an outage
    after_merge: bool = False  # a state that is recorded needs nothing, however long ago
    # By suite, what blocked checks ask. Only that is measured, and once a day for each state.
    questions: Mapping[str, Collection[str]] | None = None
    stored_only: bool = False  # record the runs that are stored, though the state is recorded

    @property
    def is_routine(self) -> bool:
        """Return True for the scheduled run, or one by hand, which no merge or question led to."""
        return not (self.cases or self.after_merge) and self.questions is None


def head_of_default_branch(project: Project) -> Commit:
    git, head = project.git, project.tree.commit
    if git is None or head is None:
        raise Refusal("The history is a git branch. Run this in a repository, after committing.")
    if not is_on_default_branch(project):
        raise Refusal(
            f"Only the default branch is recorded, and {head[:7]} is not on "
            f"{git.default_branch() or 'it, or git cannot tell which it is'}. Check that branch "
            "out. `casegate check` judges a change."
        )
    return Commit(git, head)


def is_on_default_branch(project: Project) -> bool:
    git, head = project.git, project.tree.commit
    if project.tracked_only:  # the action has the event's word for it
        return True
    return bool(git and head and any(git.is_ancestor(head, tip) for tip in git.default_tips()))


def update_baselines(
    project: Project, conditions: Conditions, plan: Plan, request: UpdateRequest
) -> Result:
    """Propose every suite's baseline, or none. What was measured is recorded in either case."""
    head = head_of_default_branch(project)
    session = Session(project, conditions, plan, project.config.max_cost_usd)
    suites = [_SuiteUpdate(session, head, suite, request) for suite in session.chosen()]
    _require_cases(suites, request.cases)
    session.measure_all(seek_improvements=True)
    for suite in [] if plan.measure_only else suites:
        suite.finish(_retired(project, suites) if suite is suites[0] and not plan.choice else [])
    report = Report(session.reports(), "promotion", commit=head.commit)
    files = {path: text for suite in suites for path, text in suite.files.items()}
    records = [suite.record for suite in suites if suite.record]
    is_ready = all(suite.is_ready for suite in suites)
    return Result(report, session.runs(), files if is_ready else {}, records=records)


def record_stored_runs(
    project: Project, conditions: Conditions, choice: str | None
) -> list[Record]:
    """Add a calibration of the default branch to the history, if there is one."""
    if not project.history.index() or not is_on_default_branch(project):
        return []
    request = UpdateRequest(stored_only=True)
    return update_baselines(project, conditions, Plan(choice), request).records


def _retired(project: Project, suites: list["_SuiteUpdate"]) -> list[str]:
    """Return the project's suites that the history has and the config has not, by any name."""
    starts = [suite.start for suite in suites]
    kept = {start.latest.facts.suite for start in starts if start.latest}
    own = (key for key in starts[0].source.index() if project_of(key) == project.place)
    # A suite that only -p names is called by its path.
    return [key for key in own if key not in kept and not project.has_file(key.split("/:")[-1])]


def _require_cases(suites: list["_SuiteUpdate"], cases: Collection[str]) -> None:
    names = {name for suite in suites for name in suite.names}
    for name in sorted(set(map(one_form, cases)) - names):
        nearest = get_close_matches(name, names, n=1)
        cure = f"Did you mean {nearest[0]}?" if nearest else "Update without --case first."
        raise Refusal(f"No baseline has the case {name}. {cure}")


class _SuiteUpdate:
    """Creating one settles whether the whole suite is to be measured."""

    def __init__(
        self, session: Session, head: Commit, suite: Suite, request: UpdateRequest
    ) -> None:
        if suite.only not in (None, suite.path):
            raise Refusal(f"One file is only part of the suite. Update it all: -p {suite.name}.")
        if not request.after_merge:
            suite = replace(suite, max_age_hours=min(suite.max_age_hours, LATELY_HOURS))
        self.head, self.request, self.project = head, request, session.project
        self.record: Record | None = None
        self.files: dict[str, str | None] = {}
        self.is_ready = False  # nothing new blocks, so baseline.json may follow
        self.one = one = session.add(suite, None, [])
        self.start = start = start_of(self.project, head, suite, one.provenance.digest)
        self.names = set(start.history.baseline.by_id()) if start.history else set()
        self.fallen = {}
        if history := start.history:
            self.fallen = known.fallen_entries(history, history.known, start.acceptances)
            one.hold_to(known.as_on_main(history.baseline, self.fallen))
        one.acceptances = start.acceptances
        self.asked = self._asked(session.plan)
        self._require_the_same_agent(session.conditions.agent)
        if self._needs_no_run(session):
            one.pass_unmeasured("skipped")
        elif start.acceptances and self._is_recorded:
            one.fresh = "drift"  # the stored runs may be from before what is accepted
        elif history and history.in_outage and history.facts.checked == one.provenance.digest:
            one.fresh = "drift"

    def _require_the_same_agent(self, agent: str | None) -> None:
        """A suite has one history. Only a new commit, such as one to the workflow, switches it."""
        latest, request = self.start.latest, self.request
        is_merge = not (request.cases or request.questions is not None)
        if latest is None or latest.facts.agent == agent:
            return
        if not is_merge or latest.facts.commit == self.head.commit:
            raise Refusal(
                f"The history of {self.one.suite.name} is of the agent "
                f"{latest.facts.agent or 'that the suite runs by default'}. Give each agent a "
                "suite of its own, or switch in a new commit."
            )

    def _asked(self, plan: Plan) -> set[str]:
        history = self.start.history
        if history is None:
            return set()
        if (questions := self.request.questions) is None:
            return {THE_SUITE} if plan.fresh else self.names & {*map(one_form, self.request.cases)}
        asked = {THE_SUITE, *self.names} & set(questions.get(self.one.suite.name, ()))
        answered = (
            history.facts.asked if history.facts.checked == self.one.provenance.digest else {}
        )
        return {name for name in asked if not is_fresh(answered.get(name), now())}

    @property
    def _is_recorded(self) -> bool:
        stored = self.start.stored
        return stored is not None and stored.facts.digest == self.one.provenance.digest

    def _needs_no_run(self, session: Session) -> bool:
        start, request, one = self.start, self.request, self.one
        if request.cases or request.questions is not None:
            return True
        if session.plan.fresh or session.was_given(one.suite):
            return False
        if start.acceptances or request.stored_only or start.history is None:
            return False
        if start.stored is None:  # with no history, the push of a promotion ends here
            return (
                request.after_merge and start.history.baseline.info.digest == one.provenance.digest
            )
        lately = timedelta(hours=one.suite.max_age_hours)
        is_recent = request.after_merge or is_within(lately, start.stored.facts.measured_at, now())
        return self._is_recorded and is_recent

    def finish(self, retired: list[str]) -> None:
        try:
            self._finish(retired)
        except Refusal as refusal:
            self.one.fail(refusal)
        finally:
            self.one.budget.release()

    def _finish(self, retired: list[str]) -> None:
        one, start, redactor = self.one, self.start, self.project.log.redactor
        report = one.report
        if report is None or report.error:
            return
        if start.stored is None and not (one.evidence or self.asked):
            self.is_ready = True
            return
        if one.evidence and can_promote(report, start.acceptances):
            require_usable(one, one.evidence)
        if start.history:
            history = start.history
            report = known.with_levels(report, history.baseline, self.fallen, history.known)
        outcome = self._updated(report)
        one.evidence = outcome.evidence
        if start.history is None and outcome.history and outcome.evidence:
            whole = judge(report.name, None, outcome.evidence, one.suite)  # with every trial
            report = replace(report, cases=whole.cases, candidate=whole.candidate)
        one.report = report = with_before(report_of(report, outcome), start.source, start.latest)
        if outcome.answer.runs and report.status == "skipped":
            one.report = replace(report, status="measured")
        self.record, proposed = recorded(start, one.suite, outcome, retired, redactor)
        if proposed:
            self.files = files_for(self.project, one.suite, start.file, proposed)
        self._require_answers(outcome)
        others = [finding for finding in report.findings if finding.kind != known.KNOWN]
        is_new = "regressed" in outcome.entry.events.values()
        self.is_ready = not (report.error or report.blocking or others or is_new or start.is_late)

    def _updated(self, report: SuiteReport) -> Outcome:
        one, start, request = self.one, self.start, self.request
        recent = []
        if start.latest and (one.evidence or self.asked or start.latest.known):
            log = start.source.recent(start.latest.with_facts(dropped=start.dropped))
            recent = log.updates
            if log.damaged:
                one.say(f"{log.damaged} damaged lines of the history's log are left out")
        subject = self.head.git.line("log", "-1", "--format=%s", self.head.commit) or ""
        model = one.evidence.lead.candidate.model if one.evidence else None
        subject = self.project.log.redactor.text(subject)[:_LONGEST_SUBJECT]
        is_merge = start.stored is None or start.stored.facts.checked != one.provenance.digest
        if not is_merge:  # the commit's own title would read as blame
            subject = "Measured again, with no merge"
        job = Job(
            one.suite.name,
            start.history,
            one.suite,
            Update(start.number + 1, self.head.commit, now(), subject, model, is_merge=is_merge),
            one.provenance.digest,
            recent,
            start.acceptances,
            self.asked,
            request.controls,
            tries_known=bool(one.evidence or self.asked) or request.is_routine,
            own=one.launches,
        )
        outcome = update(job, one.evidence, report, partial(affordable_trials, one))
        state = one.provenance.state
        history = outcome.history and outcome.history.with_facts(
            suite=start.names.key, conditions=state and state.conditions, agent=one.conditions.agent
        )
        return outcome._replace(history=history)

    def _require_answers(self, outcome: Outcome) -> None:
        answer = outcome.answer
        pending = known.accepted_names(self.start.acceptances)
        unanswered = {name for name in self.asked - pending if not answer.settles(name)}
        if not unanswered:
            return
        self.one.refuse_in_an_outage(answer.runs)
        names = ", ".join(sorted(name or "the suite" for name in unanswered)[:5])
        raise Refusal(
            f"Too few trials of {names} gave a score to tell whether it has fallen. "
            "`casegate run` shows why; a case in quarantine is never judged."
        )
