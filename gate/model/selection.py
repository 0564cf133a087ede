"""`--only`: narrows a suite to the cases that some globs of ids, or tags, select."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from difflib import get_close_matches
from typing import Any, TypeVar

from gate.model.baseline import Baseline
from gate.model.case import Case
from gate.model.evidence import Evidence
from gate.model.policy import TAG, Policy, selects
from gate.model.report import SuiteReport
from gate.model.run import Run
from gate.model.usage import MEASURES
from gate.support.errors import Refusal

AnyPolicy = TypeVar("AnyPolicy", bound=Policy)


class NothingSelected(Refusal):
    """A suite was run to learn its cases, and none of them matches."""


def selected_ids(patterns: Sequence[str], cases: Iterable[Case]) -> set[str]:
    return {
        case["id"]
        for case in cases
        if any(selects(pattern, case["id"], case.get("tags") or ()) for pattern in patterns)
    }


def require_matches(patterns: Sequence[str], cases: Sequence[Case], cure: str = "") -> None:
    """Refuse a pattern that selects none of the cases."""
    for pattern in patterns:
        if not selected_ids([pattern], cases):
            tags = {TAG + tag for case in cases for tag in case.get("tags") or ()}
            nearest = get_close_matches(pattern, sorted(tags | {c["id"] for c in cases}), n=1)
            hint = f"Did you mean {nearest[0]}?" if nearest else "Give a glob of ids, or tag:NAME."
            raise Refusal(f"--only {pattern} matches no case. {hint}{cure}")


def narrowed_runs(runs: Iterable[Run], ids: Collection[str]) -> list[Run]:
    return [run.with_cases([case for case in run.cases if case["id"] in ids]) for run in runs]


def narrowed_evidence(evidence: Evidence, ids: Collection[str]) -> Evidence:
    later = [run for run in narrowed_runs(evidence.later, ids) if run.cases]
    return Evidence(narrowed_runs(evidence.first, ids), later)


def narrowed_baseline(baseline: Baseline, ids: Collection[str]) -> Baseline:
    """Return the baseline of these cases. Its noise of usage was the whole suite's."""
    entries = [entry for entry in baseline.entries if entry["id"] in ids]
    return replace(baseline, entries=entries, info=replace(baseline.info, usage_noise={}))


def narrowed_policy(policy: AnyPolicy) -> AnyPolicy:
    """Return the policy without the limits on means and totals, which need the whole suite."""
    limits: dict[str, Any] = dict.fromkeys(measure.setting for measure in MEASURES)
    return replace(policy, min_score=None, floors={}, **limits)


def as_partial(report: SuiteReport, patterns: Sequence[str]) -> SuiteReport:
    warning = (
        f"Partial: only the cases that match {', '.join(patterns)} were judged. "
        "This says nothing of the others, and cannot gate, be promoted or be accepted from."
    )
    return replace(report, only=list(patterns), warnings=[warning, *report.warnings])
