"""`casegate view` and `compare --baseline`: a stored run beside its suite's baseline."""

from functools import partial

from gate import runners
from gate.flows.compare import named_trials
from gate.flows.latest import chosen_runs, latest_of_these_files, same_files_test
from gate.measure.conditions import Conditions
from gate.measure.process import Executor
from gate.model.baseline import Baseline, for_one_file
from gate.model.config import Suite
from gate.model.evidence import Evidence
from gate.model.policy import Policy
from gate.model.report import Report, SuiteReport
from gate.model.run import Run
from gate.repo import run_lookup
from gate.repo.project import Project
from gate.repo.run_store import NATIVE
from gate.runners.protocol import HasViewer
from gate.support.errors import Refusal
from gate.verdict.judge import judge


def compare_with_baseline(project: Project, name: str | None, choice: str | None) -> Report:
    reports = []
    for suite, runs in chosen_runs(project, name, choice, partial(same_files_test, project)):
        if (baseline := project.baseline(suite)) is None:
            raise Refusal(
                f"There is no baseline at {suite.baseline}. "
                "Make one with `casegate baseline promote`."
            )
        reports.append(_against(project, suite, baseline, runs))
    return Report(reports, "compare")


def view(project: Project, name: str | None, choice: str | None) -> Report:
    """Return a report on a run, beside its suite's baseline where there is one."""
    runs = named_trials(project.store, name) if name else _latest(project, choice)
    info = runs[0].casegate
    policy = Policy()
    if choice or info.suite in project.config.suites or (info.path and project.has_file(info.path)):
        policy = suite = project.suite_of(runs[0], choice)
        baseline = project.baseline(suite)
        if baseline and baseline.info.method == info.method:
            return Report([_against(project, suite, baseline, runs)], "compare")
    alone = judge(info.suite or "suite", None, Evidence(runs), policy)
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


def _against(project: Project, suite: Suite, baseline: Baseline, runs: list[Run]) -> SuiteReport:
    info = runs[0].casegate
    if info.only:
        baseline = for_one_file(baseline, info.only, project.has_file)
    later = project.store.confirmations(runs[0]) if baseline.info.trials and info.launch else []
    return judge(suite.name, baseline, Evidence(runs, later), suite)
