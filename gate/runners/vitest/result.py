"""Reads the result of one test, with the scores that vitest-evals leaves in its `meta`."""

import re
from typing import Any

from gate.model.case import Case, Score, is_score, mark_incomplete
from gate.runners.shared.failures import cached, failed, headline, kind_of
from gate.runners.shared.measures import judges, set_usage, tokens

BELOW_THRESHOLD = re.compile(
    r"(?:Assertion)?Error: Score: (\S+)(?: \(\w\))? below threshold: (\S+)"
)


def measure(case: Case, test: dict[str, Any]) -> str | None:
    """Fills in a case that started, and gives its model."""
    meta = test.get("meta") or {}
    evaluation = meta.get("eval") or {}
    run = (meta.get("harness") or {}).get("run") or {}
    case["scores"] = scores = judges(
        (
            judge.get("name") or "judge",
            judge.get("score"),
            (judge.get("metadata") or {}).get("rationale"),
        )
        for judge in evaluation.get("scores") or ()
    )
    case["output"] = evaluation.get("output", run.get("output"))
    usage = run.get("usage") or {}
    cost = (usage.get("metadata") or {}).get("costUsd", usage.get("estimatedCost"))
    set_usage(case, tokens([{**usage, "cost": cost}], "inputTokens", "outputTokens", "cost"))
    messages = test.get("failureMessages") or []
    thrown = [message for message in messages if not BELOW_THRESHOLD.match(message)]
    if test["status"] not in ("passed", "failed"):
        mark_incomplete(case, "Unfinished", "Vitest's worker ended before this case did.")
    elif test["status"] == "failed" and (thrown or not messages):
        _thrown(
            case,
            thrown[0] if thrown else "The test failed with no message.",
            len(thrown) < len(messages),
        )
    elif _replayed(run):
        cached(case, "Run vitest with VITEST_EVALS_REPLAY_MODE=off.")
    elif scores and all(is_score(judge["score"]) for judge in scores):
        _account_for_thresholds(case, test, bool(evaluation.get("thresholdFailed")))
    model: str | None = usage.get("model")
    return model


def _thrown(case: Case, message: str, after_low_score: bool) -> None:
    kind = kind_of(message)
    if headline(message) == "Error: STACK_TRACE_ERROR":
        mark_incomplete(
            case, "TestTimeoutError", "The test timed out. Raise `testTimeout` if it needs longer."
        )
    else:
        failed(
            case,
            message,
            "AssertionFailure" if kind == "AssertionError" else kind,
            after_low_score=after_low_score,
        )


def _replayed(run: dict[str, Any]) -> bool:
    session = run.get("session") or {}
    calls = [
        call for message in session.get("messages") or () for call in message.get("toolCalls") or ()
    ]
    notes = (entry.get("metadata") or {} for entry in (*(session.get("events") or ()), *calls))
    return any(
        isinstance(replay := note.get("replay"), dict) and replay.get("status") == "replayed"
        for note in notes
    )


def _account_for_thresholds(case: Case, test: dict[str, Any], threshold_failed: bool) -> None:
    """Corrects the cases whose recorded scores do not tell the story: negated judges, retries and repeats."""
    scores = case["scores"] or []
    misses = [
        match
        for message in test.get("failureMessages") or ()
        if (match := BELOW_THRESHOLD.match(message))
    ]
    if test["status"] == "failed":
        case["cut_short"] = True
    if threshold_failed and test["status"] == "passed":
        _invert(case, [judge for judge in scores if judge["score"] != 1])
    elif misses and not threshold_failed:
        score, threshold = map(float, misses[0].groups())
        if score >= threshold and test["status"] == "failed":
            _invert(case, [judge for judge in scores if f"\n{judge['name']} [" in misses[0].string])
        else:
            # Only the last attempt's judges are recorded, but a retry must not replace the attempt that failed.
            first = score if score < threshold else 1 - score
            case.update(
                {
                    "score": first,
                    "scores": [],
                    "cut_short": True,
                    "verifier_output": misses[0].string,
                }
            )


def _invert(case: Case, suspects: list[Score]) -> None:
    """Under `.not.toSatisfyJudge` lower is better, but the report does not say which judge that was."""
    if len(suspects) == 1:
        suspects[0]["score"] = 1 - (suspects[0]["score"] or 0)
    else:
        cure = "Write that judge so that 1 is good, and drop the `.not`."
        mark_incomplete(
            case,
            "NegatedJudge",
            f"Vitest does not say which judge `.not.toSatisfyJudge` was given. {cure}",
        )
