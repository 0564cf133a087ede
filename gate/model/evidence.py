"""The runs that a verdict rests on. Trials add evidence, and never replace a result."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta

from gate.model.case import Case, is_score
from gate.model.run import WHOLE_ROLES, Run


@dataclass
class Evidence:
    first: list[
        Run
    ]  # one launch of the whole suite, a record a native repeat. What it did not measure blocks
    later: list[Run] = field(default_factory=list)  # an error here only gives no evidence

    @property
    def runs(self) -> list[Run]:
        return self.first + self.later

    def with_role(self, *roles: str) -> list[Run]:
        return [run for run in self.runs if run.casegate.role in roles]

    def batches(self, *roles: str) -> list[list[Run]]:
        """The later runs in these roles, grouped by the request that they answered."""
        grouped: defaultdict[str | None, list[Run]] = defaultdict(list)
        for run in self.later:
            if run.casegate.role in roles:
                grouped[run.casegate.batch or run.casegate.launch].append(run)
        return list(grouped.values())

    @property
    def rounds(self) -> list[list[Run]]:
        """What the verdict counts. Runs for a promotion's history come after it."""
        return [self.first, *self.batches(*WHOLE_ROLES, "confirmation", "appeal")]


def pool(runs: Iterable[Run]) -> Evidence | None:
    """Orders runs of one measurement: the earliest whole launch leads, in its most mended form."""
    unique = sorted(
        {run.id: run for run in runs}.values(), key=lambda run: (run.started_at or "", run.id or "")
    )
    newest: defaultdict[str | None, int] = defaultdict(int)
    for run in unique:
        newest[run.casegate.launch] = max(newest[run.casegate.launch], run.casegate.revision)
    # Two checks at once may each mend a launch; one record a trial is kept.
    current = list(
        {
            (run.casegate.launch, str(run.trial)): run
            for run in reversed(unique)
            if run.casegate.revision == newest[run.casegate.launch]
        }.values()
    )[::-1]
    whole = [run for run in current if run.casegate.role in WHOLE_ROLES]
    if not whole:
        return None
    lead = next((run for run in reversed(whole) if run.casegate.fresh), whole[0])
    first = [run for run in whole if run.casegate.launch == lead.casegate.launch]
    start = first[0].started_at or ""
    later = [
        run
        for run in current
        if run.casegate.launch != lead.casegate.launch and (run.started_at or "") >= start
    ]
    return Evidence(first, later)


def is_reusable(run: Run, max_age_hours: float) -> bool:
    stamp = run.casegate
    if (
        stamp.doubtful
        or stamp.partial
        or stamp.shard
        or stamp.ad_hoc
        or stamp.replay
        or not stamp.launch
    ):
        return False
    if run.candidate.recipe_git_dirty is not False or not run.cases:
        return False
    try:
        age = datetime.now(UTC) - datetime.fromisoformat(run.started_at or "")
    except (ValueError, TypeError):
        return False
    return age > -timedelta(minutes=5) and age.total_seconds() < max_age_hours * 3600


def scores_by_case(runs: Iterable[Run]) -> dict[str, list[float]]:
    scores: defaultdict[str, list[float]] = defaultdict(list)
    for run in runs:
        for case in run.cases:
            if (score := case["score"]) is not None:
                scores[case["id"]].append(score)
    return dict(scores)


def count_scored_errors(run: Run, kinds: Collection[str]) -> Run:
    """The run as the policy reads it: after these errors, the verifier's score stands."""
    if not kinds:
        return run
    cases: list[Case] = [
        {**case, "complete": True, "score": float(score)}
        if case.get("error") in kinds
        and is_score(score := case.get("verifier_score"))
        and score is not None
        else case
        for case in run.cases
    ]
    return replace(run, result=replace(run.result, cases=cases))


def as_scored(evidence: Evidence, kinds: Collection[str]) -> Evidence:
    first, later = (
        [count_scored_errors(run, kinds) for run in runs]
        for runs in (evidence.first, evidence.later)
    )
    return Evidence(first, later)
