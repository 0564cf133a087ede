"""The one acceptance that a report offers, of all that blocks and can be accepted."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from gate.model.acceptance import (
    CASE_KINDS,
    Accept,
    AcceptedChange,
    CaseChange,
    Drift,
    RuleChange,
)
from gate.model.report import CaseDiff, Report, SuiteReport
from gate.verdict.acceptances import (
    bulk_change,
    change_for,
    change_for_finding,
    change_for_known,
    rounded_down,
    set_change,
    unaccepted,
)

LONGEST_ID = 300
_MOST_DIGESTS = 1500  # they take up to 18 bytes each of a comment


class Brevity(NamedTuple):
    """How many cases of a kind go by their ids, and how many by a digest each.

    Beyond that, one digest stands for just that set of cases.
    """

    by_id: int
    by_digest: int


def offer(report: Report, brevity: Brevity) -> tuple[Accept, ...]:
    """Return the changes whose acceptance ends every block that an acceptance can end."""
    wanted = (
        Accept(suite.name, _rounded(change))
        for suite in report.suites
        for change in _changes(report, suite, brevity)
    )
    return tuple(dict.fromkeys(wanted))


def known_changes(report: Report) -> tuple[Accept, ...]:
    """Return the changes whose acceptance ends the known regressions."""
    return tuple(
        Accept(suite.name, _rounded(change_for_known(known)))
        for suite in report.suites
        for known in suite.known
    )


def _changes(report: Report, suite: SuiteReport, brevity: Brevity) -> Iterator[AcceptedChange]:
    # A pull request is not to blame for main's known regressions, so it is not offered them.
    known = suite.known if report.kind in ("promotion", "release") else []
    yield from map(change_for_known, known)
    named = {one.id for one in known}
    findings = [one for one in suite.findings if one.acceptable]
    if None in named:
        findings = [one for one in findings if one.kind != "suite-drop"]
    if report.kind == "release" and suite.since:
        diffs = [diff for diff in suite.changed if diff.id not in named]
        fell = any(one.kind == "suite-drop" for one in findings)
        if fell or any(unaccepted(diffs, kind) for kind in CASE_KINDS):
            yield Drift("", suite.since)  # `accept` finds the cases
        findings = [one for one in findings if one.kind != "suite-drop"]
    else:
        if suite.calibrated and unaccepted(suite.changed, "redefined"):
            # Accepting those moves the thresholds, and with them the set of regressed cases.
            brevity = brevity._replace(by_digest=_MOST_DIGESTS)
        # Only its id takes a known regression back to its own level, which the report shows.
        on_main = {one.id for one in suite.known} - named
        regressed = unaccepted(suite.changed, "regressed") if on_main else []
        yield from (change_for(diff) for diff in regressed if diff.id in on_main)
        yield from _case_changes(suite.changed, named | on_main, brevity)
        yield from _case_changes(suite.baseline_edits, named, brevity)
    yield from map(change_for_finding, findings)
    yield from suite.blocks_next


def _case_changes(
    diffs: list[CaseDiff], named: set[str | None], brevity: Brevity
) -> Iterator[AcceptedChange]:
    done = {("regressed", name) for name in named}
    for kind in CASE_KINDS:
        waiting = [diff for diff in unaccepted(diffs, kind) if (kind, diff.id) not in done]
        if len(waiting) > brevity.by_digest:
            yield set_change(kind, diffs)
        elif len(waiting) > brevity.by_id or any(len(diff.id) > LONGEST_ID for diff in waiting):
            yield bulk_change(kind, waiting)
        else:
            yield from map(change_for, waiting)


def _rounded(change: AcceptedChange) -> AcceptedChange:
    if not isinstance(change, CaseChange | RuleChange):
        return change
    base, to = (figure and rounded_down(figure) for figure in (change.base, change.to))
    if isinstance(change, CaseChange) and change.failing:
        failing = {name: rounded_down(share) for name, share in change.failing.items()}
        change = replace(change, failing=failing)
    return replace(change, base=base, to=to)
