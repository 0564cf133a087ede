"""Reads, from two commits, what a release is compared with."""

from gate.flows.standing import standing_at
from gate.model.acceptance import Acceptance, unspent
from gate.model.config import Suite
from gate.repo.git import Git
from gate.repo.project import Project
from gate.repo.trees import Commit, Tree
from gate.support.errors import Refusal
from gate.verdict.release_reference import Reference, reference


def tagged_commit(git: Git, tag: str) -> Commit:
    if commit := git.commit(tag):
        return Commit(git, commit)
    raise Refusal(
        f"There is no tag {tag} here. Fetch it (`git fetch --tags`), or correct the name."
    )


def reference_for(
    project: Project,
    suite: Suite,
    tree: Tree,
    acceptances: list[Acceptance],
    previous: Tree | None,
    tag: str | None,
) -> Reference:
    """Return what to judge `tree` by, given the `previous` release and its tag."""
    current = standing_at(project, tree, suite, acceptances).baseline
    spent = current.spent if current else []
    released = None
    if previous:
        released = standing_at(project, previous, suite, acceptances + spent).baseline
    return reference(released, current, unspent(acceptances, suite.name, spent), tag)
