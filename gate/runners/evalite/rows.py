"""Turns the rows of evalite's evals into cases."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gate.model.case import Case, fingerprint, mark_incomplete
from gate.runners.shared.failures import cached, failed
from gate.runners.shared.measures import (
    MALFORMED,
    Judge,
    is_amount,
    judges,
    object_at,
    objects,
    reason_in,
    set_usage,
    tokens,
    tool_call,
    unreadable,
)
from gate.runners.shared.node import preview
from gate.runners.shared.paths import in_repository

Json = dict[str, Any]


@dataclass(kw_only=True)
class Row:
    """One trial of one entry of an eval's data."""

    file: str
    eval_name: str
    input: Any
    digest: str  # of the input
    expected: Any
    result: Json | None = None  # None until it has finished
    thrown: Any = None
    from_cache: bool = False


def as_cases(rows: list[Row], root: Path) -> list[Case]:
    """Return a case for each row.

    evalite's rows have no names, so they are known by their input. Rows with one input and one
    expectation are trials of a case. Those that expect something else are numbered, and form a
    group, since one that ran alone would take the first one's id.
    """
    files = {file: in_repository(file, root) for file in {row.file for row in rows}}
    names = [f"{row.eval_name} > {_words(row.input)} #{row.digest}" for row in rows]
    fingerprints = [fingerprint(row.expected) for row in rows]
    twins: dict[str, dict[tuple[str, str], int]] = defaultdict(dict)
    for row, name, expects in zip(rows, names, fingerprints, strict=True):
        twins[name].setdefault((row.file, expects), len(twins[name]) + 1)
    cases = []
    trials: Counter[str] = Counter()
    for row, name, expects in zip(rows, names, fingerprints, strict=True):
        number = twins[name][row.file, expects]
        id = name if number == 1 else f"{name} ({number})"
        case: Case = {"id": id, "repeat": trials[id], "fingerprint": expects, "input": row.input}
        case["file"] = files[row.file]
        if len(twins[name]) > 1:
            case["group"] = name
        try:
            _measure(case, row)
        except MALFORMED as error:
            unreadable(case, error)
        trials[id] += 1
        cases.append(case)
    for case in cases:
        case["repeats"] = trials[case["id"]]
    return cases


def _words(input: Any) -> str:
    """Return the first words of the text in an input, which may be a list of messages."""
    texts: list[Any] = []
    pending = [input]
    while pending and len(texts) < 5:
        value = pending.pop()
        if isinstance(value, dict):
            pending += reversed([part for key, part in value.items() if key != "role"])
        elif isinstance(value, list):
            pending += reversed(value)
        elif value is not None:
            texts.append(value)
    return preview(texts)


def _measure(case: Case, row: Row) -> None:
    result = row.result
    if result is None:
        mark_incomplete(case, "Unfinished", "evalite ended before this case did.")
        return
    traces = objects(result.get("traces"))
    usage = (trace.get("usage") or trace for trace in traces)
    set_usage(case, tokens(usage, "inputTokens", "outputTokens", "cost"))
    outputs = (object_at(trace, "output") for trace in traces)
    if calls := [call for output in outputs for call in objects(output.get("toolCalls"))]:
        case["tool_calls"] = [tool_call(call.get("toolName"), call.get("input")) for call in calls]
    if is_amount(result.get("duration")):
        case["duration_ms"] = result["duration"]
    if row.from_cache:
        cached(case, "Let casegate start evalite, which turns the cache off.")
    elif result["status"] == "success":
        case["output"] = result.get("output")
        case["scores"] = judges(map(_judge, result["scores"]))
    else:
        _mark_thrown(case, row.thrown)


def _judge(score: Json) -> Judge:
    reason = score.get("metadata")
    if isinstance(reason, dict):
        reason = reason_in(reason)
    return Judge(score.get("name") or "scorer", score.get("score"), reason)


def _mark_thrown(case: Case, thrown: Any) -> None:
    if isinstance(thrown, dict):
        failed(case, str(thrown.get("message")), thrown.get("name") or "Error")
    else:
        failed(case, str(thrown or "The case timed out. Raise `testTimeout` if it needs longer."))
