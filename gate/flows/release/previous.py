"""Finds the previous release. A tag that was blocked never becomes the reference."""

from collections.abc import Callable
from fnmatch import fnmatchcase
from typing import NamedTuple

from gate.flows.release.reference import reference_for
from gate.flows.standing import standing_at
from gate.model.baseline import as_trials
from gate.model.config import Suite
from gate.model.evidence import Evidence
from gate.model.policy import Policy
from gate.model.report import Verdict
from gate.repo.baselines import read_acceptances
from gate.repo.git import Git
from gate.repo.project import Project
from gate.repo.trees import Commit
from gate.support.errors import Refusal
from gate.verdict.judge import judge

MAX_TAGS = 30
RecordedVerdict = Callable[[str], Verdict | None]  # by commit, where one is on record


class Release(NamedTuple):
    tag: str
    commit: Commit


def previous_release(
    project: Project, git: Git, suites: list[Suite], recorded: RecordedVerdict
) -> tuple[str | None, list[str]]:
    """Return the tag to compare with, and a note on each tag that was passed over.

    It starts from the newest recorded pass, and moves on to each later tag that was not blocked
    and would not be.
    """
    candidates, notes = [], []
    for release in _earlier_releases(git, project.config.release_tags):
        verdict = recorded(release.commit.commit)
        if verdict in (None, "pass"):
            candidates.append(release)
        else:
            notes.append(f"{release.tag} was blocked, so it is not the reference.")
        if verdict == "pass" or len(candidates) == MAX_TAGS:
            break
    chosen: Release | None = None
    for release in reversed(candidates):
        tree = release.commit
        try:
            passes = chosen is None or all(
                _would_pass(project, suite, tree, chosen) for suite in suites
            )
            if passes and any(
                standing_at(project, tree, suite, project.acceptances_ever).baseline
                for suite in suites
            ):
                chosen = release
        except Refusal:
            passes = False
        if not passes:
            notes.append(
                f"The baseline at {release.tag} does not pass the release gate, "
                "so it is not the reference."
            )
    return (chosen.tag if chosen else None), notes


def _earlier_releases(git: Git, pattern: str) -> list[Release]:
    """Return the tagged ancestors, newest first."""
    fields = "--format=%(refname:strip=2) %(objectname) %(*objectname)"
    tags = {}
    for line in (git.line("for-each-ref", "--merged=HEAD", fields, "refs/tags") or "").splitlines():
        tag, *objects = line.split()
        if fnmatchcase(tag, pattern):
            tags[objects[-1]] = tag
    if not tags:
        return []
    ancestors = (git.line("rev-list", "--topo-order", "HEAD") or "").split()[1:]
    return [Release(tags[commit], Commit(git, commit)) for commit in ancestors if commit in tags]


def _would_pass(project: Project, suite: Suite, tree: Commit, previous: Release) -> bool:
    """Return True if the tree's own baseline passes against the previous release."""
    acceptances = read_acceptances(tree, tree.files)
    reference = reference_for(project, suite, tree, acceptances, previous.commit, previous.tag)
    baseline = standing_at(project, tree, suite, acceptances).baseline
    if baseline is None:
        return reference.baseline is None
    evidence, policy = Evidence(as_trials(baseline)), Policy(tolerance=suite.tolerance)
    return (
        judge(suite.name, reference.baseline, evidence, policy, reference.pending).verdict == "pass"
    )
