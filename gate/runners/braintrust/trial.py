"""Turning what a driver recorded of one trial, its result and its spans, into a case."""

from typing import Any

from gate.model.case import Case, Tokens, fingerprint
from gate.runners.shared.failures import cached, failed
from gate.runners.shared.journal import exception_name
from gate.runners.shared.measures import (
    Judge,
    joined,
    judges,
    milliseconds,
    object_at,
    only_detail,
    reason_in,
    set_usage,
    strings,
    tokens,
)

Span = dict[str, Any]


def as_case(trial: dict[str, Any]) -> Case:
    spans: list[Span] = trial["spans"]
    agent = [span for span in spans if span["span_attributes"].get("purpose") != "scorer"]
    scoring = [span for span in spans if span["span_attributes"].get("purpose") == "scorer"]
    case: Case = {
        "id": "",
        "fingerprint": fingerprint(trial.get("input"), trial.get("expected")),
        "input": trial.get("input"),
        "output": trial.get("output"),
        "tags": strings(trial.get("tags")),
        "scores": judges(_judges(trial["scores"], _steps(spans, "score"))),
        "tool_calls": [
            {"name": _name(span), "arguments": span.get("input")} for span in _typed(agent, "tool")
        ],
    }
    with only_detail():
        for task in _steps(spans, "task"):
            times = task["metrics"]
            case["duration_ms"] = milliseconds(times["end"] - times["start"])
    with only_detail():
        models = {"model": _model(agent), "judge_model": _model(scoring)}
        set_usage(case, _tokens(agent), _tokens(scoring), **models)
    if trial.get("error"):
        failed(case, trial["error"], exception_name(trial["error"]))
    elif trial["scorer_errors"]:
        # Braintrust leaves the scorer out of the mean, or gives it the score of an error handler.
        name, message = next(iter(trial["scorer_errors"].items()))
        is_low = any(judge["score"] == 0 for judge in case["scores"] or () if judge["name"] != name)
        failed(case, f"{name}: {message}", exception_name(message), after_low_score=is_low)
    elif any(object_at(span, "metrics").get("cached") for span in agent):
        cached(case, "Send the header `x-bt-use-cache: never` to Braintrust's gateway.")
    return case


def _name(span: Span) -> str:
    return str(span["span_attributes"].get("name"))


def _typed(spans: list[Span], kind: str) -> list[Span]:
    return [span for span in spans if span["span_attributes"].get("type") == kind]


def _steps(spans: list[Span], kind: str) -> list[Span]:
    """Return the spans that Braintrust itself made for the task, or for the scorers."""
    roots = {span["id"] for span in _typed(spans, "eval")}
    return [span for span in _typed(spans, kind) if span["parent"] in roots]


def _judges(scores: dict[str, Any], scorers: list[Span]) -> list[Judge]:
    reasons = {}
    for span in scorers:
        for name in span["scores"]:
            # A scorer that gives several scores has its metadata under each one's name.
            under = () if len(span["scores"]) == 1 else (name,)
            reasons[name] = reason_in(object_at(span, "metadata", *under))
    # In JavaScript, a scorer that returns null leaves no trace but its span.
    silent = {_name(span): None for span in scorers if not span["scores"]}
    return [
        Judge(name, float(score) if isinstance(score, bool) else score, reasons.get(name))
        for name, score in (silent | scores).items()
    ]


def _tokens(spans: list[Span]) -> Tokens:
    """Add up the innermost spans that have tokens. Some wrappers repeat them on the outer ones."""
    parents = {span["id"]: span["parent"] for span in spans}
    counted = [span for span in spans if "prompt_tokens" in span["metrics"]]
    outer = set()
    for span in counted:
        parent = span["parent"]
        while parent in parents and parent not in outer:
            outer.add(parent)
            parent = parents[parent]
    metrics = [span["metrics"] for span in counted if span["id"] not in outer]
    return tokens(metrics, "prompt_tokens", "completion_tokens", "estimated_cost")


def _model(spans: list[Span]) -> str | None:
    return joined(span["metadata"].get("model") for span in _typed(spans, "llm"))
