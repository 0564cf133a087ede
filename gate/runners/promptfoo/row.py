"""Reads one row of promptfoo's results: a test under one prompt and one provider."""

import json
import re
from typing import Any

from gate.model.case import Case, fingerprint, is_score, mark_incomplete
from gate.runners.promptfoo.ids import Row
from gate.runners.shared.failures import cached, failed, kind_of
from gate.runners.shared.measures import judges, set_usage, tokens

_ERRORED = 2  # a `failureReason`
# promptfoo scores a judge that broke as 0, and says so only in these words.
_JUDGE_BROKE = re.compile(
    r"Custom function threw error|(?:Python|Ruby) code execution failed"
    r"|(?:Webhook|Moderation API) error"
)
_DECLARED = ("type", "value", "threshold", "weight", "config", "transform", "rubricPrompt")


def measure(case: Case, row: Row, checkout: str) -> None:
    test, response = row["testCase"], row.get("response") or {}
    declared = json.dumps(
        [test.get("vars"), _declared(test.get("assert"))], sort_keys=True, ensure_ascii=False
    )
    case["fingerprint"] = fingerprint(declared.replace(f"file://{checkout}/", "file://"))
    case["output"] = response.get("output")
    usage = row.get("tokenUsage") or response.get("tokenUsage") or {}
    grading = row.get("gradingResult") or {}
    keys = ("prompt", "completion", "cost")
    # promptfoo writes a cost of 0 for a model whose price it does not know.
    agent = tokens([{**usage, "cost": row.get("cost") or response.get("cost")}], *keys)
    set_usage(case, agent, tokens([usage.get("assertions") or grading.get("tokensUsed")], *keys))
    checks = [(part.get("assertion") or {}, part) for part in grading.get("componentResults") or ()]
    case["scores"] = judges(
        (
            assertion.get("metric") or assertion.get("type") or "assert-set",
            part.get("score"),
            part.get("reason"),
        )
        for assertion, part in checks
        if assertion.get("weight") != 0
        or is_score(part.get("score"))  # a count that is only reported
    )
    if row.get("failureReason") == _ERRORED or (row.get("error") and not grading):
        message = str(row.get("error") or "")
        failed(case, message, kind_of(message, "ProviderError"))
    elif reasons := [str(part.get("reason")) for _, part in checks if _judge_broke(part)]:
        failed(case, reasons[0], "JudgeError")
    elif response.get("cached"):
        cached(case, "Run promptfoo with --no-cache.")
    elif not checks:
        mark_incomplete(case, "NoScores", "The test has no assertions.")
    else:
        # A check may fail a test and still give it full marks.
        case["score"] = 0.0 if row["score"] == 1 and not row["success"] else row["score"]


def _declared(assertions: list[Row] | None) -> list[Any]:
    return [
        [*(each.get(key) for key in _DECLARED), _declared(each.get("assert"))]
        for each in assertions or ()
    ]


def _judge_broke(part: Row) -> bool:
    return bool(
        (part.get("metadata") or {}).get("graderError")
        or _JUDGE_BROKE.match(str(part.get("reason")))
    )
