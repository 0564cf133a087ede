"""Turning the rows of a pydantic-evals report into cases."""

import re
from typing import Any

from gate.model.case import Case, Score, fingerprint
from gate.runners.protocol import Reading
from gate.runners.shared.failures import failed, nameless, note_damage
from gate.runners.shared.journal import exception_name
from gate.runners.shared.measures import (
    MALFORMED,
    Judge,
    joined,
    judges,
    milliseconds,
    object_at,
    objects,
    set_usage,
    strings,
    tokens,
    tool_call,
    unreadable,
)

Row = dict[str, Any]


def read_report(report: Row) -> Reading:
    reading = Reading([])
    model = _text_at(report.get("experiment_metadata"), "model")
    # A case whose task raised is not among `cases`.
    for number, row in enumerate([*report["cases"], *(report.get("failures") or ())], 1):
        if _text_at(row, "name") is None:
            note_damage(reading, nameless(f"Case {number} of the report"))
            continue
        try:
            reading.cases.append(as_case({**row, "model": model}))
        except MALFORMED as error:
            reading.cases.append(unreadable(_declared(row), error))
    return reading


def _text_at(mapping: Any, key: str) -> str | None:
    value = mapping.get(key) if isinstance(mapping, dict) else None
    return value if isinstance(value, str) else None


def as_case(row: Row) -> Case:
    """Return the case of a ReportCase or a ReportCaseFailure."""
    case = _declared(row)
    if "error_message" in row:
        return failed(case, row["error_message"], exception_name(row["error_message"]))
    case["output"] = row.get("output")
    case["scores"] = _judges(row)
    if row["assertions"]:
        case["passed"] = all(result["value"] for result in row["assertions"].values())
    if calls := objects(row.get("tool_calls")):  # the driver adds them
        case["tool_calls"] = [tool_call(call["name"], call["arguments"]) for call in calls]
    case["duration_ms"] = milliseconds(row.get("task_duration"))
    set_usage(
        case,
        tokens([row.get("metrics")], "input_tokens", "output_tokens", "cost"),
        model=_text_at(row.get("attributes"), "model") or row.get("model"),
        judge_model=_judge_model(row),
    )
    # The other evaluators' scores remain, and could make the case look like a pass.
    if row.get("evaluator_failures"):
        name, message = (row["evaluator_failures"][0][key] for key in ("name", "error_message"))
        already_failed = case.get("passed") is False
        failed(case, f"{name}: {message}", exception_name(message), after_low_score=already_failed)
    return case


def _declared(row: Row) -> Case:
    case: Case = {
        "id": row["name"],
        "fingerprint": fingerprint(row.get("inputs"), row.get("expected_output")),
        "input": row.get("inputs"),
    }
    repeat = re.search(r" \[(\d+)/(\d+)\]$", row["name"])
    if repeat and row.get("source_case_name"):
        case["id"] = row["source_case_name"]
        case["repeat"], case["repeats"] = int(repeat[1]) - 1, int(repeat[2])
    if tags := strings(object_at(row, "metadata").get("tags")):
        case["tags"] = tags
    return case


def _judges(row: Row) -> list[Score]:
    found = [
        Judge(name, result["value"], result.get("reason")) for name, result in row["scores"].items()
    ]
    for name, result in row["assertions"].items():
        found.append(Judge(name, float(result["value"]), result.get("reason"), result["value"]))
    only_labels = not found
    for name, result in object_at(row, "labels").items():
        label, reason = result["value"], result.get("reason")
        if only_labels:
            found.append(Judge(name, label, reason))
        else:  # most labels only describe the answer, so one counts once it has a scale
            found.append(Judge(name, None, reason, weight=0, given=label))
    return judges(found)


def _judge_model(row: Row) -> str | None:
    results = [*row["scores"].values(), *row["assertions"].values()]
    settings = [object_at(result, "source").get("arguments") for result in results]
    return joined(_text_at(arguments, "model") for arguments in settings)
