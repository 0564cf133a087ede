"""Compares stored runs or result files, with nothing run."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from gate.model.baseline import duplicate_ids, narrowed, require_whole
from gate.model.evidence import Evidence, as_scored, scores_by_case
from gate.model.policy import Policy
from gate.model.report import Report, SuiteReport
from gate.model.run import Run
from gate.repo import run_lookup as given
from gate.repo.run_store import Store
from gate.support.errors import Refusal
from gate.support.paths import CONFIG
from gate.verdict.judge import judge

if TYPE_CHECKING:
    from gate.model.config import Suite
    from gate.repo.project import Project


def compare_runs(root: Path, base: str, candidate: str | None, choice: str | None) -> Report:
    store = Store(root)
    before = given.joined(store, base)
    name, policy = before[0].casegate.suite, Policy()
    if (
        choice or (root / CONFIG).exists()
    ):  # two files need no config, and start faster without reading one
        project = _project(root)
        suites = project.suites(choice) if choice else list(project.config.suites.values())
        suites = [suite for suite in suites if choice or name in (None, suite.name)]
        if len(suites) == 1:
            name, policy = suites[0].name, suites[0]
    after = given.joined(store, candidate) if candidate else given.latest(store, name)
    if not candidate and after[0].id == before[0].id and not before[0].casegate.runs:
        raise Refusal(
            f"{base} is itself the latest run. Make another with `casegate run`, or name the candidate."
        )
    if before[0].casegate.runs:
        require_whole(before[0], base)
    elif twice := [case for run in before for case in duplicate_ids(run.cases)]:
        raise Refusal(
            f"{base} holds the case {twice[0]} twice, so it cannot be the base. Give each case its own id."
        )
    suite = judge(
        name or after[0].casegate.suite or "suite",
        _averaged(before, policy),
        Evidence(after),
        policy,
    )
    suite.base.trials = max(suite.base.trials, len(before))
    return Report(suite.verdict, [suite], kind="compare")


def compare_with_baseline(root: Path, candidate: str | None, choice: str | None) -> Report:
    reports = []
    project = _project(root)
    for suite, runs in chosen_runs(project, candidate, choice):
        if (baseline := project.baseline(suite)) is None:
            raise Refusal(
                f"There is no baseline at {suite.baseline}. Make one with `casegate baseline promote`."
            )
        reports.append(_against(project, suite, baseline, runs))
    return Report(kind="compare", suites=reports).conclude()


def view(root: Path, name: str | None, choice: str | None) -> Report:
    """A run, beside its suite's baseline where there is one."""
    project = _project(root)
    configured = project.config.suites  # reading the config also says which secrets to mask
    runs = given.joined(project.store, name) if name else latest_of(project, choice)
    stamp = runs[0].casegate
    if choice or stamp.suite in configured or (stamp.path and (root / stamp.path).exists()):
        suite = project.suite_of(runs[0], choice)
        baseline = project.baseline(suite)
        if baseline and baseline.casegate.method == runs[0].casegate.method:
            return Report(
                kind="compare", suites=[_against(project, suite, baseline, runs)]
            ).conclude()
    alone = judge(runs[0].casegate.suite or "suite", None, Evidence(runs), Policy())
    return Report(
        kind="run", suites=[alone], commit=runs[0].candidate.recipe_git_commit_sha
    ).conclude()


def latest_of(project: "Project", choice: str | None) -> list[Run]:
    return given.latest(project.store, project.suites(choice)[0].name if choice else None)


def chosen_runs(
    project: "Project", name: str | None, choice: str | None
) -> list[tuple["Suite", list[Run]]]:
    """The named run with its suite, else each chosen suite with its latest run."""
    if not name and (choice or project.config.suites):
        return [
            (suite, given.latest(project.store, suite.name)) for suite in project.suites(choice)
        ]
    runs = given.joined(project.store, name) if name else given.latest(project.store, None)
    return [(project.suite_of(runs[0], choice), runs)]


def _against(project: "Project", suite: "Suite", baseline: Run, runs: list[Run]) -> SuiteReport:
    if file := runs[0].casegate.only:
        baseline = narrowed(baseline, file, project.root)
    later = (
        project.store.confirmations(runs[0])
        if baseline.casegate.trials and runs[0].casegate.launch
        else []
    )
    return judge(suite.name, baseline, Evidence(runs, later), suite)


def _project(root: Path) -> "Project":
    from gate.repo.project import Project

    return Project(root)


def _averaged(runs: list[Run], policy: Policy) -> Run:
    """Repeats on the base side give a mean. They are no history: only calibration turns noise handling on."""
    runs = as_scored(Evidence(runs), policy.scored_errors).first
    if len(runs) == 1:
        return runs[0]
    means = {name: sum(scores) / len(scores) for name, scores in scores_by_case(runs).items()}
    cases = [case | {"score": means.get(case["id"])} for case in runs[0].cases]
    return replace(runs[0], result=replace(runs[0].result, cases=cases))
