"""Where earlier runs are found: eval-runs/, and in the action the workflow artifacts too."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

from gate.model.run import Run
from gate.repo.project import Project
from gate.repo.trees import Commit, Tree


class Archive(Protocol):
    def runs(self, digest: str, max_age_hours: float) -> list[Run]:
        """Runs with this digest that no outsider could have written."""

    def from_default_branch(self, digest: str, base: Tree) -> Iterator[tuple[Tree, list[Run]]]:
        """Each set of runs that a commit at or before `base` was judged on, with that commit."""


@dataclass
class LocalArchive:
    project: Project

    def runs(self, digest: str, max_age_hours: float) -> list[Run]:
        return self.project.store.with_digest(digest, self.project.tree.committed)

    def from_default_branch(self, digest: str, base: Tree) -> Iterator[tuple[Tree, list[Run]]]:
        git = self.project.git
        clean = [
            run
            for run in self.runs(digest, float("inf"))
            if run.candidate.recipe_git_dirty is False
        ]
        for commit in dict.fromkeys(run.candidate.recipe_git_commit_sha for run in clean):
            if git and commit and base.commit and git.is_ancestor(commit, base.commit):
                yield Commit(git, commit), clean
