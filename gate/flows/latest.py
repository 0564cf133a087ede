"""Finds the run that a command means when it names none: the latest of this state."""

from collections.abc import Callable
from functools import cache

from gate.flows.compare import named_trials
from gate.model.config import Suite
from gate.model.run import Run
from gate.repo import run_lookup
from gate.repo.project import Project
from gate.repo.state import State

WhyNot = Callable[[Run], str | None]


def chosen_runs(
    project: Project, name: str | None, choice: str | None, test_for: Callable[[Suite], WhyNot]
) -> list[tuple[Suite, list[Run]]]:
    """Return the named run with its suite, else each chosen suite with its latest run."""
    if name:
        runs = named_trials(project.store, name)
        return [(project.suite_of(runs[0], choice), runs)]
    if choice or project.config.suites:
        suites = project.suites(choice)
    else:
        suites = [project.suite_of(run_lookup.latest(project.store, None)[0], None)]
    return [(suite, _latest(project, suite, test_for(suite))) for suite in suites]


def _latest(project: Project, suite: Suite, why_not: WhyNot) -> list[Run]:
    if project.git is None:
        return run_lookup.latest(project.store, suite.name)
    return run_lookup.latest(project.store, suite.name, why_not)


def same_files_test(project: Project, suite: Suite) -> WhyNot:
    """For a command that only shows a run, any agent and any `env` will do."""
    return State(project, suite, None, {}).why_other_files


def latest_of_these_files(project: Project, suite: str | None) -> list[Run]:
    """Return the latest run of the working tree's files, of one suite or of any."""

    @cache
    def test_for(name: str, path: str) -> WhyNot:
        unconfigured = Suite(name=name, path=path).with_baseline()
        return same_files_test(project, project.config.suites.get(name, unconfigured))

    def why_not(run: Run) -> str | None:
        info = run.casegate
        if project.git is None or info.path is None:
            return None
        return test_for(info.suite or "", info.path)(run)

    return run_lookup.latest(project.store, suite, why_not)
