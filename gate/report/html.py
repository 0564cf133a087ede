"""One self-contained HTML page. The cases travel as JSON, and the script only sets text."""

from gate.model.case import total_cost
from gate.model.report import CaseDiff, Report
from gate.report import phrases
from gate.report.json import as_json
from gate.report.next_steps import next_steps
from gate.report.templating import fill
from gate.support.secrets import Redactor

LONGEST_TEXT = 20_000


def render(report: Report, redactor: Redactor) -> str:
    cases = []
    for index, suite in enumerate(report.suites):
        cases += [_case(index, diff, redactor) for diff in suite.cases]
        for edit in suite.baseline_edits:
            note = f"edited in the baseline; {phrases.note(edit)}".strip("; ")
            cases.append(_case(index, edit, redactor) | {"note": note})
    names = [suite.name for suite in report.suites]
    data = as_json({"suites": names, "cases": cases}, redactor, None).replace("<", "\\u003c")
    return fill("report.html.j2", redactor, report=report, steps=next_steps(report), data=data)


def _cut(text: str | None, redactor: Redactor) -> str | None:
    if text and len(text) > LONGEST_TEXT:
        return redactor.text(text)[:LONGEST_TEXT] + "…"
    return text or None


def _case(suite: int, diff: CaseDiff, redactor: Redactor) -> dict[str, object]:
    case = diff.detail or {"id": diff.id}
    cost = total_cost([case])
    facts = {
        "suite": suite,
        "id": diff.id,
        "change": diff.change,
        "blocking": diff.blocking or None,
        "base": diff.base,
        "candidate": diff.candidate,
        "before": phrases.before(diff),
        "after": phrases.after(diff),
        "note": phrases.note(diff) or None,
        "accepted": diff.accepted,
        "trials": diff.trials,
        "history": diff.history,
        "p": diff.p_value,
        "judges": case.get("scores"),
        "error": case.get("error_message"),
        "output": _cut(phrases.output(case), redactor),
        "verifier": _cut(case.get("verifier_output"), redactor),
        "cost": None if cost is None else phrases.money(cost),
        "usage": case.get("usage"),
    }
    return {key: value for key, value in facts.items() if value is not None}
