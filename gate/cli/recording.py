"""Writes what the default branch's job found: the history's branch, and the files to commit."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from gate.flows.update.job import UpdateRequest, head_of_default_branch, update_baselines
from gate.measure.conditions import Conditions
from gate.measure.session import Plan
from gate.model.history import Record
from gate.model.report import Report
from gate.repo.history import History
from gate.repo.history_branch import PushedBranch
from gate.repo.history_writer import write_record
from gate.repo.project import Project
from gate.report.history_readme import pages
from gate.support.errors import Refusal
from gate.support.files import write_whole
from gate.support.paths import BRANCH

_ATTEMPTS = 3


def update_and_record(
    project: Project, conditions: Conditions, plan: Plan, request: UpdateRequest, push: bool
) -> Report:
    """Update, and do it again from the new history if another job got there first."""
    pushed = _fetched(project) if push else None
    for _ in range(_ATTEMPTS):
        project.history = History(pushed or project.history.branch)
        result = update_baselines(project, conditions, plan, request)
        if record(project, result.records):
            break
    else:
        raise Refusal(f"Other jobs kept writing to {BRANCH}. Run this again; the runs are kept.")
    if pushed:
        pushed.push_unpushed()
    notes = list(write_files(project, result.files).values())
    if result.records:
        shared = ", and pushed" if push else ""
        if not push and project.git and project.git.line("config", "remote.origin.url"):
            shared = ", in this clone only: --push shares it"
        notes.insert(0, f"Recorded on {BRANCH}{shared}.")
    return replace(result.report, notes=[*result.report.notes, *notes])


def _fetched(project: Project) -> PushedBranch:
    head = head_of_default_branch(project)
    git = head.git
    branch = PushedBranch(git, project.log)
    if not branch.has_origin:
        raise Refusal("There is no remote named origin to push to. Add it, or leave out --push.")
    branch.fetch()
    name = git.default_branch()
    if not git.is_ancestor(head.commit, f"refs/remotes/origin/{name}"):
        raise Refusal(
            f"Only what is merged gets into origin's history, and {head.commit[:7]} is not on "
            f"origin/{name}. Push it first, or leave out --push."
        )
    return branch


def record(project: Project, records: Sequence[Record]) -> bool:
    """Write the records. Return False if one that matters lost a race."""
    branch, commit, is_whole = project.history.branch, str(project.tree.commit), True
    for one in records:
        if branch and not write_record(branch, one, commit, pages, project.log.redactor):
            is_whole = is_whole and not one.is_urgent
    return is_whole


def write_files(project: Project, files: Mapping[str, str | None]) -> dict[str, str]:
    """Write or delete the files, and say of each what was done. A deletion goes last."""
    said = {}
    for path, text in sorted(files.items(), key=lambda file: file[1] is None):
        if text is None:
            (project.root / path).unlink(missing_ok=True)
            said[path] = f"Deleted {path}, which the baseline now holds as spent."
            continue
        write_whole(project.root / path, text)
        said[path] = f"Wrote {path}. Commit it."
        if project.git and project.git.ask("check-ignore", "--", path):
            said[path] = f"Wrote {path}, which git ignores. Commit it with `git add --force`."
    return said
