"""One suite on its way to a verdict: what is known of it, and what it has cost."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial

from gate.measure.backoff import Backoff
from gate.measure.budget import Budget
from gate.measure.conditions import Conditions
from gate.measure.launcher import Launcher
from gate.measure.provenance import Provenance
from gate.measure.watch import Watch
from gate.model.acceptance import Acceptance
from gate.model.baseline import Baseline
from gate.model.case import Case
from gate.model.config import Suite
from gate.model.evidence import Evidence, scored_run
from gate.model.failures import outage
from gate.model.prices import cost_of, cost_of_runs, missing_prices
from gate.model.report import Status, SuiteReport
from gate.model.run import Fresh, Role, Run, dump_run, new_run
from gate.model.selection import (
    NothingSelected,
    narrowed_baseline,
    narrowed_policy,
    narrowed_runs,
    selected_ids,
)
from gate.model.verdicts import has_passed
from gate.repo.project import Project
from gate.repo.run_store import NATIVE, STARTED, new_id, now
from gate.support.errors import Refusal
from gate.support.files import write_whole
from gate.verdict.next_baseline import Promotion

_FROM_THE_START = ("role", "launch", "shard", "fresh", "doubtful", "ad_hoc", "selection")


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
        self.acceptances = acceptances
        self.launcher = Launcher(project, suite, conditions)
        self.provenance = Provenance(project, suite, conditions)
        self.evidence: Evidence | None = None
        self.report: SuiteReport | None = None
        self.supplied = False  # its evidence was handed over
        self.fresh: Fresh | None = None  # why it is measured anew, whatever is stored
        self.passing_on_main: Collection[str] = ()  # what the default branch was asked, and passes
        self.executions = 0
        self.launches: set[str] = set()  # those that this command made
        self.last_trial = 0  # a retry keeps its trial's number
        self.stopped_by: str | None = None  # the budget, once it has held something back
        self.selection: list[str] = []  # the patterns of `--only`
        self._ignores_selection = False
        self._backoff = Backoff()
        self.hold_to(baseline)

    def hold_to(self, baseline: Baseline | None) -> None:
        self.baseline = baseline
        self.seen: dict[str, Case] = dict(baseline.by_id()) if baseline else {}
        self._model = baseline.candidate.model if baseline else None  # as last seen

    def say(self, text: str) -> None:
        self.project.log.say(f"{self.suite.name}: {text}")

    def pass_unmeasured(self, status: Status) -> None:
        self.report = SuiteReport(self.suite.name, status, has_baseline=self.baseline is not None)

    def fail(self, refusal: Refusal) -> None:
        self.report = SuiteReport(self.suite.name, "not-measured", str(refusal))

    def warnings(self) -> list[str]:
        return [*self.budget.warnings(), *filter(None, [self.stopped_by])]

    def refuse_in_an_outage(self, runs: list[Run]) -> None:
        """Refuse if a provider failed most of the cases, since that says nothing of the change."""
        cases = [case for run in runs for case in scored_run(run, self.suite).cases]
        if cause := outage(cases):
            raise Refusal(f"{cause} Run it again once that is over; what was measured is kept.")

    def promotion(self, unmerged: Collection[str] = ()) -> Promotion:
        """Return the promotion that the evidence so far would give."""
        assert self.evidence is not None
        facts = self.baseline, self.evidence, self.suite, self.acceptances
        return Promotion(self.suite.name, *facts, unmerged)

    def remember(self, runs: Iterable[Run]) -> None:
        """Keep each case as last seen, to predict its cost and to select it."""
        for run in runs:
            self._model = run.candidate.model or self._model
            for case in run.cases:
                last = self.seen.pop(case["id"], None)  # so that they stay in the order of a run
                if last and case["score"] is None and "usage" in last:
                    case = case | {"usage": last["usage"]}  # an error costs less than a trial
                self.seen[case["id"]] = (last or case) | case

    def narrow(self, patterns: Sequence[str]) -> None:
        """Run and judge only the cases that the patterns select, among those last seen."""
        stored: list[Run] = []
        for run in self.project.store.whole_runs(self.suite.name):
            stored.insert(0, run)
            if not run.casegate.selection:
                break
        self.remember(stored)
        self.selection, self.suite = list(patterns), narrowed_policy(self.suite)
        if baseline := self.baseline:
            self.baseline = narrowed_baseline(baseline, self.selected)

    @property
    def selected(self) -> set[str]:
        entries = self.baseline.entries if self.baseline else []
        return selected_ids(self.selection, [*entries, *self.seen.values()])

    def _or_selected(self, wanted: Mapping[str, int] | None) -> Mapping[str, int] | None:
        """Take "the whole suite" to mean the cases of `--only`, where any is known."""
        if wanted is not None or not self.selection or not self.selects:
            return wanted
        selected = self.selected
        cases = (case for case in self.seen.values() if case["id"] in selected)
        return {case["id"]: case.get("repeats") or 1 for case in cases} or None

    @property
    def selects(self) -> bool:
        """Return True if chosen cases can be run without the others."""
        return self.launcher.runner.SELECTS and not self._ignores_selection

    def price(self, wanted: Mapping[str, int] | None = None) -> float | None:
        """Return what these cases, or all, cost when they were last seen."""
        wanted = self._or_selected(wanted)
        if wanted is None or not self.selects:
            return self._last_cost(self.seen)
        return self._last_cost(Counter(self._with_whole_groups(wanted)).elements())

    def _last_cost(self, names: Iterable[str]) -> float | None:
        cases = (self.seen[name] for name in names if name in self.seen)
        return cost_of(cases, self.suite.prices, self._model)

    def pay(self, runs: list[Run]) -> None:
        prices, cases = self.suite.prices, (case for run in runs for case in run.cases)
        lacks = missing_prices(cases, prices, runs[0].candidate.model)
        self.budget.pay(cost_of_runs(runs, prices), lacks)

    def may_start(self, wanted: Mapping[str, int] | None = None) -> bool:
        if reason := self.budget.reserve(self.price(wanted)):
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
        fresh: Fresh | None = None,
        finished: Sequence[str] = (),
        fills: Run | None = None,
    ) -> list[Run]:
        """Start the runner once. The records, one a native repeat, are the caller's to save.

        `fills` is the run whose gaps the launch is for.
        """
        self.launcher.prepare()
        self._wait_out_a_rate_limit()
        provenance, store = self.provenance, self.project.store
        watch = Watch(self.project, provenance.state) if provenance.state else None
        trial = trial or self.last_trial + 1
        self.last_trial = max(self.last_trial, trial)
        name, untrusted = new_id(provenance.digest), self.conditions.untrusted
        self.launches.add(name)
        blank = new_run([], role=role, launch=name, shard=shard, fresh=fresh, doubtful=untrusted)
        blank = blank.with_info(selection=self.selection)
        blank = provenance.stamp(replace(blank, id=name, started_at=now()))
        out = store.folder(f"{name}/{NATIVE}")
        if wanted is None:
            provenance.keep_diff(out.parent)
        note = blank.with_info(batch=fills.casegate.launch) if fills else blank
        write_whole(out.parent / STARTED, dump_run(note, store.redactor))
        wanted = self._or_selected(wanted)
        wanted = wanted and self._with_whole_groups(wanted)
        selection = wanted if self.selects else None
        launch = self.launcher.describe(out, trial, shard, selection, self.seen)
        why_stop = None if self.budget.least_limit is None else partial(self._why_stop, shard)
        try:
            runs, exit = self.launcher.run(replace(launch, finished=finished), why_stop, watch)
        finally:
            (out.parent / STARTED).unlink(missing_ok=True)
        self._pay_for(runs)
        if watch and not watch.finish():
            blank = blank.with_info(doubtful=True)
        may_be_empty = wanted is not None or finished or (shard and not runs[0].casegate.problems)
        if not may_be_empty and not any(run.cases for run in runs):
            raise Refusal(self.launcher.why_empty(runs[0], exit))
        if wanted is not None:
            runs = self._without_unselected(runs, wanted)
        self.executions += sum(len(run.cases) for run in runs)
        self.remember(runs)
        if self.selection and not self.selected:  # it ran whole, so it is kept as that
            self.save(self.as_records(runs, blank.with_info(selection=[])))
            raise NothingSelected(f"--only matches no case of {self.suite.name}.")
        return self.as_records(
            narrowed_runs(runs, self.selected) if self.selection else runs, blank
        )

    def as_records(self, runs: list[Run], blank: Run) -> list[Run]:
        """Return what the runner reported, with what was known of the launch at its start."""
        facts = {key: getattr(blank.casegate, key) for key in _FROM_THE_START}
        records: list[Run] = []
        for run in runs:
            run_id = new_id(self.provenance.digest) if records else blank.id
            run = replace(run, id=run_id, started_at=blank.started_at, completed_at=now())
            records.append(self.provenance.stamp(run.with_info(**facts)))
        return records

    def _wait_out_a_rate_limit(self) -> None:
        if seconds := self._backoff.seconds:
            self.say(f"waiting {seconds:g} s for the provider's rate limit")
            self.conditions.cancellation.wait(seconds)

    def _pay_for(self, runs: list[Run]) -> None:
        cases = [case for run in runs for case in run.cases]
        self._backoff.after(cases)
        if cases:
            self.pay(runs)
        else:
            self.budget.release()

    def _why_stop(self, shard: tuple[int, int] | None, finished: list[Case]) -> str | None:
        cost = cost_of(finished, self.suite.prices, self._model) or 0.0
        if shard:  # the others are out of sight, so each is taken to overrun as this one does
            expected = self._last_cost({case["id"] for case in finished})
            overrun = cost - (expected or 0.0)
            cost = (self.price() or 0.0) + overrun * shard[1]
        return self.budget.why_stop(cost)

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
