"""`casegate view` and `compare --baseline`: a stored run beside its suite's baseline."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from gate import runners
from gate.flows.check.judge import check_stored_runs
from gate.flows.compare import every_trial, judge_part, named_trials
from gate.flows.latest import chosen_runs, latest_of_these_files, same_files_test
from gate.flows.standing import current_baseline, required_baseline
from gate.measure.conditions import Conditions
from gate.measure.process import Executor
from gate.measure.session import Plan
from gate.model.baseline import Baseline, for_one_file
from gate.model.config import Suite
from gate.model.evidence import Evidence
from gate.model.policy import Policy
from gate.model.report import Report, SuiteReport
from gate.model.run import Run
from gate.model.selection import require_matches, selected_ids
from gate.repo import run_lookup
from gate.repo.project import Project
from gate.repo.run_store import NATIVE
from gate.runners.protocol import HasViewer
from gate.support.errors import Refusal
from gate.verdict.comparison import Comparison


def compare_with_baseline(
    project: Project, name: str | None, choice: str | None, only: Sequence[str]
) -> Report:
    sides = []
    for suite, runs in chosen_runs(project, name, choice, partial(same_files_test, project)):
        baseline = required_baseline(project, suite)
        runs = every_trial(project.store, runs, name)
        sides.append((suite, baseline, runs, [*baseline.entries, *runs[0].cases]))
    require_matches(only, [case for *_, cases in sides for case in cases])
    reports = []
    for suite, baseline, runs, cases in sides:
        own = [pattern for pattern in only if selected_ids([pattern], cases)]
        if own or not only:
            reports.append(_against(project, suite, baseline, runs, own))
    return Report(reports, "compare")


def view(project: Project, conditions: Conditions, name: str | None, choice: str | None) -> Report:
    """Return what `check` says of a run; else show it beside its baseline, or alone."""
    runs = named_trials(project.store, name) if name else _latest(project, choice)
    if checked := _as_checked(project, conditions, choice, runs[0]):
        return checked
    runs = every_trial(project.store, runs, name)
    info = runs[0].casegate
    policy = Policy(prices=project.config.prices)
    if choice or info.suite in project.config.suites or (info.path and project.has_file(info.path)):
        policy = suite = project.suite_of(runs[0], choice)
        baseline = current_baseline(project, suite)
        if baseline and baseline.info.method == info.method:
            return Report([_against(project, suite, baseline, runs)], "compare")
    alone = judge_part(info.suite or "suite", Comparison(None, Evidence(runs), policy), ())
    return Report([alone], "run", commit=runs[0].commit)


def open_native_viewer(
    project: Project, conditions: Conditions, name: str | None, choice: str | None
) -> bool:
    """Open the runner's own viewer. Return True if it ended well, or was closed."""
    runs = run_lookup.resolve(project.store, name) if name else _latest(project, choice)
    info = runs[0].casegate
    folder = project.store.path / str(info.launch) / NATIVE
    runner = runners.reader(info.runner) if info.runner else None
    if not isinstance(runner, HasViewer) or not folder.is_dir():
        raise Refusal(
            "This run has no runner's viewer, or no native files here. Leave out --native."
        )
    executor = Executor(project.root, conditions.environment, project.log, conditions.cancellation)
    exit = executor.execute(runner.viewer(folder), None)
    return bool(exit.ended_by) or not exit.code


def _latest(project: Project, choice: str | None) -> list[Run]:
    """Return the latest run of these files, else of any: it is only to be looked at."""
    suite = project.suites(choice)[0].name if choice else None
    try:
        return latest_of_these_files(project, suite)
    except Refusal:
        runs = run_lookup.latest(project.store, suite)
        project.log.say(f"No run measured these files, so this is an earlier one: {runs[0].id}.")
        return runs


def _as_checked(
    project: Project, conditions: Conditions, choice: str | None, run: Run
) -> Report | None:
    """Return what `check` says, if the run is among those that it would judge."""
    if project.git is None or run.casegate.suite not in project.config.suites:
        return None
    try:
        report = check_stored_runs(project, project.base(None), conditions, Plan(choice))
    except Refusal:  # a run can be looked at even where it cannot be gated
        return None
    if not any(run.id in suite.candidate.runs for suite in report.suites):
        return None
    return replace(report, suites=[one for one in report.suites if one.status != "not-measured"])


def _against(
    project: Project, suite: Suite, baseline: Baseline, runs: list[Run], only: Sequence[str] = ()
) -> SuiteReport:
    info = runs[0].casegate
    if info.only:
        baseline = for_one_file(baseline, info.only, project.has_file)
    later = project.store.confirmations(runs[0]) if baseline.info.trials and info.launch else []
    acceptances = project.unspent(suite, baseline)
    comparison = Comparison(baseline, Evidence(runs, later), suite, acceptances)
    return judge_part(suite.name, comparison, only)
