"""A schema 10 case, and the one rule for whether it was measured.

Cases are typed dicts because pydantic builds those twice as fast as objects.
"""

from collections import Counter
from collections.abc import Iterable
from math import inf
from typing import Annotated, Any, Required, TypeGuard

from typing_extensions import TypedDict

from gate.support.fast_validator import Unchecked
from gate.support.hashing import digest
from gate.support.numbers import mean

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
    """Schema 9 holds the agent's tokens at this level; `normalize` moves them under `agent`."""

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
    score: RawScore  # after `normalize`: from 0 to 1, or None when the case was not measured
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
    verifier_score: RawScore  # given despite the error; counts only under `scored_errors`
    cut_short: bool  # a failing judge or step kept the later ones from running
    file: str | None  # the file that declares the case, from the repository root
    selector: str  # what the runner needs to run this case alone, where the id is not enough
    repeat: int  # which native repeat, epoch or attempt, from 0; each becomes a trial


def is_score(value: object) -> TypeGuard[float]:
    """Return True for a number from 0 to 1. True and False are not numbers here."""
    return (type(value) is float or type(value) is int) and 0 <= value <= 1


def mark_incomplete(case: Case, error: str, message: str | None = None) -> Case:
    """Mark the case, in place, as not measured."""
    case.update({"complete": False, "score": None, "error": error})
    if message:
        case["error_message"] = message
    return case


def normalize(case: Case) -> Case:
    """Decide, in place, whether the case was measured and what it scored."""
    usage = case.get("usage")
    if usage and "agent" not in usage and "verifier" not in usage:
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
            message = "The case has no `score`, and no judge gave one."
            return mark_incomplete(case, "NoScores", message)
        score = mean(given)
        case["score_derived"] = True
    elif not is_score(score):
        return _not_a_score(case, "the case", score)
    case["score"] = float(score)
    case["complete"] = True
    return case


def _applies(judge: Score) -> bool:
    if judge.get("status") == NOT_APPLICABLE:
        return False
    return any(part.get("status") != NOT_APPLICABLE for part in judge.get("criteria") or [judge])


def _not_a_score(case: Case, who: str, value: object) -> Case:
    if value is None:
        return mark_incomplete(case, "ScoreMissing", f"{who} returned no score.")
    shown = f"the text {value!r}" if isinstance(value, str) else repr(value)
    message = f"{who} scored {shown}, which is not a number from 0 to 1."
    return mark_incomplete(case, "ScoreInvalid", message)


def judge_scores(case: Case) -> dict[str, float | None]:
    """Return each judge's score by name."""
    return {judge_name(judge): judge.get("score") for judge in case.get("scores") or ()}


def judge_name(judge: Score) -> str:
    """Return the judge's name, after its step where it has one."""
    name, step = judge.get("name", ""), judge.get("step")
    return f"{step}/{name}" if step else name


def measured_scores(cases: Iterable[Case]) -> list[float]:
    return [case["score"] for case in cases if case["score"] is not None]


def duplicate_ids(cases: Iterable[Case]) -> list[str]:
    ids = [case["id"] for case in cases]
    if len(set(ids)) == len(ids):
        return []
    return [name for name, count in Counter(ids).items() if count > 1]


def total_cost(cases: Iterable[Case]) -> float | None:
    """Return the agent's and the verifier's cost together; None, not 0, when no case states one."""
    costs = []
    for case in cases:
        if usage := case.get("usage"):
            for tokens in (usage.get("agent"), usage.get("verifier")):
                cost = tokens.get("cost_usd") if tokens else None
                if cost is not None and 0 <= cost < inf:
                    costs.append(cost)
    return sum(costs) if costs else None


def fingerprint(*declared: object) -> str:
    """Return the fingerprint of what a case's author declared: its input and expectation."""
    return f"sha256:{digest(*declared)}"
