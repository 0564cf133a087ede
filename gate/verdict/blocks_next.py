"""Finds what would block once all that blocks now had been accepted.

An accepted case leaves the statistics, which can tip the suite's mean or another case.
"""

from collections.abc import Callable
from dataclasses import replace

from gate.model.acceptance import Acceptance, CaseChange, RuleChange
from gate.model.report import SuiteReport
from gate.verdict.acceptances import open_changes


def with_blocks_next(
    report: SuiteReport, judged_with: Callable[[Acceptance], SuiteReport]
) -> SuiteReport:
    """Accept what blocks, on trial, until nothing new does. `judged_with` judges once more."""
    blocking_now = open_changes(report)
    found: list[CaseChange | RuleChange] = []
    while blocking_now:
        changes = [*blocking_now, *found]
        again = judged_with(Acceptance(report.name, "on trial", changes, "on-trial"))
        new = [change for change in open_changes(again) if change not in changes]
        if not new:
            break
        found += [change for change in new if isinstance(change, CaseChange | RuleChange)]
    return replace(report, blocks_next=found) if found else report
