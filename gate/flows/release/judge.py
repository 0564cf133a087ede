"""Measures a release against the last one that passed, so that small drops are caught together."""

from dataclasses import replace

from gate.flows.before import with_before
from gate.flows.check.findings import no_baseline
from gate.flows.release.previous import RecordedVerdict, previous_release
from gate.flows.release.reference import reference_for, tagged_commit
from gate.flows.result import Result
from gate.flows.standing import standing_at
from gate.measure.conditions import Conditions
from gate.measure.session import Plan, Session
from gate.model.acceptance import Acceptance, SuiteRename, changes_of, removed_ids
from gate.model.config import Suite, parse_config
from gate.model.report import Report, SuiteReport
from gate.repo.git import Git
from gate.repo.project import Project
from gate.repo.trees import Tree
from gate.support.errors import Refusal
from gate.support.paths import CONFIG
from gate.verdict import known
from gate.verdict.acceptances import accepted
from gate.verdict.release_reference import with_released_means


def gate_release(
    project: Project,
    conditions: Conditions,
    plan: Plan,
    since: str | None,
    recorded: RecordedVerdict,
) -> Result:
    git, acceptances = project.git, project.acceptances
    if git is None or project.tree.commit is None:
        raise Refusal(
            "A release is a commit, and there is none here. "
            "Run this in a git repository, after committing."
        )
    plan = replace(plan, fresh="release")
    session = Session(project, conditions, plan, project.config.max_cost_usd)
    suites = session.chosen()
    _require_whole_commit(project, git, suites[0], since)
    notes: list[str] = []
    if since is None:
        since, notes = previous_release(project, git, suites, recorded)
    previous = tagged_commit(git, since) if since else None
    if previous:
        notes += _deleted_suites(project, previous)
    else:
        notes.append(
            "No earlier release has a baseline, so this one is compared with the current baseline."
        )
    references = [
        reference_for(project, one, project.tree, acceptances, previous, since) for one in suites
    ]
    for suite, reference in zip(suites, references, strict=True):
        session.add(suite, reference.baseline, reference.pending)
    session.measure_all()
    reports = []
    for suite, reference, report in zip(suites, references, session.reports(), strict=True):
        report = _with_history(project, suite, report, reference.pending)
        ever = project.acceptances_ever
        if previous and (released := standing_at(project, previous, suite, ever).baseline):
            report = with_released_means(replace(report, since=since), released)
        if reference.baseline is None and not report.error:
            report = replace(report, findings=[*report.findings, no_baseline(suite)])
        reports.append(
            report.with_accepted([accepted(one, *one.changes) for one in reference.settled])
        )
    whole = Report(
        reports,
        "release",
        commit=project.tree.commit,
        base_commit=previous.commit if previous else None,
        notes=notes,
        partial=len(suites) < len(project.config.suites),
    )
    return Result(whole, session.runs())


def _with_history(
    project: Project, suite: Suite, report: SuiteReport, pending: list[Acceptance]
) -> SuiteReport:
    """Add main's samples, and block on each known regression that this commit does not accept."""
    latest = standing_at(project, project.tree, suite, project.acceptances).latest
    report = with_before(report, project.history, latest)
    is_ancestor, commit = project.history.is_ancestor, project.tree.commit

    def is_later(began: str) -> bool:
        return not is_ancestor(began, commit) and is_ancestor(began, None)

    regressions = [
        one
        for one in (known.still_open(latest, suite, pending) if latest else ())
        if not one.began or not is_later(one.began[0])
    ]
    return replace(
        report, known=regressions, findings=report.findings + known.blocking(regressions)
    )


def _require_whole_commit(project: Project, git: Git, suite: Suite, since: str | None) -> None:
    """Refuse a tree that differs from its commit, or a clone that lacks the earlier releases."""
    if edited := [path for path in project.uncommitted(suite) if path in project.tree.committed]:
        raise Refusal(
            f"A release measures a commit, but {edited[0]} has uncommitted changes. "
            "Commit or stash them."
        )
    if not git.is_shallow() or git.fetch("--unshallow", "--tags", "origin"):
        return
    if not (since and git.commit(since)):
        raise Refusal(
            "This clone is shallow, so earlier releases cannot be found. "
            "Check out with `fetch-depth: 0`."
        )


def _deleted_suites(project: Project, previous: Tree) -> list[str]:
    try:
        then = parse_config(previous.read(CONFIG)).suites
    except Refusal:
        return []
    renamed = {rename.was for _, rename in changes_of(project.acceptances_ever, SuiteRename)}
    reasons = {one.suite: one.reason for one in project.acceptances if removed_ids([one])}
    return [
        f"The suite {name} was removed since then: {reasons.get(name, 'no reason on record')}"
        for name in sorted(then.keys() - project.config.suites.keys() - renamed)
    ]
