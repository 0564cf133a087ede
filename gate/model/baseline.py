"""baseline.json: a run record cut down to what a comparison needs."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

from gate.model.acceptance import spent
from gate.model.case import Case, is_score
from gate.model.run import Run, parse_record
from gate.support.errors import Refusal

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
    if usage := {
        who: tokens
        for who, tokens in (source.get("usage") or {}).items()
        if isinstance(tokens, dict)
    }:
        kept["usage"] = usage
    return cast(Case, kept)


def level(case: Case) -> float | None:
    """What the case scores on the baseline: its history's mean, else its one trial."""
    history = case.get("history")
    return sum(history) / len(history) if history else case["score"]


def duplicate_ids(cases: Iterable[Case]) -> list[str]:
    ids = [case["id"] for case in cases]
    return (
        []
        if len(set(ids)) == len(ids)
        else [name for name, count in Counter(ids).items() if count > 1]
    )


def parse_baseline(data: bytes | None, name: str) -> Run | None:
    if data is None:
        return None
    try:
        baseline = require_whole(parse_record(data, name), name)
        spent(baseline)
        return baseline
    except Refusal as refusal:
        raise Refusal(
            f"Could not read the baseline. {refusal} To mend it, restore it from git, or delete it and run "
            "`casegate run` and `casegate baseline promote`, in a change that touches nothing else."
        ) from refusal


def require_whole(baseline: Run, name: str) -> Run:
    if not baseline.cases:
        raise Refusal(f"{name} has no cases.")
    if twice := duplicate_ids(baseline.cases):
        raise Refusal(f"{name} holds the case {twice[0]} twice.")
    if unmeasured := next((case for case in baseline.cases if case["score"] is None), None):
        raise Refusal(f"{name} has no valid score for {unmeasured['id']}.")
    return baseline


def narrowed(baseline: Run, file: str, root: Path) -> Run:
    """For a run of one eval file: without the cases of the other files that are still there."""
    others = {
        name
        for name in {case.get("file") for case in baseline.cases}
        if name and (root / name).exists()
    } - {file}
    cases = [case for case in baseline.cases if case.get("file") not in others]
    return replace(baseline, result=replace(baseline.result, cases=cases))
