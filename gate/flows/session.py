"""Takes suites from no evidence to a final verdict, paying as little as it can. Every flow that judges uses it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from gate.acceptance import Acceptance, grants
from gate.cases import total_cost
from gate.config import Suite
from gate.errors import Refusal
from gate.evidence import Evidence, is_reusable, pool
from gate.log import say
from gate.measure import given, trials
from gate.measure.archive import Archive, LocalArchive
from gate.measure.bench import RAISE_THE_LIMIT, Bench, Conditions
from gate.measure.wallet import Wallet
from gate.outcome import Block, Status, SuiteReport
from gate.project import Project
from gate.records import Run
from gate.redact import redact
from gate.store import new_id, now
from gate.verdict import judge

APPEAL_TRIALS = 3


@dataclass
class Options:
    choice: str | None = None
    given: tuple[str, ...] = ()
    jobs: int = 1
    more_trials: bool = False
    waiting: str | None = None  # why nothing may be spent yet
    fresh: Literal["drift", "release"] | None = None
    conditions: Conditions = field(default_factory=Conditions)
    archive: Archive | None = None
    measure_only: bool = False  # a matrix job: it runs what a later job will need, and judges nothing
    shard: tuple[int, int] | None = None
    approved: Callable[[], bool] = lambda: False  # whether another writer has approved the change


@dataclass
class Task:
    """One suite on its way to a verdict."""

    bench: Bench
    acceptances: list[Acceptance]
    evidence: Evidence | None = None
    report: SuiteReport | None = None
    handed_over: bool = False

    @property
    def suite(self) -> Suite:
        return self.bench.suite

    def pass_unmeasured(self, status: Status) -> None:
        self.report = SuiteReport(self.suite.name, status=status, has_baseline=self.bench.baseline is not None)

    def fail(self, refusal: Refusal) -> None:
        self.report = SuiteReport(self.suite.name, status="not-measured", error=redact(str(refusal)))


class Session:
    def __init__(self, project: Project, options: Options, max_cost_usd: float | None) -> None:
        self.project, self.options = project, options
        self.archive = options.archive or LocalArchive(project)
        self.wallet = Wallet(max_cost_usd, "the whole check")
        self.tasks: list[Task] = []
        self.measured_only: list[Run] = []
        self._given: dict[str, list[list[Run]]] = {}
        for name in options.given:
            by_suite: dict[str, list[Run]] = {}
            for run in given.resolve(project.store, name):
                named = run.casegate.suite in project.config.suites
                suite = run.casegate.suite if named else project.suite_of(run, options.choice).name
                by_suite.setdefault(str(suite), []).append(run)
            for suite_name, runs in by_suite.items():
                self._given.setdefault(suite_name, []).append(runs)

    def suites(self) -> list[Suite]:
        if not self.options.choice and not self.project.config.suites and self._given:
            return [suite for name in self._given for suite in self.project.suites(name)]
        suites = self.project.suites(self.options.choice)
        if stray := self._given.keys() - {suite.name for suite in suites}:
            raise Refusal(
                f"The given results measured {', '.join(sorted(stray))}, which -p leaves out. Correct either."
            )
        return suites

    def add(self, suite: Suite, baseline: Run | None, acceptances: list[Acceptance]) -> Task:
        wallet = Wallet(suite.max_cost_usd, f"suite {suite.name}", self.wallet)
        self.tasks.append(
            task := Task(Bench(self.project, suite, baseline, self.options.conditions, wallet), acceptances)
        )
        return task

    def has_results(self, task: Task) -> bool:
        return task.suite.name in self._given

    def earlier(self, suite: Suite, digest: str) -> Evidence | None:
        runs = [run for run in self.archive.runs(digest, suite.max_age_hours) if is_reusable(run, suite.max_age_hours)]
        return pool(runs)

    def reusable(self, task: Task) -> Evidence | None:
        identity, fresh = task.bench.identity, self.options.fresh
        if not identity or not task.suite.inputs or fresh == "drift":
            return None
        evidence = self.earlier(task.suite, identity.digest)
        if evidence and fresh == "release":  # it measures for itself, but only once
            lead = evidence.first[0]
            if lead.casegate.fresh != "release" or lead.candidate.recipe_git_commit_sha != self.project.tree.commit:
                return None
        return evidence

    def settle(self, seek_improvements: bool = False) -> None:
        """Gives every task that has none a report."""
        self._each(self._find_evidence, 1)
        unpaid = [task.bench.price() for task in self.tasks if not task.report and not task.evidence]
        if known := [price for price in unpaid if price is not None]:
            self.wallet.require(sum(known), RAISE_THE_LIMIT)
        if self.options.measure_only:
            self._each(self._measure_share, self.options.jobs)
        self._each(lambda task: self._measure(task, seek_improvements), self.options.jobs)

    def _first_trial(self, bench: Bench, shard: tuple[int, int] | None = None) -> list[Run]:
        runs = trials.run_trial(bench, shard=shard)
        for run in runs if self.options.fresh else ():
            run.casegate.fresh = self.options.fresh
            self.project.store.save(run)
        return runs

    def _measure_share(self, task: Task) -> None:
        """The first shard takes the whole of a suite that cannot be split."""
        shard = self.options.shard
        if task.evidence is None and (shard is None or shard[0] == 1 or task.bench.selects):
            self.measured_only += self._first_trial(task.bench, shard if task.bench.selects else None)
        task.evidence = None
        task.pass_unmeasured("not-measured")

    def _each(self, step: Callable[[Task], None], jobs: int) -> None:
        def guarded(task: Task) -> None:
            try:
                step(task)
            except Refusal as refusal:
                task.fail(refusal)

        waiting = [task for task in self.tasks if not task.report]
        if jobs > 1 and len(waiting) > 1:
            from concurrent.futures import ThreadPoolExecutor

            with ThreadPoolExecutor(jobs) as workers:
                list(workers.map(guarded, waiting))
        else:
            for task in waiting:
                guarded(task)

    def _find_evidence(self, task: Task) -> None:
        task.evidence = self.reusable(task)
        if self.has_results(task):
            self._adopt(task, given.join(self._given[task.suite.name]))
        elif not task.evidence and self.options.waiting:
            task.report = SuiteReport(task.suite.name, status="not-measured")
            task.report.blocks.append(Block("waiting", self.options.waiting))

    def _adopt(self, task: Task, runs: list[Run]) -> None:
        bench, launch = task.bench, new_id(None)
        digest = bench.digest
        edited = not self.project.tree.committed.keys().isdisjoint(bench.uncommitted)
        if not any(run.cases for run in runs):
            raise Refusal(" ".join(["Nothing was measured: the results hold no cases.", *runs[0].casegate.problems]))
        for run in runs:
            stamp = run.casegate
            if stamp.runs:
                raise Refusal("A baseline was given as the results. Give a run of this change.")
            moved_on = (
                edited
                or run.candidate.recipe_git_dirty
                or run.candidate.recipe_git_commit_sha != self.project.tree.commit
            )
            if stamp.digest not in (None, digest) and moved_on:
                raise Refusal(f"Run {run.id} measured another commit or state, with other inputs. Run the suite again.")
            if stamp.digest is None:
                run.id, run.started_at = new_id(digest), run.started_at or now()
                stamp.launch, stamp.doubtful = launch, True
                bench.stamp(run)
        earlier = task.evidence
        if earlier and any(run.casegate.launch == runs[0].casegate.launch for run in earlier.first):
            return  # the same results again, perhaps mended since
        for run in runs:
            if run.id and not run.id.replace("-", "").isalnum():
                run.id = new_id(digest)  # an id names a folder, and this one came from outside
        trials.save(bench, runs)
        launches = {run.casegate.launch for run in runs}
        pooled = earlier.runs if earlier and not runs[0].casegate.doubtful else []
        task.evidence = Evidence(runs, [run for run in pooled if run.casegate.launch not in launches])
        task.handed_over = True
        bench.wallet.pay(total_cost(case for run in runs for case in run.cases))

    def _measure(self, task: Task, seek_improvements: bool) -> None:
        bench, evidence = task.bench, task.evidence
        reused = [] if evidence is None or task.handed_over else evidence.runs
        if evidence is None:
            evidence = Evidence(self._first_trial(bench))
        else:
            bench.remember(evidence.runs)
            bench.launches = len(evidence.runs)
        task.evidence = evidence
        if any(run.casegate.replay for run in evidence.first):
            raise Refusal("A replayed conversation can be compared and viewed, but not gated on. Run the suite itself.")
        if reused:
            say(f"{task.suite.name}: reusing run {evidence.first[0].id}")
            if not self.options.waiting:
                removed = {grant.id for _, grant in grants(task.acceptances, "removed")}
                evidence.first = trials.resume(bench, evidence.first, removed)
        report = self.conclude(task, seek_improvements)
        self.project.store.make_latest(evidence.first[0])
        if reused:
            kept = [case for run in reused for case in run.cases if case["score"] is not None]
            report.status, report.reused_executions, report.saved_usd = "reused", len(kept), total_cost(kept)
        elif (commit := report.candidate.commit) and commit != self.project.tree.commit:
            report.notes.append(f"These results say that they measured commit {commit[:7]}, which is not this one.")
        if task.suite.only:
            report.notes.append(f"Only {task.suite.only} was run and judged.")

    def conclude(self, task: Task, seek_improvements: bool = False) -> SuiteReport:
        """Runs more trials while the verdict asks for them and the budget allows."""
        bench, suite, evidence = task.bench, task.suite, task.evidence
        assert evidence is not None

        def verdict(may_ask: bool) -> SuiteReport:
            return judge(
                suite.name,
                bench.baseline,
                evidence,
                suite,
                task.acceptances,
                may_ask=may_ask,
                seek_improvements=seek_improvements,
            )

        report = verdict(not self.options.waiting)
        while report.wanted:
            from gate.weighing import spare_executions

            try:
                more = trials.sample(bench, report.wanted, "confirmation", spare_executions(evidence, suite))
            except Refusal as refusal:  # results may come from a machine that can run the suite, unlike this one
                say(f"{suite.name}: cannot run more trials. {refusal}")
                more = []
            evidence.later += more
            report = verdict(any(run.cases for run in more))
        if self.options.more_trials and not self.options.waiting and (doubted := _doubted(report)):
            if len(evidence.batches("appeal")) < suite.max_appeals:
                evidence.later += trials.sample(bench, doubted, "appeal")
                report = verdict(False)
            else:
                report.notes.append(f"No more trials were run: max_appeals = {suite.max_appeals} is used up.")
        report.notes += filter(None, [bench.stopped_by])
        report.executions, report.spent_usd = bench.executions, bench.wallet.spent
        report.appeals_left *= bool(suite.inputs)  # with no reuse, there is nothing to pool them with
        task.report = report
        return report

    def reports(self) -> list[SuiteReport]:
        for task in self.tasks:
            if task.report:
                task.report.baseline = task.suite.baseline
        return [task.report for task in self.tasks if task.report]


def _doubted(report: SuiteReport) -> dict[str, int]:
    measured = [diff for diff in report.cases if diff.candidate is not None]
    whole = any(block.kind in ("suite-drop", "floor") for block in report.blocks)
    suspects = {diff.id: APPEAL_TRIALS for diff in measured if diff.blocking and diff.change == "regressed"}
    return {diff.id: 1 for diff in measured if whole} | suspects
