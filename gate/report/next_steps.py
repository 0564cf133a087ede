"""For every reason to block, the way out."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field

from gate.model.acceptance import CASE_KINDS
from gate.model.case import SKIPPED
from gate.model.report import Block, CaseDiff, Report, SuiteReport
from gate.report.phrases import money, plural
from gate.support.paths import CONFIG
from gate.support.secrets import redact
from gate.verdict import acceptances as covering

MORE_TRIALS_LABEL = "casegate: more trials"
MOST_COMMANDS = 5
LONGEST_ID = 300
_POLICY_WAY = f"in a pull request that touches only {CONFIG}"


@dataclass
class Step:
    text: str
    commands: list[str] = field(default_factory=list)


def next_steps(report: Report) -> list[Step]:
    if report.kind in ("compare", "run"):
        return []
    steps = []
    if report.keyless and report.verdict != "pass" and report.pull_request:
        steps.append(_measure_for_a_fork(report.pull_request))
    if any(block.kind == "review" for block in report.blocks):
        steps.append(
            Step(
                "Ask someone with write access, other than the author, to approve the latest commit."
            )
        )
    steps += _suite_rename(report)
    for suite in report.suites:
        steps += _for_suite(report, suite)
    return list({(step.text, *step.commands): step for step in steps}.values())


def _measure_for_a_fork(number: int) -> Step:
    return Step(
        "This job had no secrets, so no model key. A maintainer can read the change, then measure it from a branch "
        "here. Where the suite declares inputs, re-running this job then reuses that run; else merge the copy.",
        [
            f"git fetch origin pull/{number}/head",
            f"git push origin FETCH_HEAD:refs/heads/measure-pr-{number}",
            f"gh pr create --head measure-pr-{number} --title 'Measure pull request {number}' --body ''",
        ],
    )


def _suite_rename(report: Report) -> list[Step]:
    gone = [
        suite.name
        for suite in report.suites
        if suite.status == "deleted" and suite.verdict == "block"
    ]
    added = [
        suite.name for suite in report.suites if f"{suite.name}: suite added" in report.gate_changes
    ]
    if len(gone) != 1 or len(added) != 1:
        return []
    return [
        Step("If the suite was renamed, say so:", [_accept(added[0], "--rename-suite", gone[0])])
    ]


def _for_suite(report: Report, suite: SuiteReport) -> Iterator[Step]:
    broken = [diff for diff in suite.cases if diff.blocking and diff.change == "incomplete"]
    lost = [diff.detail or {"id": diff.id} for diff in broken if not covering.acceptable_as(diff)]
    if lost or any(block.kind == "problem" for block in suite.blocks):
        yield Step(
            "Fix what broke the measurement and run the check again. What was not measured cannot be accepted."
        )
    scored = {case.get("error") for case in lost if case.get("verifier_score") is not None} - {
        SKIPPED
    }
    for kind in sorted(kind for kind in scored if kind and "Timeout" in kind):
        yield Step(
            f"If {kind} is the agent's own failure, count its score: list it in scored_errors, {_POLICY_WAY}."
        )
    for block in suite.blocks:
        if text := _BY_POLICY.get(block.kind):
            yield Step(text)
    commands = [
        command
        for diffs in (suite.cases, suite.baseline_edits)
        for command in _acceptances(suite.name, diffs)
    ]
    commands += [
        _accept_whole(suite.name, block)
        for block in suite.blocks
        if block.kind in ("suite-drop", "cost")
    ]
    if commands:
        yield from _accepting(report, suite, list(dict.fromkeys(commands)))
    if (
        report.kind == "check"
        and report.verdict == "pass"
        and suite.cases
        and not suite.has_baseline
    ):
        yield Step(
            "After the merge, make the first baseline: run the casegate baseline workflow with mode calibrate, "
            "or commit the result of:",
            [_command("baseline", "calibrate", "-p", suite.name)],
        )


_BY_POLICY = {
    "floor": f"Raise the scores, or lower min_score {_POLICY_WAY}.",
    "must-pass": f"Fix the must-pass cases, or change must_pass {_POLICY_WAY}.",
    "waiting": "Mark the pull request ready for review to measure it.",
}


def _accepting(report: Report, suite: SuiteReport, commands: list[str]) -> Iterator[Step]:
    regressed = covering.open_changes(suite.cases, "regressed")
    rebaseline = "run the casegate baseline workflow with mode rebaseline; it opens a pull request with the new baseline."
    if report.kind == "release" and suite.since:
        drift = _accept(suite.name, "--drift", suite.since)
        yield Step(
            "Fix the drops, or accept the drift since that release, merge the file and tag again:",
            [drift],
        )
        yield Step(f"If the release also scores less than the current baseline, first {rebaseline}")
    elif report.kind != "check":
        yield Step(
            f"Fix or revert the change that did this. To take the scores as they are, {rebaseline}"
        )
    else:
        if any(diff.also_on_base for diff in regressed):
            yield Step(
                f"What also fails on main is not this change's doing. To take it as it is, {rebaseline}"
            )
        yield Step(
            "If a change is deliberate, accept it with your own reason, and commit the new file:",
            commands,
        )
        yield from _case_rename(suite)
    if (
        report.kind == "check"
        and suite.appeals_left
        and (regressed or any(block.kind == "suite-drop" for block in suite.blocks))
    ):
        yield Step(
            f'If you doubt the result, add the label "{MORE_TRIALS_LABEL}" (locally, pass --more-trials). '
            f"The new trials are pooled with these; {suite.appeals_left} left."
        )
    if (
        report.pull_request
        and suite.calibrated
        and regressed
        and not any(diff.also_on_base for diff in regressed)
    ):
        yield Step(
            "If you suspect the provider's model, run the casegate baseline workflow with mode auto, then re-run this "
            "job. It will say what also fails on main."
        )
    if any(not diff.history for diff in regressed) and not suite.calibrated:
        cost = suite.base.cost_usd
        price = "" if cost is None else f", about {money(cost * 10)}"
        yield Step(
            "With one baseline trial, any drop blocks. If this is noise, calibrate on the default branch "
            f"(10 trials: {plural(suite.base.cases * 10, 'case execution')}{price}):",
            [_command("baseline", "calibrate", "-p", suite.name)],
        )


def _case_rename(suite: SuiteReport) -> Iterator[Step]:
    removed = [diff for diff in suite.cases if diff.change == "removed" and diff.blocking]
    new = [diff for diff in suite.cases if diff.change == "new"] if removed else []
    twins = {diff.detail.get("fingerprint"): diff for diff in new if diff.detail}
    pairs = [
        (old, twins[old.definition])
        for old in removed
        if old.definition and old.definition in twins
    ]
    pairs = pairs or ([(removed[0], new[0])] if len(removed) == len(new) == 1 else [])
    pairs = [(old, now) for old, now in pairs if len(old.id + now.id) < LONGEST_ID][:MOST_COMMANDS]
    if pairs:
        commands = [_accept(suite.name, "--rename", ids=[old.id, now.id]) for old, now in pairs]
        yield Step(
            "If a case was renamed, say that instead, and its scores are compared as before:",
            commands,
        )


def _acceptances(suite: str, diffs: list[CaseDiff]) -> Iterator[str]:
    for kind in CASE_KINDS:
        changes = covering.open_changes(diffs, kind)
        if len(changes) > MOST_COMMANDS or any(len(diff.id) > LONGEST_ID for diff in changes):
            yield _accept(suite, "--all", kind, "--matching", covering.matching_digest(changes))
            continue
        for grant in map(covering.grant_for, changes):
            definition = ["--definition", grant.definition] if grant.definition else []
            values = [*_flag("--from", grant.base), *_flag("--to", grant.to), *definition]
            yield _accept(suite, "--as", kind, *values, ids=[grant.id or ""])


def _accept_whole(suite: str, block: Block) -> str:
    return _accept(
        suite, f"--{block.kind}", *_flag("--from", block.base), *_flag("--to", block.candidate)
    )


def _flag(name: str, value: float | None) -> list[str]:
    return [] if value is None else [name, f"{value:.6f}".rstrip("0").rstrip(".")]


def _accept(suite: str, *flags: str, ids: list[str] | None = None) -> str:
    ids = [redact(name, is_name=True) for name in ids or ()]
    if any(
        not name.isprintable() or name.startswith("-") or "##[" in name or "  " in name
        for name in ids
    ):
        from urllib.parse import quote

        ids, flags = (
            [quote(name, safe="").replace("-", "%2D") for name in ids],
            ("--encoded", *flags),
        )
    return _command("accept", *ids, "-p", suite, *flags, "--reason", "intended change")


def _command(*words: str) -> str:
    return shlex.join(["casegate", *words])
