"""The one source of what a suite is held to at a commit: its baseline.json, and main's history."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from gate.model.acceptance import Acceptance, former_names
from gate.model.baseline import Baseline
from gate.model.config import Suite
from gate.model.history import SuiteHistory
from gate.repo.baselines import baseline_at
from gate.repo.project import Project
from gate.repo.trees import Tree
from gate.verdict.baseline_file import with_file


class Standing(NamedTuple):
    file: Baseline | None
    history: SuiteHistory | None = None  # as of the commit, with any edits of the file
    latest: SuiteHistory | None = None  # as the branch has it now

    @property
    def baseline(self) -> Baseline | None:
        return self.history.baseline if self.history else self.file


def aliases_of(suite: Suite, acceptances: Sequence[Acceptance]) -> list[str]:
    """Return what else the history may know the suite by."""
    return [*former_names(acceptances, suite.name), suite.baseline]


def other_suites(project: Project, suite: Suite) -> Collection[str]:
    return project.config.suites.keys() - {suite.name}


def standing(
    project: Project,
    suite: Suite,
    commit: str | None,
    file: Baseline | None,
    acceptances: Sequence[Acceptance],
) -> Standing:
    """Return the suite's standing at a commit, given the file and the acceptances there."""
    aliases, others = aliases_of(suite, acceptances), other_suites(project, suite)
    latest = project.history.latest(suite.name, aliases, others) if commit else None
    if commit is None or latest is None:
        return Standing(file)
    history, _ = project.history.as_of(latest, commit)
    return Standing(file, history and with_file(history, file, acceptances), latest)


def standing_at(
    project: Project, tree: Tree, suite: Suite, acceptances: Sequence[Acceptance]
) -> Standing:
    file = baseline_at(tree, suite, acceptances)
    return standing(project, suite, tree.commit, file, acceptances)


def current_baseline(project: Project, suite: Suite) -> Baseline | None:
    """Return what the suite is held to in the working tree."""
    file = project.baseline(suite)
    return standing(project, suite, project.tree.commit, file, project.acceptances).baseline
