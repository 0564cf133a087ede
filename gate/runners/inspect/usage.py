"""Splits the tokens of an Inspect sample between the agent and the judges."""

from itertools import dropwhile
from typing import Any, cast

from gate.model.case import Case, Tokens
from gate.runners.shared.measures import joined, set_usage, tokens

_KEYS = ("input_tokens", "output_tokens", "total_cost")


def record_usage(case: Case, sample: dict[str, Any], model: str | None) -> None:
    """Count the calls made during scoring as the verifier's, and the rest as the agent's."""
    by_model = sample.get("model_usage") or {}
    events = sample.get("events")
    if events:
        calls = [
            (event["model"], (event.get("output") or {}).get("usage"))
            for event in dropwhile(_is_before_scoring, events)
            if event.get("event") == "model" and event.get("cache") != "read"
        ]
    else:  # without a transcript, only another model can be told to be a judge
        calls = [(name, usage) for name, usage in by_model.items() if name != model]
    verifier = tokens((usage for _, usage in calls), *_KEYS)
    agent = _without(tokens(by_model.values(), *_KEYS), verifier)
    set_usage(case, agent, verifier, model=model, judge_model=joined(name for name, _ in calls))


def _is_before_scoring(event: dict[str, Any]) -> bool:
    """Return False for the event that starts a scorer: a span, or in older logs a step."""
    return not (event.get("event") in ("span_begin", "step") and event.get("type") == "scorer")


def _without(total: Tokens, part: Tokens) -> Tokens:
    whole, taken = cast(dict[str, float], total), cast(dict[str, float], part)
    return cast(Tokens, {key: max(0, value - taken.get(key, 0)) for key, value in whole.items()})
