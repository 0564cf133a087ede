"""Reads one row of promptfoo's results: a test under one prompt and one provider."""

import json
import math
import re
from typing import Any

from gate.model.case import Case, fingerprint, mark_incomplete
from gate.runners.promptfoo.checks import Check, broken_reason, comparisons, graders, read_checks
from gate.runners.promptfoo.ids import declared_vars, own_vars, without_folders
from gate.runners.promptfoo.output import Row
from gate.runners.promptfoo.tool_calls import tool_calls
from gate.runners.shared.failures import cached, failed, kind_of
from gate.runners.shared.measures import is_amount, joined, judges, object_at, set_usage, tokens
from gate.runners.shared.node import without_library_frames

_ERRORED = 2  # a `failureReason`
_SCORING_BROKE = re.compile(r"Scoring function error|Assertion aggregation error")
_ADDRESS = re.compile(r"(?:http|ws)s?://")
_DECLARED = ("type", "value", "threshold", "weight", "config", "transform", "rubricPrompt")


def measure(case: Case, row: Row, default_vars: Row, checkout: str) -> None:
    """Fill in the case of a row. `checkout` is the folder that `file://` paths may start with."""
    test = row["testCase"]
    declared = [declared_vars(test), _declared(test.get("assert"))]
    text = json.dumps(declared, sort_keys=True, ensure_ascii=False)
    case["fingerprint"] = fingerprint(text.replace(f"file://{checkout}/", "file://"))
    checks = list(read_checks(row.get("gradingResult") or {}))
    _describe(case, row, default_vars)
    _add_usage(case, row, checks)
    _score(case, row, checks)


def _declared(assertions: list[Row] | None) -> list[Any]:
    return [
        [*(each.get(key) for key in _DECLARED), _declared(each.get("assert"))]
        for each in assertions or ()
    ]


def _describe(case: Case, row: Row, default_vars: Row) -> None:
    """Record what the agent was asked, what it did and how long that took."""
    response = object_at(row, "response")
    variables = own_vars(row, default_vars)
    if len(variables) == 1:
        (case["input"],) = variables.values()
    else:
        case["input"] = variables or object_at(row, "prompt").get("raw")
    case["output"] = response.get("output")
    if calls := tool_calls(response):
        case["tool_calls"] = calls
    if tags := _tags(object_at(row, "testCase", "metadata")):
        case["tags"] = tags
    if is_amount(row.get("latencyMs")):
        case["duration_ms"] = row["latencyMs"]


def _tags(metadata: Row) -> list[str]:
    tags: list[Any] = []
    for value in (metadata.get("tags"), metadata.get("category")):
        tags += value if isinstance(value, list) else [value]
    return list(dict.fromkeys(tag for tag in tags if tag and isinstance(tag, str)))


def _add_usage(case: Case, row: Row, checks: list[Check]) -> None:
    response, grading = object_at(row, "response"), object_at(row, "gradingResult")
    usage = object_at(row, "tokenUsage") or object_at(response, "tokenUsage")
    keys = ("prompt", "completion", "cost")
    # promptfoo writes a cost of 0 for a model whose price it does not know.
    cost = row.get("cost") or response.get("cost") or None
    set_usage(
        case,
        tokens([{**usage, "cost": cost}], *keys),
        tokens([usage.get("assertions") or grading.get("tokensUsed")], *keys),
        model=_model(provider_id(row)),
        judge_model=joined(map(_model, graders(checks, row["testCase"]))),
    )


def provider_id(row: Row) -> str:
    return str(object_at(row, "provider").get("id") or "")


def _model(provider: str) -> str | None:
    """Return a provider's id as a model. An address is none, and may hold a key."""
    return None if _ADDRESS.search(provider) else without_folders(provider)


def _score(case: Case, row: Row, checks: list[Check]) -> None:
    grading = row.get("gradingResult") or {}
    case["scores"] = judges(check.as_judge() for check in checks)
    if row.get("failureReason") == _ERRORED or (row.get("error") and not grading):
        message = without_library_frames(str(row.get("error") or ""))
        failed(case, message, kind_of(message, "ProviderError"))
    elif reason := broken_reason(checks, row["success"]):
        failed(case, reason, "JudgeError")
    elif _SCORING_BROKE.match(str(grading.get("reason"))):
        failed(case, grading["reason"], "JudgeError")
    elif (row.get("response") or {}).get("cached"):
        cached(case, "Run promptfoo with --no-cache.")
    elif comparisons(row["testCase"]) - {check.assertion.get("type") for check in checks}:
        mark_incomplete(case, "Unfinished", "promptfoo ended before it compared the answers.")
    elif not checks:
        mark_incomplete(case, "NoScores", "The test has no assertions.")
    else:
        case["passed"] = bool(row["success"])
        # A check may fail a test and still give it full marks.
        case["score"] = 0.0 if row["score"] == 1 and not row["success"] else row["score"]
        if _is_mean(case["score"], checks):
            case["score_derived"] = True


def _is_mean(score: Any, checks: list[Check]) -> bool:
    """Return True if the score is the checks' weighted mean, and not a scoring function's."""
    counted = [(check.as_judge().score, check.weight) for check in checks if check.weight]
    values = [score, *(value for value, _ in counted)]
    if not counted or not all(type(value) in (int, float) for value in values):
        return False
    total = sum(weight for _, weight in counted)
    return math.isclose(score * total, sum(value * weight for value, weight in counted))
