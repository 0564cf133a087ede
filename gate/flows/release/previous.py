"""Finds the previous release. A tag that was blocked never becomes the reference."""

from collections.abc import Callable
from dataclasses import replace
from fnmatch import fnmatchcase

from gate.flows.release.reference import baseline_at, terms
from gate.model.case import Case
from gate.model.config import Suite
from gate.model.evidence import Evidence
from gate.model.policy import Policy
from gate.model.report import Verdict
from gate.model.run import Result, Run
from gate.repo.git import Git
from gate.repo.project import Project, read_acceptances
from gate.repo.trees import Commit
from gate.support.errors import Refusal
from gate.verdict.judge import judge

MAX_TAGS = 30
Recorded = Callable[
    [str], Verdict | None
]  # the verdict that a commit's release got, where one is on record


def last_release(
    project: Project, git: Git, suites: list[Suite], recorded: Recorded, notes: list[str]
) -> str | None:
    """Starts from the newest recorded pass, and moves on to each later tag that was not, and would not be, blocked."""
    candidates = []
    for tag, commit in _earlier_tags(git, project.config.release_tags):
        verdict = recorded(commit)
        if verdict in (None, "pass"):
            candidates.append((tag, Commit(git, commit)))
        else:
            notes.append(f"{tag} was blocked, so it is not the reference.")
        if verdict == "pass" or len(candidates) == MAX_TAGS:
            break
    reference: tuple[str, Commit] | None = None
    for tag, tree in reversed(candidates):
        try:
            holds = reference is None or all(_held(suite, tree, *reference) for suite in suites)
            if holds and any(baseline_at(tree, suite, project.acceptances) for suite in suites):
                reference = tag, tree
        except Refusal:
            holds = False
        if not holds:
            notes.append(
                f"The baseline at {tag} does not pass the release gate, so it is not the reference."
            )
    return reference[0] if reference else None


def _earlier_tags(git: Git, pattern: str) -> list[tuple[str, str]]:
    """Newest first, by ancestry."""
    fields = "--format=%(refname:strip=2) %(objectname) %(*objectname)"
    rows = (
        row.split()
        for row in (
            git.line("for-each-ref", "--merged=HEAD", fields, "refs/tags") or ""
        ).splitlines()
    )
    tags = {row[-1]: row[0] for row in rows if fnmatchcase(row[0], pattern)}
    ancestors = (git.line("rev-list", "--topo-order", "HEAD") or "").split()[1:] if tags else []
    return [(tags[commit], commit) for commit in ancestors if commit in tags]


def _held(suite: Suite, tree: Commit, since: str, previous: Commit) -> bool:
    acceptances = read_acceptances(tree, tree.files)
    reference, _, pending = terms(suite, tree, acceptances, previous, since)
    baseline = baseline_at(tree, suite, acceptances)
    if baseline is None:
        return reference is None
    trials = [
        replace(
            baseline,
            result=Result(
                [case | {"score": scores[trial]} for case, scores in _scores(baseline, trial)]
            ),
        )
        for trial in range(baseline.casegate.trials or 1)
    ]
    return (
        judge(
            suite.name, reference, Evidence(trials), Policy(tolerance=suite.tolerance), pending
        ).verdict
        == "pass"
    )


def _scores(baseline: Run, trial: int) -> list[tuple[Case, list[float]]]:
    pairs = ((case, case.get("history") or [case["score"] or 0.0]) for case in baseline.cases)
    return [(case, scores) for case, scores in pairs if trial < len(scores)]
