"""Reads the file that `evalite --outputPath` writes."""

from pathlib import Path
from typing import Any

from gate.runners.evalite.rows import Json, Row, as_cases
from gate.runners.protocol import Reading
from gate.runners.shared.failures import nameless, note_damage
from gate.runners.shared.measures import objects
from gate.runners.shared.node import digest
from gate.runners.shared.paths import base_name


def is_export(document: Json) -> bool:
    run = document.get("run")
    has_evals = "evals" in document or "suites" in document
    return isinstance(run, dict) and "runType" in run and has_evals


def read_export(document: Json, root: Path) -> Reading:
    # evalite 1.0 calls an eval a suite, and a result an eval.
    is_version_1 = "suites" in document
    evals, results = ("suites", "evals") if is_version_1 else ("evals", "results")
    reading, rows = Reading([], hides_load_errors=True), []
    for each in sorted(document[evals], key=lambda each: each["filepath"]):
        placed = [row for row in objects(each[results]) if type(row.get("colOrder")) is int]
        if len(placed) < len(each[results]):
            note_damage(reading, nameless(f"A result of the eval {each['name']}"))
        for result in sorted(placed, key=lambda result: result["colOrder"]):
            rows.append(_row(each, result, has_cache=is_version_1))
    # A row that timed out, or an eval whose data failed, is exported without its input.
    lost = any(not row.input and (row.result or {}).get("status") != "success" for row in rows)
    reading.crashed |= lost
    reading.cases = as_cases(rows, root)
    return reading


def _row(evaluation: Json, result: Json, has_cache: bool) -> Row:
    # The only sign of a cached answer is that it used no tokens.
    used = [trace.get("totalTokens") for trace in objects(result.get("traces"))]
    input = _portable(result.get("input"))
    return Row(
        file=evaluation["filepath"],
        eval_name=evaluation["name"],
        input=input,
        digest=digest(input),
        expected=_portable(result.get("expected")),
        result=result,
        thrown=result.get("output"),
        from_cache=has_cache and bool(used) and all(count == 0 for count in used),
    )


def _portable(value: Any) -> Any:
    """Return the value, or for a file the hash of its bytes, which evalite names it by."""
    if isinstance(value, dict) and value.get("__EvaliteFile"):
        return base_name(str(value.get("path"))).partition(".")[0]
    return value
