"""One self-contained HTML page. The cases travel as JSON, and the script only ever sets text."""

from gate.model.case import total_cost
from gate.model.report import CaseDiff, Report
from gate.report import phrases
from gate.report.formats import as_json
from gate.report.next_steps import next_steps
from gate.report.templating import fill
from gate.support.secrets import redact

LONGEST_TEXT = 20_000


def render(report: Report) -> str:
    cases = [
        _case(index, diff) for index, suite in enumerate(report.suites) for diff in suite.cases
    ]
    cases += [
        _case(index, edit) | {"note": f"edited in the baseline; {phrases.note(edit)}".strip("; ")}
        for index, suite in enumerate(report.suites)
        for edit in suite.baseline_edits
    ]
    data = as_json(
        {"suites": [suite.name for suite in report.suites], "cases": cases}, None
    ).replace("<", "\\u003c")
    return fill("report.html.j2", report=report, steps=next_steps(report), data=data)


def _cut(text: str | None) -> str | None:
    return redact(text)[:LONGEST_TEXT] + "…" if text and len(text) > LONGEST_TEXT else text or None


def _case(suite: int, diff: CaseDiff) -> dict[str, object]:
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
        "output": _cut(phrases.output(case)),
        "verifier": _cut(case.get("verifier_output")),
        "cost": None if cost is None else phrases.money(cost),
        "usage": case.get("usage"),
    }
    return {key: value for key, value in facts.items() if value is not None}
