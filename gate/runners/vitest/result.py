"""Reads the result of one test, with the scores that vitest-evals leaves in its `meta`."""

import re
from typing import Any

from gate.model.case import Case, Score, is_score, mark_incomplete
from gate.model.failures import headline
from gate.runners.shared.failures import cached, failed
from gate.runners.shared.measures import (
    MALFORMED,
    Judge,
    is_amount,
    joined,
    judges,
    object_at,
    objects,
    reason_in,
    set_usage,
    strings,
    tokens,
    tool_call,
    unreadable,
)
from gate.runners.shared.node import without_library_frames

_BELOW_THRESHOLD = re.compile(
    r"(?:Assertion)?Error(?: \[\w+\])?: Score: (\S+)(?: \(\w\))? below threshold: (\S+)"
)
# A built-in matcher, a snapshot, or a matcher from `expect.extend` as the stack's first frame.
# Vitest 1 leaves out the error's name.
_FAILED_EXPECT = re.compile(
    r"AssertionError\b|expected .* to |Error: Snapshot "
    r"|Error: (?:.|\n(?! +at ))*\n +at \S*__VITEST_EXTEND_"
)

Json = dict[str, Any]


def measure(case: Case, result: Json) -> str | None:
    """Fill in the case of a test that started, and return its model."""
    try:
        meta = result.get("meta") or {}
        evaluation = meta.get("eval") or {}
        run = object_at(meta, "harness", "run")
        _describe(case, result, evaluation, run)
        if result.get("fails"):
            result = result | _without_flip(result["status"], evaluation, run)
        _score(case, result, evaluation, run)
    except MALFORMED as error:
        unreadable(case, error)
        return None
    return joined([object_at(run, "usage").get("model")])


def _describe(case: Case, result: Json, evaluation: Json, run: Json) -> None:
    """Record what the agent was asked, what it did and what that took."""
    events = _events(run)
    asked = [event.get("content") for event in events if event.get("role") == "user"]
    if asked:
        case["input"] = asked[0] if len(asked) == 1 else asked
    case["output"] = evaluation.get("output", run.get("output"))
    calls = [event for event in events if event.get("type") == "tool_call"]
    calls = calls or objects(evaluation.get("toolCalls"))
    if calls:
        case["tool_calls"] = [tool_call(call.get("name"), call.get("arguments")) for call in calls]
    if tags := strings(result.get("tags")):
        case["tags"] = tags
    if is_amount(result.get("duration")):
        case["duration_ms"] = round(result["duration"], 3)
    usage = object_at(run, "usage")
    cost = object_at(usage, "metadata").get("costUsd", usage.get("estimatedCost"))
    used = tokens([{**usage, "cost": cost}], "inputTokens", "outputTokens", "cost")
    set_usage(case, used, model=usage.get("model"))


def _events(run: Json) -> list[Json]:
    """Return a session's messages and tool calls. Older versions put the calls in the messages."""
    session = object_at(run, "session")
    events = objects(session.get("events"))
    for message in objects(session.get("messages")):
        events.append(message)
        events += [{**call, "type": "tool_call"} for call in objects(message.get("toolCalls"))]
    return events


def _without_flip(status: str, evaluation: Json, run: Json) -> Json:
    """Return how a test under `it.fails` really ended. Vitest turns that round, and drops why."""
    if status == "failed":
        return {"status": "passed", "failureMessages": []}
    if status != "passed":
        return {}
    if run.get("errors"):
        message = "Error: The agent threw, which `it.fails` hides."
    elif evaluation.get("thresholdFailed"):
        message = f"Error: Score: {evaluation['avgScore']} below threshold: 1"
    else:
        message = "AssertionError: The test fails, as `it.fails` expects."
    return {"status": "failed", "failureMessages": [message]}


