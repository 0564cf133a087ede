"""Reads, from two commits, what a release is compared with."""

from gate.model.acceptance import Acceptance, unspent
from gate.model.config import Suite
from gate.repo.baselines import baseline_at
from gate.repo.git import Git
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
    suite: Suite, tree: Tree, acceptances: list[Acceptance], previous: Tree | None, tag: str | None
) -> Reference:
    """Return what to judge `tree` by, given the `previous` release and its tag."""
    current = baseline_at(tree, suite, acceptances)
    spent = current.spent if current else []
    released = baseline_at(previous, suite, acceptances + spent) if previous else None
    return reference(released, current, unspent(acceptances, suite.name, spent), tag)
