"""Says how to unblock, for every reason to block."""

from collections.abc import Iterator
from typing import NamedTuple

from gate.model.acceptance import CASE_KINDS, AcceptedChange, Drift, Rename, SuiteRename
from gate.model.report import CaseDiff, Report, SuiteReport
from gate.report.commands import Accept, Request
from gate.report.phrases import money, plural
from gate.support.paths import CONFIG
from gate.verdict.acceptances import (
    MOST_NAMED,
    acceptable_as,
    bulk_change,
    change_for,
    change_for_finding,
    unaccepted,
)
from gate.verdict.rules import problem

MORE_TRIALS_LABEL = "casegate: more trials"
NO_DEPENDABOT_SECRETS = "dependabot-secrets"  # a kind of finding
CALIBRATION_TRIALS = 10
MOST_COMMANDS = 5
LONGEST_ID = 300
_REBASELINE = (
    "run the casegate workflow with mode rebaseline; it opens a pull request with the new baseline."
)


class Step(NamedTuple):
    text: str
    requests: tuple[Request, ...] = ()
    settings: tuple[str, ...] = ()  # lines for the config


def next_steps(report: Report) -> list[Step]:
    if report.kind in ("compare", "run") or any(suite.only for suite in report.suites):
        return [_add_settings(suite) for suite in report.suites if suite.settings]
    steps: list[Step] = []
    if report.keyless and report.verdict != "pass":
        steps += _without_secrets(report)
    steps += [Step(finding.remedy) for finding in report.findings if finding.remedy]
    steps += _suite_rename(report)
    for suite in report.suites:
        steps += _for_suite(report, suite)
    return list(dict.fromkeys(steps))


def _without_secrets(report: Report) -> Iterator[Step]:
    kinds = {finding.kind for suite in report.suites for finding in suite.findings}
    if NO_DEPENDABOT_SECRETS in kinds:
        yield Step(
            "To have Dependabot's changes measured from now on, give it each key, and re-run "
            "this job:",
            (("gh", "secret", "set", "NAME", "--app", "dependabot"),),
        )
    if report.pull_request and report.commit:
        yield Step(
            "A maintainer can have this commit measured. Read the change first, since its code "
            "will run with this repository's keys. Then, in a clone:",
            (("casegate", "measure", str(report.pull_request), report.commit),),
        )


def _suite_rename(report: Report) -> Iterator[Step]:
    gone = [one.name for one in report.suites if one.status == "deleted" and one.blocking]
    added = [one.name for one in report.suites if one.added]
    if len(gone) == len(added) == 1:
        rename = Accept(added[0], SuiteRename(added[0], gone[0]))
        yield Step("If the suite was renamed, say so:", (rename,))


def _for_suite(report: Report, suite: SuiteReport) -> Iterator[Step]:
    yield from _for_incomplete(suite)
    is_local_check = report.kind == "check" and not report.pull_request
    if is_local_check and suite.status == "reused" and unaccepted(suite.blocking, "regressed"):
        yield Step(
            "These scores are from an earlier run. If something outside the repository has changed "
            "since, such as a key or a server, pass --fresh."
        )
    yield from (Step(finding.remedy) for finding in suite.findings if finding.remedy)
    if changes := _acceptable(suite):
        yield from _for_acceptable(report, suite, changes)
        yield from _for_noise(report, suite)
    if (
        report.kind == "check"
        and report.verdict == "pass"
        and suite.cases
        and not suite.has_baseline
    ):
        yield Step("After the merge, the casegate workflow makes the first baseline.")


def _for_incomplete(suite: SuiteReport) -> Iterator[Step]:
    if any(diff.change == "incomplete" and not acceptable_as(diff) for diff in suite.blocking):
        yield Step(problem.REMEDY)
    if suite.settings:
        yield _add_settings(suite)


def _add_settings(suite: SuiteReport) -> Step:
    text = (
        f"If the incomplete cases are as they should be, add to [suites.{suite.name}] in {CONFIG}"
    )
    if suite.has_baseline:
        text += (
            ". A new judge's setting can come with this change, so rename a judge whose scale has "
            "changed. Any other needs a pull request that touches only that file"
        )
    return Step(f"{text}:", settings=tuple(suite.settings))


