"""Says how to unblock, for every reason to block."""

from collections.abc import Iterator
from typing import NamedTuple

from gate.model.acceptance import Accept, Drift, Rename, SuiteRename
from gate.model.report import Report, SuiteReport
from gate.report.commands import AcceptAll, Request, needs_encoding
from gate.report.offer import LONGEST_ID, Brevity, offer
from gate.report.phrases import money, plural
from gate.support.paths import CONFIG
from gate.verdict.acceptances import acceptable_as, unaccepted
from gate.verdict.rules import problem

MORE_TRIALS_LABEL = "casegate: more trials"
NO_DEPENDABOT_SECRETS = "dependabot-secrets"  # a kind of finding
CALIBRATION_TRIALS = 10
MOST_RENAMES = 5
MOST_ASKED = 30
_MOST_IN_A_COMMAND = 300  # cases that go by a digest each, over all suites and kinds
_WAYS_OUT = {
    "check": ("Fix it", "commit the new file"),
    "promotion": ("Fix or revert the change that did this", "merge the new file"),
    "release": ("Fix the drops", "merge the new file and tag again"),
}


class Step(NamedTuple):
    text: str
    requests: tuple[Request, ...] = ()
    settings: tuple[str, ...] = ()  # lines for the config
    # Where the command accepts everything, the words before and after a link that does the same.
    around_link: tuple[str, str] | None = None
    is_for_doubt: bool = False  # only for someone who doubts the result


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
    steps += _accepting(report)
    for suite in report.suites:
        steps += _for_renames(report, suite)
        steps += _for_doubt(report, suite)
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
    if (
        report.kind == "check"
        and report.verdict == "pass"
        and suite.cases
        and not suite.has_baseline
    ):
        yield Step("After the merge, the casegate workflow makes the first baseline.")


def _for_incomplete(suite: SuiteReport) -> Iterator[Step]:
    if _has_unmeasured(suite):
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


def _accepting(report: Report) -> Iterator[Step]:
    is_long = sum(len(suite.blocking) for suite in report.suites) > _MOST_IN_A_COMMAND
    wanted = offer(report, Brevity(5, 5) if is_long else Brevity(5, 100))
    if not wanted:
        return
    has_drift = any(isinstance(change, Drift) for _, change in wanted)
    fix, then = _WAYS_OUT.get(report.kind, _WAYS_OUT["promotion"])
    known = [one for suite in report.suites for one in suite.known]
    if report.kind == "promotion" and known and not any(one.began for one in known):
        fix = "No merge did this. Fix the cause"
    yield Step(
        f"{fix}, or accept with this command, which asks for your reason. Then {then}:",
        (AcceptAll(wanted),),
        around_link=(f"{fix}, or", f"fill in the reason, then {then}. Or run:"),
    )
    if rest := _beyond_accepting(report):
        yield Step(f"That will not be enough, since this cannot be accepted: {', '.join(rest)}.")
    if report.needs_review:
        yield Step("Under require_review, another writer must then approve the latest commit.")
    if has_drift:
        yield Step(
            "That accepts how far the baseline has fallen. If the release scores lower still, have "
            "the default branch record that first, and accept what it reports:",
            (("casegate", "baseline", "update", "--fresh"),),
            is_for_doubt=True,
        )


def _beyond_accepting(report: Report) -> list[str]:
    """Name what would still block with everything accepted."""
    rest = [finding.title for finding in report.findings if finding.kind != "review"]
    for suite in report.suites:
        if suite.error:
            rest.append(f"{suite.name} could not be judged")
        if _has_unmeasured(suite):
            rest.append("incomplete cases")
        # A known regression ends with its own acceptance.
        fixed = (one for one in suite.findings if one.kind != "known-regression")
        rest += [finding.title for finding in fixed if not finding.acceptable]
    return list(dict.fromkeys(rest))


def _has_unmeasured(suite: SuiteReport) -> bool:
    return any(diff.change == "incomplete" and not acceptable_as(diff) for diff in suite.blocking)


def _for_renames(report: Report, suite: SuiteReport) -> Iterator[Step]:
    if report.kind == "check" and (renames := _likely_renames(suite)):
        yield Step(
            "If a case was only renamed, say that instead, and its scores are compared as before:",
            (AcceptAll(tuple(Accept(suite.name, rename) for rename in renames)),),
        )


def _for_doubt(report: Report, suite: SuiteReport) -> Iterator[Step]:
    regressed = unaccepted(suite.changed, "regressed")
    whole_fell = any(finding.kind == "suite-drop" for finding in suite.findings)
    if not regressed and not whole_fell:
        return
    if suite.question and not report.pull_request:
        yield _ask_main(suite.name, suite.question.cases)
    if report.kind == "check" and suite.appeals_left:
        how = "pass --more-trials"
        if report.pull_request:
            how = f'add the label "{MORE_TRIALS_LABEL}"'
        text = f"For more trials, {how}. They are pooled with these; {suite.appeals_left} left."
        yield Step(text, is_for_doubt=True)
    if suite.base.cases and not suite.calibrated:  # an answer about some cases has no base
        yield _calibrate(suite)


def _ask_main(suite: str, cases: list[str]) -> Step:
    chosen = [word for name in cases for word in ("--case", name)] + ["--controls"]
    if not cases or len(cases) > MOST_ASKED or any(map(needs_encoding, cases)):
        chosen = ["--fresh"]
    return Step(
        "If you suspect the provider or an earlier merge, measure the default branch, and check "
        "again. What fails there too does not block. On that branch, run:",
        (("casegate", "baseline", "update", "-p", suite, *chosen),),
        is_for_doubt=True,
    )


def _calibrate(suite: SuiteReport) -> Step:
    executions = plural(suite.base.cases * CALIBRATION_TRIALS, "case execution")
    cost = suite.base.cost_usd
    price = "" if cost is None else f", about {money(cost * CALIBRATION_TRIALS)}"
    return Step(
        "With one baseline trial, any drop blocks. Main's history learns the noise with each "
        f"merge. To learn it now ({executions}{price}), run on the default branch:",
        (("casegate", "baseline", "calibrate", "-p", suite.name),),
        is_for_doubt=True,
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
    return [one for one in renames if len(one.id + one.was) < LONGEST_ID][:MOST_RENAMES]
