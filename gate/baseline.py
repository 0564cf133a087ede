"""baseline.json: a run record cut down to what a comparison needs."""

from collections import Counter
from collections.abc import Iterable
from typing import Any, cast

from gate.cases import Case, is_score
from gate.errors import Refusal
from gate.records import Run, parse_record

_KEPT = ("id", "complete", "score", "fingerprint", "file", "selector", "legacy_id")
_KEPT_OF_JUDGE = ("name", "step", "score")


def entry(case: Case) -> Case:
    """Only what is named here can reach a baseline, so model output never does."""
    source: Any = case
    kept = {key: source[key] for key in _KEPT if source.get(key) is not None}
    if judges := source.get("scores"):
        kept["scores"] = [
            {key: judge[key] for key in _KEPT_OF_JUDGE if judge.get(key) is not None}
            | ({} if is_score(judge.get("score")) else {"score": None, "status": "not_applicable"})
            for judge in judges
        ]
    if usage := {who: tokens for who, tokens in (source.get("usage") or {}).items() if isinstance(tokens, dict)}:
        kept["usage"] = usage
    return cast(Case, kept)


def level(case: Case) -> float | None:
    """What the case scores on the baseline: its history's mean, else its one trial."""
    history = case.get("history")
    return sum(history) / len(history) if history else case["score"]


def duplicate_ids(cases: Iterable[Case]) -> list[str]:
    ids = [case["id"] for case in cases]
    return [] if len(set(ids)) == len(ids) else [name for name, count in Counter(ids).items() if count > 1]


def parse_baseline(data: bytes | None, name: str) -> Run | None:
    if data is None:
        return None
    try:
        baseline = parse_record(data, name)
        if not baseline.cases:
            raise Refusal(f"{name} has no cases.")
        if twice := duplicate_ids(baseline.cases):
            raise Refusal(f"{name} holds the case {twice[0]} twice.")
        if unmeasured := next((case for case in baseline.cases if case["score"] is None), None):
            raise Refusal(f"{name} has no valid score for {unmeasured['id']}.")
    except Refusal as refusal:
        raise Refusal(
            f"Could not read the baseline. {refusal} To mend it, restore it from git, or delete it and run "
            "`casegate run` and `casegate baseline promote`, in a change that touches nothing else."
        ) from refusal
    return baseline