def _score(case: Case, result: Json, evaluation: Json, run: Json) -> None:
    case["scores"] = judges(map(_judge, evaluation.get("scores") or ()))
    if result["status"] not in ("passed", "failed"):
        mark_incomplete(case, "Unfinished", "Vitest ended before this case did.")
        return
    misses, expects, errors = _sort_failures(result, agent_threw=bool(run.get("errors")))
    # A test that passed has failures too, if it was retried.
    passed = result["status"] == "passed"
    case["passed"] = passed and not misses and not expects
    if not passed and (errors or not (misses or expects)):
        message = errors[0] if errors else "The test failed with no message."
        _mark_thrown(case, message, after_low_score=bool(misses or expects))
        return
    if any(map(_is_replayed, _events(run))):
        cached(case, "Run vitest with VITEST_EVALS_REPLAY_MODE=off.")
        return
    if not passed:
        case["cut_short"] = True
    _correct_scores(case, passed, misses, evaluation)
    if expects and not case.get("error"):
        reason = without_library_frames(expects[0])
        case["assertion"] = {"name": "expect", "score": 0, "passed": False, "reasoning": reason}
        if not passed:
            mark_incomplete(case, "AssertionError", reason)
    elif passed and not misses and not case["scores"]:
        case["assertion"] = {"name": "expect", "score": 1, "passed": True}


def _judge(recorded: Json) -> Judge:
    reasoning = reason_in(object_at(recorded, "metadata"))
    return Judge(recorded.get("name") or "judge", recorded.get("score"), reasoning)


def _sort_failures(
    result: Json, agent_threw: bool
) -> tuple[list[re.Match[str]], list[str], list[str]]:
    """Return a test's missed thresholds, its failed `expect()` calls and its other errors."""
    misses, expects, errors = [], [], []
    for message in result.get("failureMessages") or ():
        if miss := _BELOW_THRESHOLD.match(message):
            misses.append(miss)
        elif _FAILED_EXPECT.match(message) and not agent_threw:
            expects.append(message)
        else:
            errors.append(message)
    return misses, expects, errors


def _mark_thrown(case: Case, message: str, after_low_score: bool) -> None:
    if headline(message) == "Error: STACK_TRACE_ERROR":
        cure = "Raise `testTimeout` if it needs longer."
        mark_incomplete(case, "TestTimeoutError", f"The test timed out. {cure}")
    else:
        failed(case, without_library_frames(message), after_low_score=after_low_score)


def _is_replayed(event: Json) -> bool:
    return object_at(event, "metadata", "replay").get("status") == "replayed"


def _correct_scores(
    case: Case, passed: bool, misses: list[re.Match[str]], evaluation: Json
) -> None:
    """Correct the recorded scores after a negated judge, a retry or a repeat."""
    scores = case["scores"] or []
    if "thresholdFailed" in evaluation:
        last_attempt_missed = evaluation["thresholdFailed"]
    else:  # vitest-evals 0.5 does not say, but its message holds the exact mean
        last_attempt_missed = bool(misses) and float(misses[-1][1]) == evaluation.get("avgScore")
    if last_attempt_missed and passed:
        _invert(case, [judge for judge in scores if judge["score"] not in (1, None)])
    elif misses and not last_attempt_missed:
        message = misses[0].string
        score, threshold = map(float, misses[0].groups())
        if score >= threshold and not passed:
            _invert(case, [judge for judge in scores if f"\n{judge['name']} [" in message])
        else:
            # Only the last attempt's judges are recorded. It must not replace the one that failed.
            case["score"] = score if score < threshold else 1 - score
            case["scores"] = []
            case["cut_short"] = True
            case["verifier_output"] = without_library_frames(message)


def _invert(case: Case, suspects: list[Score]) -> None:
    """Turn round the score of the judge under `.not.toSatisfyJudge`, if only one can be that."""
    if len(suspects) == 1 and is_score(suspects[0]["score"]):
        given = suspects[0]["score"]
        suspects[0].update({"score": 1 - given, "given": given})
    else:
        message = (
            "Vitest does not say which judge `.not.toSatisfyJudge` was given. "
            "Write that judge so that 1 is good, and drop the `.not`."
        )
        mark_incomplete(case, "NegatedJudge", message)
