"""Turns one sample of an Inspect log into a case."""

import re
from collections import Counter
from typing import Any

from gate.model.case import Case, Score, fingerprint, is_score, mark_incomplete
from gate.runners.inspect.usage import record_usage
from gate.runners.shared.failures import cached, failed
from gate.runners.shared.measures import (
    Judge,
    judges,
    milliseconds,
    number,
    object_at,
    objects,
    only_detail,
    strings,
    tool_calls,
)

Sample = dict[str, Any]
Spec = dict[str, Any]  # a log's `eval`: the task, and how it was run

_GRADES = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0}
_WORDS = {"yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}
_SCORER_FAULTS = ("grader_failed", "scoring_failed")
# Message, token and cost limits are part of the task. These depend on the machine or a person.
_OUTSIDE_LIMITS = {"time": "TimeLimit", "working": "TimeLimit", "operator": "OperatorLimit"}
_EXCEPTION = re.compile(r"([A-Z]\w*)\(")  # an error's message is the exception's repr


def read_sample(id: str, sample: Sample, spec: Spec, *, fresh_cache: bool) -> Case:
    messages = objects(sample.get("messages"))
    calls = [call for message in messages for call in objects(message.get("tool_calls"))]
    tags = strings(spec.get("tags")) + strings(object_at(sample, "metadata").get("tags"))
    case: Case = {
        "id": id,
        "fingerprint": _fingerprint(sample),
        "tool_calls": tool_calls(calls, "function", "arguments") if messages else None,
        "tags": sorted(set(tags)) or None,
        "duration_ms": milliseconds(sample.get("total_time")),
        "scores": read_scores(_scores(sample, spec)),
    }
    with only_detail():
        case["input"] = _shown_input(sample["input"])
        case["output"] = _completion(sample.get("output") or {})
    with only_detail():
        record_usage(case, sample, spec.get("model"))
    _mark_faults(case, sample, fresh_cache)
    return case


def read_scores(by_scorer: dict[str, dict[str, Any]]) -> list[Score]:
    """Return a judge for each scorer, or for each part of a score that is a dict or a list."""
    found = []
    for scorer, score in by_scorer.items():
        for name, value in _parts(scorer, score.get("value")):
            is_grade = isinstance(value, str) and value in _GRADES
            passed = value == "C" if is_grade else None
            word = value if isinstance(value, str) and number(value) == value else None
            reasoning = score.get("explanation")
            found.append(Judge(name, _converted(value), reasoning, passed, given=word))
    return judges(found)


def _scores(sample: Sample, spec: Spec) -> dict[str, dict[str, Any]]:
    """Return the sample's scores by scorer, with an empty one for each that returned None."""
    given = dict(sample.get("scores") or {})
    scorers = spec.get("scorers") or []
    if len(given) < len(scorers) and (given or not sample.get("error")):
        for name in _scorer_names(scorers):
            given.setdefault(name, {})
    return given


def _scorer_names(scorers: list[dict[str, Any]]) -> list[str]:
    """Return the names that Inspect files the scores under: `match`, then `match1`."""
    seen: Counter[str] = Counter()
    names = []
    for scorer in scorers:
        name = scorer.get("score_name") or scorer["name"].rpartition("/")[2]
        names.append(f"{name}{seen[name] or ''}")
        seen[name] += 1
    return names


def _parts(scorer: str, value: Any) -> list[tuple[str, Any]]:
    if isinstance(value, list):
        value = dict(enumerate(value, 1))
    if isinstance(value, dict) and value:
        return [(f"{scorer}/{key}", part) for key, part in value.items()]
    return [(scorer, value)]


def _converted(value: Any) -> Any:
    """Convert a value as Inspect does, except that an unknown word is not a 0."""
    if isinstance(value, str):
        return _GRADES.get(value, _WORDS.get(value.lower(), number(value)))
    return float(value) if isinstance(value, int) else value


def _mark_faults(case: Case, sample: Sample, fresh_cache: bool) -> None:
    """Mark the case as not measured if anything but the agent's answer decided its scores."""
    limit = sample.get("limit") or {}
    scorer_faults = [
        f"{scorer}: {score.get('explanation') or score['reason']}"
        for scorer, score in (sample.get("scores") or {}).items()
        if score.get("reason") in _SCORER_FAULTS
    ]
    # In a cache that started empty, a first epoch can only find answers of this same trial.
    may_be_stale = not fresh_cache or sample["epoch"] > 1
    events = objects(sample.get("events"))
    if sample.get("error"):
        message = sample["error"].get("message") or ""
        named = _EXCEPTION.match(message)
        failed(case, message, named[1] if named else None)
    elif sample.get("invalidation"):
        mark_incomplete(case, "Invalidated", "The sample is marked as invalid in the log.")
    elif may_be_stale and any(event.get("cache") == "read" for event in events):
        cached(case, "Run Inspect without its cache.")
    elif scorer_faults:
        mark_incomplete(case, "JudgeError", scorer_faults[0])
    elif limit.get("type") in _OUTSIDE_LIMITS:
        reason = limit.get("reason") or f"The sample reached its {limit['type']} limit."
        mark_incomplete(case, _OUTSIDE_LIMITS[limit["type"]], reason)
    if case.get("error"):
        keep_mean(case)


def keep_mean(case: Case) -> None:
    """Keep what the scorers gave despite an error, for `scored_errors`."""
    values: list[Any] = [judge["score"] for judge in case.get("scores") or ()]
    if values and all(map(is_score, values)):
        case["score"] = sum(values) / len(values)
        case["score_derived"] = True


def _fingerprint(sample: Sample) -> str:
    """Return a hash of what the sample declares, whatever order its choices are shuffled into."""
    given, target = sample["input"], sample.get("target")
    if not isinstance(given, str):  # a message has a new id in every run
        given = [(message["role"], message["content"]) for message in given]
    choices = sample.get("choices")
    if not choices:
        return fingerprint(given, target)
    by_letter = {_letter(index): choice for index, choice in enumerate(choices)}
    letters = [target] if isinstance(target, str) else target or ()
    answers = [by_letter.get(letter.upper(), letter) for letter in letters]
    return fingerprint(given, sorted(answers), sorted(choices))


def _letter(index: int) -> str:
    """Return how Inspect labels a choice: A to Z, then 1, 2 and so on."""
    return chr(ord("A") + index) if index < 26 else str(index - 25)


def _shown_input(given: Any) -> Any:
    if isinstance(given, str):
        return given
    return [{"role": message["role"], "content": _text(message["content"])} for message in given]


def _completion(output: dict[str, Any]) -> Any:
    choices = output.get("choices") or [{"message": {}}]
    return output.get("completion") or _text(choices[0]["message"].get("content"))


def _text(content: Any) -> Any:
    """Return a message's text, with an image or other part as its type in brackets."""
    if not isinstance(content, list):
        return content
    return "\n".join(part.get("text", f"[{part.get('type')}]") for part in content)
