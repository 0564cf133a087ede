"""Reads the file that `evalite --outputPath` writes."""

from pathlib import Path
from typing import Any

from gate.runners.evalite.rows import Json, Row, as_cases
from gate.runners.protocol import Reading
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
    rows = [
        _row(each, result, has_cache=is_version_1)
        for each in sorted(document[evals], key=lambda each: each["filepath"])
        for result in sorted(each[results], key=lambda result: result["colOrder"])
    ]
    # A row that timed out, or an eval whose data failed, is exported without its input.
    lost = any(not row.input and (row.result or {}).get("status") != "success" for row in rows)
    return Reading(as_cases(rows, root), crashed=lost)


def _row(evaluation: Json, result: Json, has_cache: bool) -> Row:
    # The only sign of a cached answer is that it used no tokens.
    used = {trace.get("totalTokens") for trace in result.get("traces") or ()}
    input = _portable(result.get("input"))
    return Row(
        file=evaluation["filepath"],
        eval_name=evaluation["name"],
        input=input,
        digest=digest(input),
        expected=_portable(result.get("expected")),
        result=result,
        thrown=result.get("output"),
        from_cache=has_cache and used == {0},
    )


def _portable(value: Any) -> Any:
    """Return the value, or for a file the hash of its bytes, which evalite names it by."""
    if isinstance(value, dict) and value.get("__EvaliteFile"):
        return base_name(value["path"]).partition(".")[0]
    return value
