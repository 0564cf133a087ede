"""Takes suites from no evidence to a final verdict, paying as little as it can. Every flow that judges uses it."""

from collections.abc import Callable

from gate.measure import trials
from gate.measure.budget import Wallet
from gate.measure.launcher import RAISE_THE_LIMIT, Bench
from gate.measure.sampling import conclude
from gate.measure.suite_state import Options, Task
from gate.measure.supplied import adopt, by_suite
from gate.model.acceptance import Acceptance, grants
from gate.model.case import total_cost
from gate.model.config import Suite
from gate.model.evidence import Evidence, is_reusable, pool
from gate.model.report import Block, SuiteReport
from gate.model.run import Run
from gate.repo import run_lookup as given
from gate.repo.project import Project
from gate.repo.run_sources import LocalArchive
from gate.support.errors import Refusal
from gate.support.log import say


class Inquiry:
    def __init__(self, project: Project, options: Options, max_cost_usd: float | None) -> None:
        self.project, self.options = project, options
        self.archive = options.archive or LocalArchive(project)
        self.wallet = Wallet(max_cost_usd, "the whole check")
        self.tasks: list[Task] = []
        self.measured_only: list[Run] = []
        self._given = by_suite(project, options)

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
        task = Task(
            Bench(self.project, suite, baseline, self.options.conditions, wallet), acceptances
        )
        self.tasks.append(task)
        return task

    def has_results(self, task: Task) -> bool:
        return task.suite.name in self._given

    def earlier(self, suite: Suite, digest: str) -> Evidence | None:
        runs = [
            run
            for run in self.archive.runs(digest, suite.max_age_hours)
            if is_reusable(run, suite.max_age_hours)
        ]
        return pool(runs)

    def reusable(self, task: Task) -> Evidence | None:
        identity, fresh = task.bench.identity, self.options.fresh
        if not identity or not task.suite.inputs or fresh == "drift":
            return None
        evidence = self.earlier(task.suite, identity.digest)
        if evidence and fresh == "release":  # it measures for itself, but only once
            lead = evidence.first[0]
            if (
                lead.casegate.fresh != "release"
                or lead.candidate.recipe_git_commit_sha != self.project.tree.commit
            ):
                return None
        return evidence

    def settle(self, seek_improvements: bool = False) -> None:
        """Gives every task that has none a report."""
        self._each(self._find_evidence, 1)
        unpaid = [
            task.bench.price() for task in self.tasks if not task.report and not task.evidence
        ]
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
            self.measured_only += self._first_trial(
                task.bench, shard if task.bench.selects else None
            )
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
            adopt(task, given.join(self._given[task.suite.name]))
        elif not task.evidence and self.options.waiting:
            task.report = SuiteReport(task.suite.name, status="not-measured")
            task.report.blocks.append(Block("waiting", self.options.waiting))

    def _measure(self, task: Task, seek_improvements: bool) -> None:
        bench, evidence = task.bench, task.evidence
        reused = [] if evidence is None or task.handed_over else evidence.runs
        if evidence is None:
            evidence = Evidence(self._first_trial(bench))
        else:
            bench.remember(evidence.runs)
            bench.last_trial = len(evidence.runs)
        task.evidence = evidence
        if any(run.casegate.replay for run in evidence.first):
            raise Refusal(
                "A replayed conversation can be compared and viewed, but not gated on. Run the suite itself."
            )
        if reused:
            say(f"{task.suite.name}: reusing run {evidence.first[0].id}")
            if not self.options.waiting:
                removed = {grant.id for _, grant in grants(task.acceptances, "removed")}
                evidence.first = trials.resume(bench, evidence.first, removed)
        report = conclude(task, self.options, seek_improvements)
        self.project.store.make_latest(evidence.first[0])
        if reused:
            kept = [case for run in reused for case in run.cases if case["score"] is not None]
            report.status, report.reused_executions, report.saved_usd = (
                "reused",
                len(kept),
                total_cost(kept),
            )
        elif (commit := report.candidate.commit) and commit != self.project.tree.commit:
            report.notes.append(f"These results say that they measured {commit}, not this commit.")
        if task.suite.only:
            report.notes.append(f"Only {task.suite.only} was run and judged.")

    def reports(self) -> list[SuiteReport]:
        for task in self.tasks:
            if task.report:
                task.report.baseline = task.suite.baseline
        return [task.report for task in self.tasks if task.report]
