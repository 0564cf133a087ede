"""One suite on its way to a verdict: what is known of it, and what it has cost."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from gate.measure.budget import Budget, predict_cost
from gate.measure.conditions import Conditions
from gate.measure.launcher import Launcher
from gate.measure.provenance import Provenance
from gate.model.acceptance import Acceptance
from gate.model.baseline import Baseline
from gate.model.case import Case, total_cost
from gate.model.config import Suite
from gate.model.evidence import Evidence, scored_run
from gate.model.report import Status, SuiteReport
from gate.model.run import Role, Run
from gate.model.verdicts import has_passed
from gate.repo.project import Project
from gate.repo.run_store import NATIVE, new_id, now
from gate.support.errors import Refusal
from gate.verdict.next_baseline import Promotion


class SuiteSession:
    def __init__(
        self,
        project: Project,
        suite: Suite,
        conditions: Conditions,
        budget: Budget,
        baseline: Baseline | None,
        acceptances: list[Acceptance],
    ) -> None:
        self.project, self.suite, self.conditions, self.budget = project, suite, conditions, budget
        self.baseline, self.acceptances = baseline, acceptances
        self.launcher = Launcher(project, suite, conditions)
        self.provenance = Provenance(project, suite, conditions)
        self.evidence: Evidence | None = None
        self.report: SuiteReport | None = None
        self.supplied = False  # its evidence was handed over
        self.executions = 0
        self.last_trial = 0  # a retry keeps its trial's number
        self.stopped_by: str | None = None  # the budget, once it has held something back
        self.seen: dict[str, Case] = dict(baseline.by_id()) if baseline else {}
        self._ignores_selection = False

    def say(self, text: str) -> None:
        self.project.log.say(f"{self.suite.name}: {text}")

    def pass_unmeasured(self, status: Status) -> None:
        self.report = SuiteReport(self.suite.name, status, has_baseline=self.baseline is not None)

    def fail(self, refusal: Refusal) -> None:
        self.report = SuiteReport(self.suite.name, "not-measured", str(refusal))

    def promotion(self, spend_all: bool = True) -> Promotion:
        """Return the promotion that the evidence so far would give."""
        assert self.evidence is not None
        facts = self.baseline, self.evidence, self.suite, self.acceptances
        return Promotion(self.suite.name, *facts, spend_all)

    def remember(self, runs: Iterable[Run]) -> None:
        """Keep each case as last seen, to predict its cost and to select it."""
        for run in runs:
            for case in run.cases:
                last = self.seen.pop(case["id"], None)  # so that they stay in the order of a run
                if last and case["score"] is None and "usage" in last:
                    case = case | {"usage": last["usage"]}  # an error costs less than a trial
                self.seen[case["id"]] = (last or case) | case

    @property
    def selects(self) -> bool:
        """Return True if chosen cases can be run without the others."""
        return self.launcher.runner.SELECTS and not self._ignores_selection

    def price(self, wanted: Mapping[str, int] | None = None) -> float | None:
        if wanted is None or not self.selects:
            return predict_cost(self.seen, None)
        return predict_cost(self.seen, self._with_whole_groups(wanted))

    def may_start(self, wanted: Mapping[str, int] | None = None) -> bool:
        if reason := self.budget.why_refused(self.price(wanted)):
            self.stopped_by = f"No more was run. {reason}"
            self.say(self.stopped_by)
        return not reason and not self.conditions.cancellation.requested

    def launch(
        self,
        role: Role,
        wanted: Mapping[str, int] | None = None,
        *,
        trial: int | None = None,
        shard: tuple[int, int] | None = None,
    ) -> list[Run]:
        """Start the runner once. The records, one a native repeat, are the caller's to save."""
        provenance = self.provenance
        name, started = new_id(provenance.digest), now()
        self.launcher.prepare()
        trial = trial or self.last_trial + 1
        self.last_trial = max(self.last_trial, trial)
        out = self.project.store.folder(f"{name}/{NATIVE}")
        wanted = wanted and self._with_whole_groups(wanted)
        selection = wanted if self.selects else None
        times = provenance.modification_times()
        runs, exit = self.launcher.run(
            self.launcher.describe(out, trial, shard, selection, self.seen)
        )
        may_be_empty = wanted is not None or (shard and not runs[0].casegate.problems)
        if not may_be_empty and not any(run.cases for run in runs):
            raise Refusal(self.launcher.why_empty(runs[0], exit))
        self.budget.pay(total_cost(case for run in runs for case in run.cases))
        if wanted is None:
            provenance.keep_diff(out.parent)
        else:
            runs = self._without_unselected(runs, wanted)
        self.executions += sum(len(run.cases) for run in runs)
        self.remember(runs)
        doubtful = self.conditions.untrusted or times != provenance.modification_times()
        ad_hoc = bool(self.conditions.args)
        records: list[Run] = []
        for run in runs:
            run = run.with_info(
                role=role, launch=name, shard=shard, doubtful=doubtful, ad_hoc=ad_hoc
            )
            run_id = new_id(provenance.digest) if records else name
            run = replace(run, id=run_id, started_at=started, completed_at=now())
            records.append(provenance.stamp(run))
        return records

    def _with_whole_groups(self, wanted: Mapping[str, int]) -> dict[str, int]:
        """Add the cases that the wanted ones depend on."""
        groups: dict[str | None, int] = {}
        for name, count in wanted.items():
            if group := self.seen[name].get("group") if name in self.seen else None:
                groups[group] = max(count, groups.get(group, 0))
        members = (case for case in self.seen.values() if case.get("group") in groups)
        return dict(wanted) | {case["id"]: groups[case["group"]] for case in members}

    def _without_unselected(self, runs: list[Run], wanted: Mapping[str, int]) -> list[Run]:
        """Drop what a runner lists as skipped only because it was not asked for."""
        runs = [
            run.with_cases([c for c in run.cases if c["id"] in wanted or c["score"] is not None])
            for run in runs
        ]
        unasked = {case["id"] for case in runs[0].cases} - wanted.keys()
        if unasked and len(runs[0].cases) * 2 > len(self.seen):
            self._ignores_selection = True
        return runs

    def save(self, runs: Iterable[Run]) -> None:
        for run in runs:
            result = replace(
                run.result, completion_reason=_completion_reason(scored_run(run, self.suite))
            )
            self.project.store.save(replace(run, result=result))


def _completion_reason(run: Run) -> str:
    if run.casegate.problems or any(case["score"] is None for case in run.cases):
        return "completed_with_errors"
    return "stop" if all(map(has_passed, run.cases)) else "scored_failure"
