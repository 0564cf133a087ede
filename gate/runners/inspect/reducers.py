"""Epochs that Inspect reduces by something other than their mean, such as `max` or `pass_at_2`."""

from collections import defaultdict
from typing import Any

from gate.model.case import Case, mark_incomplete
from gate.model.scoring import is_missing
from gate.runners.inspect.sample import Spec, keep_mean, read_scores
from gate.runners.shared.measures import USAGE_KEYS, set_usage, tokens


def reducer_of(spec: Spec) -> str | None:
    """Return the task's first reducer, which gives its headline figure, unless it is the mean."""
    reducers = spec["config"].get("epochs_reducer") or ["mean"]
    return None if reducers[0] == "mean" else str(reducers[0])


def reduced_scores(header: dict[str, Any], reducer: str) -> dict[str, dict[str, Any]]:
    """Return Inspect's own reduced scores, by sample id and then by scorer."""
    older = (header.get("results") or {}).get("sample_reductions")
    by_sample: defaultdict[str, dict[str, Any]] = defaultdict(dict)
    for reduction in header.get("reductions") or older or ():
        if reduction.get("reducer") == reducer:
            for score in reduction["samples"]:
                by_sample[str(score["sample_id"])][reduction["scorer"]] = score
    return by_sample


def reduce_epochs(epochs: list[Case], reduced: dict[str, Any] | None) -> Case:
    """Return the one case that a sample's epochs make. It is measured only if all of them were."""
    faulty = [epoch for epoch in epochs if epoch.get("error")]
    case = (faulty or epochs)[0].copy()
    case.update({"repeat": 0, "repeats": 1, "score": None, "scores": read_scores(reduced or {})})
    _keep_gaps(case, epochs)
    _add_up_usage(case, epochs)
    if len({epoch["error"] for epoch in faulty}) == 1:
        keep_mean(case)
    if reduced is None and not faulty:
        mark_incomplete(case, "Unfinished", "Inspect ended before it reduced the sample's epochs.")
    return case


def _keep_gaps(case: Case, epochs: list[Case]) -> None:
    """Leave a judge without a score if any epoch lacks one, which reducers pass over."""
    scores = {judge["name"]: judge for judge in case["scores"] or ()}
    for epoch in epochs:
        for judge in epoch.get("scores") or ():
            if is_missing(judge["score"]):
                scores[judge["name"]] = judge
    case["scores"] = list(scores.values())


def _add_up_usage(case: Case, epochs: list[Case]) -> None:
    usages = [epoch.get("usage") or {} for epoch in epochs]
    agents = [usage.get("agent") or {} for usage in usages]
    verifiers = [usage.get("verifier") or {} for usage in usages]
    set_usage(
        case,
        tokens(agents, *USAGE_KEYS),
        tokens(verifiers, *USAGE_KEYS),
        model=agents[0].get("model"),
        judge_model=verifiers[0].get("model"),
    )
    durations = [epoch.get("duration_ms") for epoch in epochs]
    case["duration_ms"] = sum(filter(None, durations)) or None
