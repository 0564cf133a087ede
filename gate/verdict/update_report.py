"""Says what an update found: fresh trials have the last word on what had seemed to fall."""

from dataclasses import replace

from gate.model.case import measured_scores
from gate.model.entry import baseline_score
from gate.model.history import SuiteHistory
from gate.model.history_log import THE_SUITE
from gate.model.report import CaseDiff, SuiteReport
from gate.model.verdicts import has_passed
from gate.support.numbers import EPSILON, mean
from gate.verdict import known
from gate.verdict.next_level import fallen_in
from gate.verdict.rechecking import Answer
from gate.verdict.update import Outcome


def report_of(report: SuiteReport, outcome: Outcome) -> SuiteReport:
    history, answer = outcome.history, outcome.answer
    if history is None:
        return report
    cases = {diff.id: diff for diff in report.cases}
    for name in fallen_in(report) - history.known.keys() - {THE_SUITE}:
        cases[name] = cases[name]._replace(change="flaky", why=None)
    for name in {*answer.fallen, *answer.held} - {THE_SUITE}:
        is_old = name in history.known and outcome.entry.events.get(name) != "regressed"
        if name not in cases or (name in answer.fallen and not is_old):
            cases[name] = _rechecked(cases.get(name), name, history, answer)
    findings = [finding for finding in report.findings if finding.kind != "suite-drop"]
    listed = known.listed(history, [name for name in answer.fallen if not answer.outage])
    recovered = [name for name, event in outcome.entry.events.items() if event == "recovered"]
    notes = [f"{name or 'The suite'} is back at its level." for name in sorted(recovered)]
    return replace(
        report,
        cases=list(cases.values()),
        findings=findings + known.blocking(listed),
        known=listed,
        error=known.OUTAGE if history.in_outage else report.error,
    ).with_notes(*outcome.notes, *notes)


def _rechecked(diff: CaseDiff | None, name: str, history: SuiteHistory, answer: Answer) -> CaseDiff:
    entry, trials = history.baseline.by_id()[name], answer.trials[name]
    level, scores = baseline_score(entry) or 0.0, measured_scores(trials)
    diff = diff or CaseDiff(name, "unchanged", None, None)
    if name in answer.fallen:
        diff = diff._replace(change="regressed", why=None)
    elif mean(scores) < level - EPSILON:
        diff = diff._replace(change="flaky")
    return diff._replace(
        base=level,
        candidate=mean(scores),
        detail=min(trials, key=lambda one: (has_passed(one), one["score"])),
        trials=scores,
        history=entry.get("history"),
    )
