"""A schema 10 case, and the one rule for whether it was measured.

Cases are typed dicts because pydantic builds those twice as fast as objects, and a run can hold a million.
"""

import json
from collections.abc import Iterable
from typing import Annotated, Any, Required

from typing_extensions import TypedDict

from gate.support.fast_validator import Unchecked

SKIPPED = "Skipped"  # the error of a case that its author skipped on purpose
NOT_APPLICABLE = "not_applicable"

# A bad score makes one case incomplete, so it must not make the whole file unreadable.
RawScore = Annotated[float | None, Unchecked]


class Tokens(TypedDict, total=False):
    input_tokens: int | None
    output_tokens: int | None
    cost_usd: float | None
    model: str | None


class Usage(Tokens, total=False):
    """Schema 9 holds the agent's tokens at this level; `settle` moves them under `agent`."""

    agent: Tokens | None
    verifier: Tokens | None


class Criterion(TypedDict, total=False):
    name: str
    score: RawScore
    reasoning: str | None
    status: str | None


class Score(Criterion, total=False):
    """One judge, or one dimension of a verifier."""

    criteria: list[Criterion] | None
    step: str | None
    passed: bool | None  # the runner's own verdict
    weight: float | None  # in the case's mean; 1 unless given, and 0 is only reported


class ToolCall(TypedDict, total=False):
    name: str
    arguments: Any


class Case(TypedDict, total=False):
    id: Required[str]
    legacy_id: str | None
    complete: bool | None
    score: RawScore  # after `settle`: a number in 0..1, or None when the case was not measured
    score_derived: bool | None
    scores: list[Score] | None
    usage: Usage | None
    fingerprint: str | None
    error: str | None
    error_message: str | None
    # The rest is casegate's own.
    passed: bool | None  # the runner's own verdict
    input: Any
    tool_calls: list[ToolCall] | None
    tags: list[str] | None
    duration_ms: float | None
    assertion: Score | None  # a plain assertion's outcome; a judge under `assertions = "score"`
    group: str | None  # cases that depend on each other share one, and are rerun together
    repeats: int | None  # how many native repeats were planned for this case
    retryable: bool | None  # the error is the infrastructure's, not the agent's or the verifier's
    output: Any
    verifier_output: str | None
    verifier_score: (
        RawScore  # what the verifier gave despite the error; counts only under `scored_errors`
    )
    cut_short: bool  # a failing judge or step kept the later ones from running
    file: str | None  # the file that declares the case, from the repository root
    selector: str  # what the runner needs to run this case alone, where the id is not enough
    repeat: int  # which native repeat, epoch or attempt, from 0; each becomes a trial
    history: list[Annotated[float, Unchecked]]  # in a baseline only


def is_score(value: object) -> bool:
    return 0.0 <= value <= 1.0 if type(value) is float else type(value) is int and 0 <= value <= 1


def mark_incomplete(case: Case, error: str, message: str | None = None) -> Case:
    """Marks the case as not measured."""
    case.update({"complete": False, "score": None, "error": error})
    if message:
        case["error_message"] = message
    return case


def settle(case: Case) -> Case:
    """Decides, in place, whether the case was measured and what it scored."""
    if (usage := case.get("usage")) and "agent" not in usage and "verifier" not in usage:
        case["usage"] = {"agent": usage}
    score = case.get("score")
    judges = case.get("scores") or ()
    unscored = None
    for judge in judges:
        if not is_score(judge.get("score")) and _applies(judge):
            unscored = judge
    if case.get("error") or case.get("complete") is False:
        if is_score(score) and unscored is None:
            case["verifier_score"] = score
        return mark_incomplete(case, case.get("error") or "Incomplete")
    if unscored is not None:
        return _not_a_score(case, f"judge {unscored.get('name', '')}", unscored.get("score"))
    if score is None:
        given = [value for judge in judges if (value := judge.get("score")) is not None]
        if not given or not all(map(is_score, given)):
            return mark_incomplete(
                case, "NoScores", "The case has no `score`, and no judge gave one."
            )
        score = sum(given) / len(given)
        case["score_derived"] = True
    elif not is_score(score):
        return _not_a_score(case, "the case", score)
    case["score"] = float(score)
    case["complete"] = True
    return case


def _applies(judge: Score) -> bool:
    parts = judge.get("criteria") or [judge]
    return judge.get("status") != NOT_APPLICABLE and any(
        part.get("status") != NOT_APPLICABLE for part in parts
    )


def _not_a_score(case: Case, who: str, value: object) -> Case:
    if value is None:
        return mark_incomplete(case, "ScoreMissing", f"{who} returned no score.")
    shown = f"the text {value!r}" if isinstance(value, str) else repr(value)
    return mark_incomplete(
        case, "ScoreInvalid", f"{who} scored {shown}, which is not a number from 0 to 1."
    )


def judge_scores(case: Case) -> dict[str, float | None]:
    """Each judge's score by name, with its step where it has one."""
    return {judge_name(judge): judge.get("score") for judge in case.get("scores") or ()}


def judge_name(judge: Score) -> str:
    step = judge.get("step")
    return f"{step}/{judge.get('name', '')}" if step else judge.get("name", "")


def total_cost(cases: Iterable[Case]) -> float | None:
    """The agent's and the verifier's cost together; None, not 0, when no case states one."""
    costs = [
        cost
        for case in cases
        if (usage := case.get("usage"))
        for tokens in (usage.get("agent"), usage.get("verifier"))
        if tokens and (cost := tokens.get("cost_usd")) is not None and 0 <= cost < float("inf")
    ]
    return sum(costs) if costs else None


def fingerprint(*declared: object) -> str:
    import hashlib  # slow to load, and most comparisons never need it

    return (
        "sha256:"
        + hashlib.sha256(json.dumps(declared, sort_keys=True, default=str).encode()).hexdigest()
    )
