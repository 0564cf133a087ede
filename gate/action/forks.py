"""Pull requests whose runs get none of the repository's secrets: a fork's, and Dependabot's."""

from contextlib import suppress
from dataclasses import replace

from gate.action.context import Context
from gate.action.handover import Handover, judged_in_run
from gate.flows.measure_pull import branch_for
from gate.github import commits, runs
from gate.github.client import GitHubError
from gate.github.pulls import PullHead
from gate.model.report import Finding, Report, SuiteReport
from gate.repo.trees import Tree
from gate.report.next_steps import NO_DEPENDABOT_SECRETS
from gate.support.errors import Refusal

_UNPROVEN = "This report comes from a fork's own run, which the fork controls. It proves nothing."


def explain_missing_secrets(context: Context, report: Report) -> Report:
    """Put one finding in the place of all that went wrong in a suite for want of a key."""
    kind, title = "fork-secrets", "a fork gets no secrets"
    if not context.event.from_fork:
        kind, title = NO_DEPENDABOT_SECRETS, "Dependabot gets none of the repository's secrets"

    def explained(suite: SuiteReport) -> SuiteReport:
        if not _may_lack_a_key(context, suite):
            return suite
        if _has_scores(suite):
            return suite.with_notes(f"Cases may be incomplete because {title}.")
        finding = Finding(kind, title, _why_unmeasured(context, suite))
        return SuiteReport(suite.name, "not-measured", findings=[finding])

    pull = context.event.pull
    if pull is None or not any(_may_lack_a_key(context, suite) for suite in report.suites):
        return report
    suites = [explained(suite) for suite in report.suites]
    return replace(report, suites=suites, keyless=True, commit=pull.head)


def _declared(context: Context, suite: SuiteReport) -> tuple[str, ...]:
    configured = context.project.config.suites.get(suite.name)
    return configured.secrets if configured else ()


def _missing(context: Context, suite: SuiteReport) -> list[str]:
    return [name for name in _declared(context, suite) if not context.environment.get(name)]


def _may_lack_a_key(context: Context, suite: SuiteReport) -> bool:
    if _declared(context, suite) and not _missing(context, suite):
        return False
    return bool(suite.error) or any(diff.change == "incomplete" for diff in suite.blocking)


def _has_scores(suite: SuiteReport) -> bool:
    return not suite.error and any(diff.candidate is not None for diff in suite.cases)


def _why_unmeasured(context: Context, suite: SuiteReport) -> str:
    lead = f"{suite.name} was not measured"
    missing = _missing(context, suite)
    if missing:
        return f"{lead}: it needs {', '.join(missing)}."
    if suite.error:
        return f"{lead}. {suite.error}"
    errors = sorted({diff.error or "no score" for diff in suite.blocking})
    return f"{lead}: its cases ended with {', '.join(errors[:3])}."


def measured_report(context: Context, base: Tree) -> Report | None:
    """Return what `casegate measure` found for this pull request's commit, if it still counts."""
    pull, inputs = context.event.pull, context.inputs
    if pull is None:
        return None
    report = _latest_measurement(context, pull, Handover(inputs.path, inputs.agent).key)
    if report is None or not _is_as_recent(context, str(report.base_commit), str(base.commit)):
        return None
    return report.with_notes("These results are from the run that a maintainer started.")


def _is_as_recent(context: Context, measured: str, base: str) -> bool:
    """Return True for this run's base, or a later commit of its branch. A re-run keeps its base."""
    client, branch = context.client, context.event.fact("pull_request.base.ref")
    if measured == base:
        return True
    with suppress(GitHubError):
        is_later = commits.is_ancestor(client, base, measured)
        return is_later and commits.is_ancestor(client, measured, branch)
    return False


def mark_unproven(context: Context, pull: PullHead, key: str, report: Report) -> Report:
    """Say that a fork's report may be forged, unless a maintainer's run found the same."""
    if report.keyless and report.verdict != "pass":
        return report
    measured = _latest_measurement(context, pull, key)
    if measured and measured.suites == report.suites:
        return report
    return replace(report, notes=[_UNPROVEN, *report.notes])


def _latest_measurement(context: Context, pull: PullHead, key: str) -> Report | None:
    # Only a writer can push that branch. A run that could not judge counts as none.
    with suppress(Refusal):
        for run in runs.find_runs(context.client, event="push", branch=branch_for(*pull)):
            for judged in judged_in_run(context.client, run["id"]):
                if judged.handover.key == key and judged.report.verdict != "error":
                    return judged.report
    return None


def finish_measuring(context: Context, pull: PullHead, judged: bool) -> str:
    """Delete the branch of `casegate measure`, and have the pull request's check take it up."""
    with suppress(GitHubError):  # It is gone already when this job is run again.
        commits.delete_branch(context.client, branch_for(*pull))
    if not judged:
        return f"Pull request {pull.number} could not be judged, so its check stays as it is."
    check = runs.latest_check(context.client, context.event.workflow, pull.head)
    if check is None or check["conclusion"] not in runs.CAN_BE_RERUN:
        raise Refusal(
            f"Pull request {pull.number} has no finished check to run again. Approve its run or "
            "wait for it; if it then blocks, re-run it."
        )
    runs.rerun(context.client, check)
    return f"The check of pull request {pull.number} is running again, with these results."
