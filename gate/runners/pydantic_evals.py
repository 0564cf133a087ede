"""pydantic-evals, which has no command line: the suite's own script writes its report."""

import re
from typing import Any

from gate.model.case import Case, fingerprint
from gate.runners.protocol import Reading, Source
from gate.runners.shared.failures import failed, kind_of
from gate.runners.shared.measures import judges, set_usage, tokens

FORMAT = "a pydantic-evals report, as EvaluationReportAdapter dumps it"
EXPECTS = (
    "a script that writes EvaluationReportAdapter.dump_json(report) to the path in CASEGATE_OUTPUT"
)


def claims(source: Source) -> bool:
    report = source.document
    if "name" not in report or "id" in report or not isinstance(cases := report.get("cases"), list):
        return False
    return "failures" in report or any(
        isinstance(case, dict) and "assertions" in case for case in cases[:1]
    )


def read(source: Source) -> Reading:
    report = source.document
    # A case whose agent raised is not among `cases`.
    raised = [failed(_declared(row), row["error_message"]) for row in report.get("failures") or ()]
    return Reading([*map(_measured, report["cases"]), *raised])


def _declared(row: dict[str, Any]) -> Case:
    case: Case = {
        "id": row["name"],
        "fingerprint": fingerprint(row.get("inputs"), row.get("expected_output")),
    }
    if row.get("source_case_name") and (repeat := re.search(r" \[(\d+)/\d+\]$", row["name"])):
        case.update({"id": row["source_case_name"], "repeat": int(repeat[1]) - 1})
    return case


def _measured(row: dict[str, Any]) -> Case:
    case = _declared(row)
    results = (*row["scores"].items(), *row["assertions"].items())
    case["scores"] = judges(
        (name, _score(result["value"]), result.get("reason")) for name, result in results
    )
    case["output"] = row.get("output")
    set_usage(case, tokens([row.get("metrics")], "input_tokens", "output_tokens", "cost"))
    # The other evaluators' scores remain, and could make the case look like a pass.
    for failure in (row.get("evaluator_failures") or ())[:1]:
        failed(
            case,
            f"{failure['name']}: {failure['error_message']}",
            kind_of(failure["error_message"]),
        )
    return case


def _score(value: Any) -> Any:
    return float(value) if isinstance(value, bool) else value