def _acceptable(suite: SuiteReport) -> list[AcceptedChange]:
    changes = [*_case_changes(suite.changed), *_case_changes(suite.baseline_edits)]
    changes += [change_for_finding(finding) for finding in suite.findings if finding.acceptable]
    return list(dict.fromkeys(changes))


def _case_changes(diffs: list[CaseDiff]) -> Iterator[AcceptedChange]:
    for kind in CASE_KINDS:
        waiting = unaccepted(diffs, kind)
        if len(waiting) > MOST_NAMED:  # named as a set, which must be the whole of its kind
            yield bulk_change(kind, [diff for diff in diffs if acceptable_as(diff) == kind])
        elif len(waiting) > MOST_COMMANDS or any(len(diff.id) > LONGEST_ID for diff in waiting):
            yield bulk_change(kind, waiting)
        else:
            yield from map(change_for, waiting)


def _for_acceptable(
    report: Report, suite: SuiteReport, changes: list[AcceptedChange]
) -> Iterator[Step]:
    if report.kind == "release" and suite.since:
        yield Step(
            "Fix the drops, or accept the drift since that release, merge the file and tag again:",
            (Accept(suite.name, Drift("", suite.since)),),
        )
        yield Step(
            f"If the release also scores less than the current baseline, first {_REBASELINE}"
        )
    elif report.kind != "check":
        yield Step(
            f"Fix or revert the change that did this. To take the scores as they are, {_REBASELINE}"
        )
    else:
        if any(diff.also_on_base for diff in suite.blocking):
            yield Step(
                "What also fails on main is not this change's doing. "
                f"To take it as it is, {_REBASELINE}"
            )
        yield Step(
            "If a change is deliberate, accept it with your own reason, and commit the new file:",
            tuple(Accept(suite.name, change) for change in changes),
        )
        if renames := _likely_renames(suite):
            yield Step(
                "If a case was renamed, say that instead, and its scores are compared as before:",
                tuple(Accept(suite.name, rename) for rename in renames),
            )


def _for_noise(report: Report, suite: SuiteReport) -> Iterator[Step]:
    regressed = unaccepted(suite.changed, "regressed")
    whole_fell = any(finding.kind == "suite-drop" for finding in suite.findings)
    if report.kind == "check" and suite.appeals_left and (regressed or whole_fell):
        yield Step(
            f'If you doubt the result, add the label "{MORE_TRIALS_LABEL}" (locally, pass '
            f"--more-trials). The new trials are pooled with these; {suite.appeals_left} left."
        )
    if regressed and not suite.calibrated:
        yield _calibrate(suite, "With one baseline trial, any drop blocks.")
    elif whole_fell and suite.base.trials < CALIBRATION_TRIALS:
        yield _calibrate(suite, f"A baseline of {suite.base.trials} trials may be a lucky one.")
    elif regressed and report.pull_request and not any(diff.also_on_base for diff in regressed):
        yield Step(
            "If you suspect the provider's model, run the casegate workflow with mode "
            "auto, then re-run this job. It will say what also fails on main."
        )


def _calibrate(suite: SuiteReport, why: str) -> Step:
    executions = plural(suite.base.cases * CALIBRATION_TRIALS, "case execution")
    cost = suite.base.cost_usd
    price = "" if cost is None else f", about {money(cost * CALIBRATION_TRIALS)}"
    return Step(
        f"{why} If this is noise, calibrate on the default branch "
        f"({CALIBRATION_TRIALS} trials: {executions}{price}):",
        (("casegate", "baseline", "calibrate", "-p", suite.name),),
    )


def _likely_renames(suite: SuiteReport) -> list[Rename]:
    """Pair removed cases with new ones: by fingerprint, or when there is one of each."""
    removed = [diff for diff in suite.blocking if diff.change == "removed"]
    if not removed:
        return []
    new = [diff for diff in suite.changed if diff.change == "new"]
    twins = {diff.detail.get("fingerprint"): diff.id for diff in new if diff.detail}
    twins.pop(None, None)
    renames = [Rename(twins[old.definition], old.id) for old in removed if old.definition in twins]
    if not renames and len(removed) == len(new) == 1:
        renames = [Rename(new[0].id, removed[0].id)]
    return [one for one in renames if len(one.id + one.was) < LONGEST_ID][:MOST_COMMANDS]
