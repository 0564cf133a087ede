"""Where earlier runs are found: eval-runs/, and in the action the workflow artifacts too."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import inf
from typing import Protocol

from gate.model.baseline import BaselineInfo
from gate.model.run import Run
from gate.repo.project import Project
from gate.repo.trees import Commit, Tree


class RunSource(Protocol):
    def runs(self, digest: str, max_age_hours: float) -> list[Run]:
        """Return the runs with this digest that no outsider could have written."""

    def behind(self, baseline: BaselineInfo, base: Tree) -> Iterator[tuple[Tree, list[Run]]]:
        """Yield each set of runs that the baseline may have been made from, with its commit.

        Only the default branch's runs count: those of `base` or an ancestor.
        """


@dataclass
class LocalRuns:
    project: Project

    def runs(self, digest: str, max_age_hours: float) -> list[Run]:
        return self.project.store.with_digest(digest, self.project.tree.committed)

    def behind(self, baseline: BaselineInfo, base: Tree) -> Iterator[tuple[Tree, list[Run]]]:
        git = self.project.git
        if not (git and base.commit and baseline.digest):
            return
        stored = self.runs(baseline.digest, inf)
        clean = [run for run in stored if run.candidate.recipe_git_dirty is False]
        named = [run for run in clean if run.id in baseline.runs]
        for commit in dict.fromkeys(run.commit for run in clean):
            if commit and git.is_ancestor(commit, base.commit):
                yield Commit(git, commit), named
