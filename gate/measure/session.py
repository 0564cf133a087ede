"""Takes the suites of one command from no evidence to a verdict, paying as little as it can."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial

from gate.measure import supplied, trials
from gate.measure.budget import RAISE_THE_LIMIT, Budget
from gate.measure.conditions import Conditions
from gate.measure.recovery import recover
from gate.measure.resume import resume
from gate.measure.sampling import decide
from gate.measure.suite_session import SuiteSession
from gate.model.acceptance import Acceptance
from gate.model.baseline import Baseline
from gate.model.config import Suite
from gate.model.evidence import Evidence, is_reusable, pool, scored_run
from gate.model.prices import cost_of
from gate.model.report import Finding, SuiteReport
from gate.model.run import Fresh, Run
from gate.model.selection import as_partial, narrowed_evidence, require_matches
from gate.model.shards import join
from gate.repo.project import Project
from gate.support.errors import Refusal


@dataclass(frozen=True)
class Plan:
    """Which suites to measure, and where their evidence is to come from."""

    choice: str | None = None
    given: tuple[str, ...] = ()  # results that take the place of a new run
    jobs: int = 1
    fresh: Fresh | None = None
    measure_only: bool = False  # a matrix job: it runs what a later job needs, and judges nothing
    shard: tuple[int, int] | None = None
    only: tuple[str, ...] = ()  # globs of ids, or tags: the only cases to run and judge


class Session:
    def __init__(
        self, project: Project, conditions: Conditions, plan: Plan, max_cost_usd: float | None
    ) -> None:
        self.project, self.conditions, self.plan = project, conditions, plan
        self.budget = Budget(max_cost_usd, "the whole check")
        self.suites: list[SuiteSession] = []
        self._unjudged: list[Run] = []
        self._given = supplied.by_suite(project, plan.given, plan.choice)

    def chosen(self) -> list[Suite]:
        project = self.project
        if self._given and not self.plan.choice and not project.config.suites:
            return [suite for name in self._given for suite in project.suites(name)]
        suites = project.suites(self.plan.choice)
        if stray := self._given.keys() - {suite.name for suite in suites}:
            raise Refusal(
                f"The given results measured {', '.join(sorted(stray))}, which -p leaves out. "
                "Correct -p or --run."
            )
        return suites

    def add(
        self, suite: Suite, baseline: Baseline | None, acceptances: list[Acceptance]
    ) -> SuiteSession:
        budget = Budget(suite.max_cost_usd, f"suite {suite.name}", self.budget)
        one = SuiteSession(self.project, suite, self.conditions, budget, baseline, acceptances)
        if self.plan.only:
            one.narrow(self.plan.only)
        one.fresh = self.plan.fresh
        self.suites.append(one)
        return one

    def add_with_own_baseline(self, suite: Suite) -> SuiteSession:
        """Add a suite that is judged by the working tree's baseline."""
        baseline = self.project.baseline(suite)
        return self.add(suite, baseline, self.project.unspent(suite, baseline))

    def was_given(self, suite: Suite) -> bool:
        return suite.name in self._given

    @contextmanager
    def in_turn(self) -> Iterator[None]:
        """Wait for any other command that measures one of these states, and keep others waiting."""
        self._keep_the_selected()
        with ExitStack() as locks:
            self._each(lambda one: self._take_turn(one, locks), jobs=1)
            yield
        self._keep_the_selected()

    def _keep_the_selected(self) -> None:
        """Refuse a pattern of `--only` that matches nothing, and drop suites that it leaves out.

        A suite that has neither a baseline nor a run must be run before its cases are known.
        """
        if not self.plan.only:
            return
        if all(one.seen for one in self.suites):
            known = [case for one in self.suites for case in one.seen.values()]
            cure = " A new case is known once the whole suite has been run."
            require_matches(self.plan.only, known, cure)
        self.suites = [one for one in self.suites if one.selected or not one.seen]

    def _take_turn(self, one: SuiteSession, locks: ExitStack) -> None:
        digest = one.provenance.digest
        if digest is None or self.plan.shard:
            return
        lock = self.project.store.lock(digest)
        try:
            locks.enter_context(lock.acquire(timeout=0))
        except TimeoutError:
            one.say("waiting for another casegate, which is measuring the same state")
            locks.enter_context(lock)
        recover(one)

    def earlier(self, one: SuiteSession, digest: str) -> Evidence | None:
        """Return the suite's stored runs of a state that are still fit to be used."""
        hours, now, provenance = one.suite.max_age_hours, datetime.now(UTC), one.provenance
        stored = self.conditions.earlier_runs.runs(digest, hours)
        alike = (run for run in stored if run.casegate.models == provenance.models)
        return pool(provenance.as_committed(run) for run in alike if is_reusable(run, hours, now))

    def reusable(self, one: SuiteSession) -> Evidence | None:
        digest, fresh = one.provenance.digest, one.fresh
        if not digest or fresh == "drift" or self.conditions.is_ad_hoc:
            return None
        evidence = self.earlier(one, digest)
        if evidence and one.selection:
            return _selected_part(evidence, one)
        if evidence and fresh == "release":  # it measures for itself, but only once
            lead = evidence.lead
            if lead.casegate.fresh != "release" or lead.commit != self.project.tree.commit:
                return None
        return evidence

    def measure_all(
        self,
        *,
        waiting: Finding | None = None,
        appeal: bool = False,
        seek_improvements: bool = False,
    ) -> None:
        """Give every suite that has none a report. While `waiting`, nothing may be spent."""
        with self.in_turn():
            self._each(lambda one: self._find_evidence(one, waiting), jobs=1)
            prices = [one.price() for one in self.suites if not one.report and not one.evidence]
            if known := [price for price in prices if price is not None]:
                self.budget.require(sum(known), RAISE_THE_LIMIT)
            measure = partial(self._measure, waiting, appeal, seek_improvements)
            self._each(self._measure_share if self.plan.measure_only else measure, self.plan.jobs)

    def _each(self, step: Callable[[SuiteSession], None], jobs: int) -> None:
        def guarded(one: SuiteSession) -> None:
            try:
                step(one)
            except Refusal as refusal:
                one.fail(refusal)
            finally:
                one.budget.release()

        undecided = [one for one in self.suites if not one.report]
        if jobs > 1 and len(undecided) > 1:
            with ThreadPoolExecutor(jobs) as workers:
                list(workers.map(guarded, undecided))
        else:
            for one in undecided:
                guarded(one)

    def _find_evidence(self, one: SuiteSession, waiting: Finding | None) -> None:
        one.evidence = self.reusable(one)
        if self.was_given(one.suite):
            supplied.adopt(one, join(self._given[one.suite.name]))
        elif waiting and not one.evidence:
            one.report = SuiteReport(one.suite.name, "not-measured", findings=[waiting])

    def _measure_share(self, one: SuiteSession) -> None:
        """Run this job's shard. The first shard takes the whole of a suite that cannot be split."""
        shard = self.plan.shard
        if one.evidence is None and (one.selects or shard is None or shard[0] == 1):
            shard = shard if one.selects else None
            self._unjudged += trials.run_trial(one, shard=shard, fresh=one.fresh)
        one.evidence = None
        one.pass_unmeasured("not-measured")

    def _measure(
        self, waiting: Finding | None, appeal: bool, seek_improvements: bool, one: SuiteSession
    ) -> None:
        reused = one.evidence.runs if one.evidence and not one.supplied else []
        if one.evidence:
            one.remember(one.evidence.runs)
            one.last_trial = len(one.evidence.runs)
        else:
            one.evidence = Evidence(trials.run_trial(one, fresh=one.fresh))
        evidence = one.evidence
        if evidence.lead.casegate.replay:
            raise Refusal(
                "A replayed conversation can be compared and viewed, but not gated on. "
                "Run the suite itself."
            )
        if evidence.lead.casegate.digest is None:
            one.provenance.require_usable(evidence.lead)  # a hosted run names its own commit
        if reused:
            one.say(f"reusing run {evidence.lead.id}")
        if reused and not waiting:
            one.evidence = evidence = Evidence(resume(one, evidence.first), evidence.later)
        one.refuse_in_an_outage(evidence.first)
        report = decide(
            one, evidence, waiting=waiting, appeal=appeal, seek_improvements=seek_improvements
        )
        if reused:
            scored = (scored_run(run, one.suite) for run in reused)
            kept = [case for run in scored for case in run.cases if case["score"] is not None]
            saved = cost_of(kept, one.suite.prices, evidence.lead.candidate.model)
            report = replace(report, status="reused", reused_executions=len(kept), saved_usd=saved)
        if one.suite.only:
            report = report.with_notes(f"Only {one.suite.only} was run and judged.")
        one.report = report

    def reports(self) -> list[SuiteReport]:
        """Return each suite's report, with what it has cost."""
        reports = [
            replace(
                one.report,
                baseline=one.suite.baseline,
                executions=one.executions,
                spent_usd=one.budget.spent,
                warnings=[*one.warnings(), *one.report.warnings],
            )
            for one in self.suites
            if one.report
        ]
        only = self.plan.only
        return [as_partial(report, only) for report in reports] if only else reports

    def runs(self) -> list[Run]:
        """Return the runs that the reports rest on, for later jobs to reuse."""
        judged = [run for one in self.suites if one.evidence for run in one.evidence.runs]
        return self._unjudged + judged


def _selected_part(evidence: Evidence, one: SuiteSession) -> Evidence | None:
    """Return a whole run's selected cases, unless it needs completing: that would store a part."""
    one.remember(evidence.runs)
    part = narrowed_evidence(evidence, one.selected)
    is_broken = any(run.casegate.crashed or run.casegate.problems for run in part.first)
    scores = [case["score"] for run in part.first for case in scored_run(run, one.suite).cases]
    return None if is_broken or None in scores or not scores else part
