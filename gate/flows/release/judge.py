"""Measures a release commit against the last release that passed, so that small drops are caught together."""

from contextlib import suppress
from dataclasses import replace

from gate.flows.release.previous import Recorded, last_release
from gate.flows.release.reference import baseline_at, release_tree, terms
from gate.measure.session import Inquiry
from gate.measure.suite_state import Options
from gate.model.acceptance import grants
from gate.model.config import parse_config
from gate.model.report import Accepted, Report
from gate.repo.project import Project
from gate.repo.trees import Tree
from gate.support.errors import Refusal
from gate.support.paths import CONFIG
from gate.verdict import acceptances as covering


def gate_release(
    project: Project, options: Options, since: str | None, recorded: Recorded
) -> tuple[Report, Inquiry]:
    git = project.git
    if git is None or project.tree.commit is None:
        raise Refusal(
            "A release is a commit, and there is none here. Run this in a git repository, after committing."
        )
    inquiry = Inquiry(project, replace(options, fresh="release"), project.config.max_cost_usd)
    suites = inquiry.suites()
    if edited := [
        path for path in project.uncommitted(suites[0]) if path in project.tree.committed
    ]:
        raise Refusal(
            f"A release measures a commit, but {edited[0]} has uncommitted changes. Commit or stash them."
        )
    report = Report(
        kind="release", commit=project.tree.commit, partial=len(suites) < len(project.config.suites)
    )
    if (
        git.is_shallow()
        and not git.fetch("--unshallow", "--tags", "origin")
        and not (since and git.commit(since))
    ):
        raise Refusal(
            "This clone is shallow, so earlier releases cannot be found. Check out with `fetch-depth: 0`."
        )
    since = since or last_release(project, git, suites, recorded, report.notes)
    previous = release_tree(git, since) if since else None
    report.base_commit = previous.commit if previous else None
    if not previous:
        report.notes.append(
            "No earlier release has a baseline, so this one is compared with the current baseline."
        )
    settled = {}
    for suite in suites:
        reference, settled[suite.name], pending = terms(
            suite, project.tree, project.acceptances, previous, since
        )
        inquiry.add(suite, reference, pending)
    inquiry.settle()
    report.suites = inquiry.reports()
    report.notes += _deleted_suites(project, previous) if previous else []
    tasks = {task.suite.name: task for task in inquiry.tasks}
    for suite_report in report.suites:
        had_one = previous and baseline_at(
            previous, tasks[suite_report.name].suite, project.acceptances
        )
        suite_report.since = since if had_one else None
        suite_report.accepted += [
            Accepted(one.id, one.reason, [covering.describe(grant) for grant in one.changes])
            for one in settled[suite_report.name]
        ]
    return report.conclude(), inquiry


def _deleted_suites(project: Project, previous: Tree) -> list[str]:
    renamed = {grant.was for _, grant in grants(project.acceptances, "suite-rename")}
    with suppress(Refusal):
        gone = (
            parse_config(previous.read(CONFIG)).suites.keys()
            - project.config.suites.keys()
            - renamed
        )
        reasons = {one.suite: one.reason for one, _ in grants(project.acceptances, "removed")}
        return [
            f"The suite {name} was removed since then: {reasons.get(name, 'no reason on record')}"
            for name in sorted(gone)
        ]
    return []
