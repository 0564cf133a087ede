"""Scores and usage, in the shapes that several runners share."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager, suppress
from typing import Any, NamedTuple, cast

from gate.model.case import Case, Score, Tokens, ToolCall, is_score, mark_incomplete
from gate.model.salvage import UNREADABLE
from gate.model.scoring import is_number
from gate.support.errors import Refusal
from gate.support.files import parse_json

# What reading a record raises when it is not laid out as expected.
MALFORMED = (LookupError, TypeError, ValueError, AttributeError, ArithmeticError)
USAGE_KEYS = ("input_tokens", "output_tokens", "cost_usd")  # as a case has them
_REASON_KEYS = ("rationale", "reason", "reasoning", "explanation")


class Judge(NamedTuple):
    """What one judge said of a case, as the runner recorded it."""

    name: str
    score: Any
    reasoning: Any = None
    passed: Any = None  # the runner's own verdict; only a boolean counts
    weight: Any = None
    given: Any = None  # its own value, where the reader made `score` of it


def numbered(names: Iterable[str]) -> list[str]:
    """Return the names with namesakes numbered: the second `contains` becomes `contains 2`."""
    seen: Counter[str] = Counter()
    distinct = []
    for name in names:
        seen[name] += 1
        distinct.append(name if seen[name] == 1 else f"{name} {seen[name]}")
    return distinct


def judges(found: Iterable[tuple[Any, ...]]) -> list[Score]:
    """Return a case's `scores`, from a `Judge` or a tuple of its fields for each judge."""
    given = [Judge(*fields) for fields in found]
    scores = []
    for name, judge in zip(numbered(judge.name for judge in given), given, strict=True):
        reasoning = None if judge.reasoning is None else str(judge.reasoning)
        score: Score = {"name": name, "score": judge.score, "reasoning": reasoning}
        if isinstance(judge.passed, bool):
            score["passed"] = judge.passed
        if is_amount(judge.weight) and judge.weight != 1:
            score["weight"] = judge.weight
        if judge.given not in (None, judge.score):
            score["given"] = judge.given
        scores.append(score)
    return scores


def reason_in(metadata: Mapping[str, Any]) -> Any:
    """Return a scorer's reasoning, under whichever usual key its metadata has it."""
    return next(filter(None, map(metadata.get, _REASON_KEYS)), None)


def has_other_scale(threshold: Any) -> bool:
    """Return True if a threshold shows that a judge's values do not run from 0 to 1.

    Its 0 and its 1 are then off the scale like the rest, so its verdict scores them too.
    """
    return is_number(threshold) and not is_score(threshold)


def number(text: str) -> Any:
    """Return the text as a number if it is one. Other text stays, so that a report can show it."""
    try:
        return float(text)
    except ValueError:
        return text


def is_amount(value: Any) -> bool:
    """Return True for a finite number that is not negative."""
    return type(value) in (int, float) and 0 <= value < math.inf


def milliseconds(seconds: Any) -> float | None:
    """Return a duration in milliseconds, or None if the value is not a duration."""
    return round(seconds * 1000.0, 3) if is_amount(seconds) else None


def tokens(
    parts: Iterable[Mapping[str, Any] | None], input_key: str, output_key: str, cost_key: str
) -> Tokens:
    """Add up the parts' usage. What no part states stays unknown; it does not become 0."""
    keys = {"input_tokens": input_key, "output_tokens": output_key, "cost_usd": cost_key}
    total: dict[str, Any] = {}
    for part in objects(list(parts)):
        for ours, theirs in keys.items():
            value: Any = part.get(theirs)
            if is_amount(value):
                total[ours] = total.get(ours, 0) + (value if ours == "cost_usd" else int(value))
    return cast(Tokens, total)


def set_usage(
    case: Case,
    agent: Tokens,
    verifier: Tokens | None = None,
    *,
    model: str | None = None,
    judge_model: str | None = None,
) -> None:
    """Record what the agent and the judges used. A model is kept even with no token counts."""
    if model:
        agent = {**agent, "model": model}
    if verifier is None or not any(verifier.values()):
        verifier = {}  # some runners write zeros for judges that call no model
    if judge_model:
        verifier = {**verifier, "model": judge_model}
    if verifier:
        case["usage"] = {"agent": agent or None, "verifier": verifier}
    elif agent:
        case["usage"] = {"agent": agent}


def joined(names: Iterable[str | None]) -> str | None:
    """Return several models or agents as one label."""
    return ", ".join(sorted(set(strings(list(names))) - {""})) or None


def strings(values: Any) -> list[str]:
    """Return the strings in a list, and nothing for any other value."""
    if not isinstance(values, list):
        return []
    return [value for value in values if isinstance(value, str)]


def objects(values: Any) -> list[dict[str, Any]]:
    """Return the JSON objects in a list, and nothing for any other value."""
    if not isinstance(values, list):
        return []
    return [value for value in values if isinstance(value, dict)]


def object_at(record: Any, *keys: str) -> dict[str, Any]:
    """Return the JSON object under these keys, or an empty one if there is none."""
    for key in keys:
        record = record.get(key) if isinstance(record, dict) else None
    return record if isinstance(record, dict) else {}


def only_detail() -> AbstractContextManager[None]:
    """Guard the reading of what plays no part in a score, so that a bad field costs only itself."""
    return suppress(*MALFORMED)


def tool_call(name: object, arguments: Any) -> ToolCall:
    """Return a tool call. Models give its arguments as JSON in a string, which is parsed."""
    if isinstance(arguments, str):
        with suppress(Refusal):
            arguments = parse_json(arguments, "The arguments")
    return {"name": str(name), "arguments": arguments}


def tool_calls(calls: Any, name_key: str, arguments_key: str) -> list[ToolCall] | None:
    """Return a runner's list of tool calls in our shape, or None if there is no list."""
    if not isinstance(calls, list):
        return None
    return [
        {"name": str(call.get(name_key)), "arguments": call.get(arguments_key)}
        for call in objects(calls)
    ]


def unreadable(case: Case, error: Exception) -> Case:
    """Mark a case whose record raised one of `MALFORMED`, so that it costs no other case."""
    message = f"Its record is not laid out as expected ({type(error).__name__}: {error})."
    return mark_incomplete(case, UNREADABLE, message)
