"""The steps that every promotion takes."""

from collections.abc import Collection
from contextlib import suppress

from gate.measure.suite_session import SuiteSession
from gate.model.baseline import Baseline, dump_baseline
from gate.model.config import Suite
from gate.model.evidence import Evidence
from gate.model.run import WHOLE_ROLES, Run
from gate.repo.project import Project
from gate.support.errors import Refusal
from gate.verdict.judge import settings_hint
from gate.verdict.next_baseline import Promotion, differs


def require_fit(one: SuiteSession, promotion: Promotion) -> None:
    require_usable(one, promotion.evidence)
    if cause := _why_incomplete(one, promotion):
        _refuse(promotion.evidence, f"{cause}.{settings_hint(promotion.report)}")


def require_usable(one: SuiteSession, evidence: Evidence) -> None:
    """Refuse all but a run of the whole suite on this commit."""
    if cause := _why_unusable(one, evidence.first):
        _refuse(evidence, f"{cause}.")


def _refuse(evidence: Evidence, cause: str) -> None:
    raise Refusal(f"Cannot promote: run {evidence.lead.id or 'given'} {cause}")


def _why_unusable(one: SuiteSession, first: list[Run]) -> str | None:
    info = first[0].casegate
    for run in first:
        if why := one.provenance.why_unusable(run):
            return f"{why}. Run the suite on this state"
    if any(run.candidate.recipe_git_dirty for run in first):
        which = ", ".join(["dirty", *one.provenance.uncommitted[:3]])
        return (
            f"was made with uncommitted changes ({which}). "
            "Commit them or ignore them in git, and run again"
        )
    if info.replay:
        return "replayed a conversation. Run the suite itself"
    if info.partial or info.shard or info.role not in WHOLE_ROLES:
        return "is partial: it covers only some of the suite. Run the whole suite"
    if not first[0].cases:
        return "is empty. Run a suite that has cases"
    return None


def _why_incomplete(one: SuiteSession, promotion: Promotion) -> str | None:
    info, report = promotion.evidence.lead.casegate, promotion.report
    if problems := [finding.message for finding in report.findings if finding.kind == "problem"]:
        return f"is incomplete. {problems[0]} Fix that and run again"
    if gaps := [diff.id for diff in report.blocking if diff.change == "incomplete"]:
        return f"is incomplete: {', '.join(gaps[:5])} had no score. Run again to measure those"
    if (info.ad_hoc or one.suite.only) and _drops_cases(promotion, one.suite.only):
        return (
            "is partial: it was narrowed, and lacks cases that the baseline has. "
            "Run the whole suite"
        )
    return None


def _drops_cases(promotion: Promotion, only: str | None) -> bool:
    """Return True if the run lacks a case of the baseline, outside the one file that was run."""
    before = promotion.old.by_id() if promotion.old else {}
    gone = [before[diff.id] for diff in promotion.report.blocking if diff.change == "removed"]
    return any(only is None or entry.get("file") not in (None, only) for entry in gone)


def files_for(
    project: Project,
    suite: Suite,
    old: Baseline | None,
    baseline: Baseline,
    unmerged: Collection[str] = (),
) -> dict[str, str | None]:
    """Return the new baseline's file, if it differs, and delete the acceptances that it spent.

    With their files gone, no older baseline can bring them back. One that is not merged yet stays,
    since its own change still needs it.
    """
    if not differs(old, baseline):
        return {}
    spent = {acceptance.id for acceptance in baseline.spent}.difference(unmerged)
    for other in project.config.suites.values():  # a file stays until all its suites have spent it
        if other.name != suite.name and project.unspent(other, None):
            spent -= {each.id for each in project.unspent(other, project.baseline(other))}
    deleted = dict.fromkeys(each.path for each in project.acceptances if each.id in spent)
    return {suite.baseline: dump_baseline(baseline, project.log.redactor)} | deleted


def unmerged_acceptances(project: Project) -> set[str]:
    """Return the ids of the acceptances that the default branch does not have."""
    merged: Collection[str] = ()
    if project.acceptances:
        with suppress(Refusal):
            merged = project.default_base().files or ()
    return {one.id for one in project.acceptances if one.path not in merged}
