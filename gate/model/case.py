"""A schema 10 case, and the one rule for whether it was measured.

Cases are typed dicts because pydantic builds those twice as fast as objects.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from math import inf
from operator import itemgetter
from typing import Annotated, Any, Required, TypeGuard, TypeVar

from typing_extensions import TypedDict

from gate.support.fast_validator import Unchecked
from gate.support.hashing import digest
from gate.support.text import one_form

SKIPPED = "Skipped"  # the error of a case that its author skipped on purpose
NOT_REPORTED = "NotReported"  # the error of a case that was lost in a crash
ASSERTION = "expect"  # the name of a plain assertion, as a judge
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

    # In a baseline or a report, where a scale or a verdict gave the score:
    raw: Any  # what the judge gave
    word: str  # that value as the key of a scale of words
    raw_weight: float  # its weight, where `report_only` has made that 0

    given: Any  # the judge's own value, where its reader made `score` of it; a scale goes by this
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
    raw_score: RawScore  # the runner's own, where `score` differs from it or an error voids it
    raw_passed: bool  # the runner's verdict, where `report_only` has taken it back
    adjusted: bool  # some score differs from its raw value, so the case must be scored again
    legacy_fingerprint: str | None  # what an earlier release made of the same declaration
    cut_short: bool  # a failing judge or step kept the later ones from running
    file: str | None  # the file that declares the case, from the repository root
    selector: str  # what the runner needs to run this case alone, where the id is not enough
    spelling: str  # the id as the runner wrote it, where that is another Unicode form
    repeat: int  # which native repeat, epoch or attempt, from 0; each becomes a trial


AnyCase = TypeVar("AnyCase", bound=Case)
Value = TypeVar("Value")


def is_score(value: object) -> TypeGuard[float]:
    """Return True for a number from 0 to 1. True and False are not numbers here."""
    return (type(value) is float or type(value) is int) and 0 <= value <= 1


def mark_incomplete(case: Case, error: str, message: str | None = None) -> Case:
    """Mark the case, in place, as not measured."""
    case.update({"complete": False, "score": None, "error": error})
    if message:
        case["error_message"] = message
    return case


def judge_name(judge: Score) -> str:
    """Return the judge's name, after its step where it has one."""
    name, step = judge.get("name", ""), judge.get("step")
    return one_form(f"{step}/{name}" if step else name)


def judge_model(case: Case) -> str | None:
    usage = case.get("usage")
    verifier = usage.get("verifier") if usage else None
    return verifier.get("model") if verifier else None


def measured_scores(cases: Iterable[Case]) -> list[float]:
    return [case["score"] for case in cases if case["score"] is not None]


def duplicate_ids(cases: Iterable[Case]) -> list[str]:
    ids = list(map(itemgetter("id"), cases))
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


def of_each(read: Callable[[Case], Value], trials: Sequence[Case]) -> list[Value]:
    """Return what `read` gives for each trial. Trials that share a record are read once."""
    distinct = {id(trial): trial for trial in trials}
    values = {key: read(trial) for key, trial in distinct.items()}
    return [values[id(trial)] for trial in trials]
