"""The one source of what a suite is held to at a commit: its baseline.json, and main's history."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from gate.model.acceptance import Acceptance, former_names
from gate.model.baseline import Baseline
from gate.model.config import Suite
from gate.model.history import SuiteHistory, key_of
from gate.repo.baselines import baseline_at
from gate.repo.project import Project
from gate.repo.trees import Tree
from gate.support.errors import Refusal
from gate.verdict.baseline_file import with_file


class Standing(NamedTuple):
    file: Baseline | None
    history: SuiteHistory | None = None  # as of the commit, with any edits of the file
    latest: SuiteHistory | None = None  # as the branch has it now

    @property
    def baseline(self) -> Baseline | None:
        return self.history.baseline if self.history else self.file


class Names(NamedTuple):
    """How to find a suite on the history branch."""

    key: str
    aliases: list[str]  # its baseline's path, then its former names
    others: set[str]  # the keys of the project's other suites


def names_of(project: Project, suite: Suite, acceptances: Sequence[Acceptance] = ()) -> Names:
    aliases = [suite.baseline, *former_names(acceptances, suite.name)]
    others = project.config.suites.keys() - {suite.name}
    key = partial(key_of, project.place)
    return Names(key(suite.name), list(map(key, aliases)), set(map(key, others)))


def standing(
    project: Project,
    suite: Suite,
    commit: str | None,
    file: Baseline | None,
    acceptances: Sequence[Acceptance],
) -> Standing:
    """Return the suite's standing at a commit, given the file and the acceptances there."""
    latest = project.history.latest(*names_of(project, suite, acceptances)) if commit else None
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


def required_baseline(project: Project, suite: Suite) -> Baseline:
    if (baseline := current_baseline(project, suite)) is None:
        raise Refusal(
            f"There is no baseline at {suite.baseline}. Make one with `casegate baseline update`."
        )
    return baseline
