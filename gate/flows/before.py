"""Puts what the default branch said beside each case that has changed."""

from dataclasses import replace

from gate.model import samples
from gate.model.history import SuiteHistory
from gate.model.report import CaseDiff, SuiteReport
from gate.repo.history import History

_SHOWN = ("regressed", "redefined", "improved")


def with_before(report: SuiteReport, source: History, latest: SuiteHistory | None) -> SuiteReport:
    if latest is None or not any(diff.change in _SHOWN for diff in report.changed):
        return report
    stored = source.samples(latest)

    def explained(diff: CaseDiff) -> CaseDiff:
        passed = diff.change != "improved"
        return diff._replace(before=samples.before(stored, diff.was or diff.id, passed))

    cases = [explained(diff) if diff.change in _SHOWN else diff for diff in report.cases]
    return replace(report, cases=cases)
