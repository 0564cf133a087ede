"""Turns a JUnit test into a case, with the detail that it recorded as properties."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from gate.model.case import SKIPPED, Case, Tokens, mark_incomplete
from gate.model.failures import headline
from gate.model.policy import TEST_SCORE
from gate.runners.shared.failures import failed, kind_of
from gate.runners.shared.junit_xml import Outcome, Test
from gate.runners.shared.measures import (
    USAGE_KEYS,
    Judge,
    joined,
    judges,
    number,
    set_usage,
    tokens,
    tool_calls,
)
from gate.support.errors import Refusal
from gate.support.files import parse_json

_CLASS_NAME = re.compile(r"(?:[\w$]+[.:]+)+([A-Z]\w*)")
# pytest starts a message with the exception's class, after these words if a fixture raised it.
_RAISED = re.compile(r'(?:failed on \w+ with ")?(?:[\w<>]+\.)*([A-Z]\w+)(?:: |"?$)')


def as_case(test: Test, is_low_score: Callable[[Outcome], bool]) -> Case:
    """Return a test as a case: its `score` property, else 1 for a pass and 0 for a failure."""
    case = described(test)
    failures = [outcome for outcome in test.outcomes if is_low_score(outcome)]
    others = [outcome for outcome in test.outcomes if outcome not in failures]
    errors = [outcome for outcome in others if outcome.tag != "skipped"]
    if errors:
        case["verifier_output"] = errors[0].text or None
        kind = exception_name(errors[0])
        return failed(case, errors[0].summary, kind, after_low_score=bool(failures))
    if others and not failures:
        return mark_incomplete(case, SKIPPED, others[0].message)

    recorded = dict(test.properties)
    text = recorded.get("score")
    given = None if text is None or text == "None" else number(text)
    score = 1.0 if text is None else given
    if failures and score == 1:
        score = 0.0
    reasoning = recorded.get("reasoning", failures[0].summary if failures else None)
    case["passed"] = not failures
    case["scores"] = judges([Judge(TEST_SCORE, score, reasoning, passed=not failures, given=given)])
    return case


def described(test: Test) -> Case:
    """Return what is known of a test apart from its result."""
    recorded = dict(test.properties)
    calls = _json_property(recorded, "tool_calls")
    case: Case = {
        "id": test.id,
        "input": recorded.get("input", _json_property(recorded, "casegate_parameters")),
        "output": recorded.get("output"),
        "tool_calls": tool_calls(calls, "name", "arguments"),
        "tags": sorted(set(test.values("tag"))) or None,
        "duration_ms": test.duration_ms,
        "group": recorded.get("casegate_group"),
    }
    set_usage(
        case,
        recorded_usage(recorded),
        model=recorded.get("model"),
        judge_model=recorded.get("judge_model"),
    )
    return case


def recorded_usage(recorded: Mapping[str, str]) -> Tokens:
    return tokens(
        [{key: number(recorded[key]) for key in USAGE_KEYS if key in recorded}], *USAGE_KEYS
    )


def recorded_model(tests: list[Test]) -> str | None:
    return joined(model for test in tests for model in test.values("model"))


def exception_name(outcome: Outcome) -> str:
    """Return the name of the exception that ended a test, or "Error" if it is not given."""
    named = _CLASS_NAME.fullmatch(outcome.type) or _RAISED.match(headline(outcome.summary))
    return named[1] if named else kind_of(outcome.type, kind_of(outcome.summary))


def _json_property(recorded: Mapping[str, str], name: str) -> Any:
    """Return a property that holds JSON. It is only shown, so a broken one is left out."""
    try:
        return parse_json(recorded[name], name) if name in recorded else None
    except Refusal:
        return None
