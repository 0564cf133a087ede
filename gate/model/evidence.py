"""The runs that a verdict rests on. Trials add evidence, and never replace a result."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from gate.model.case import Case, is_score
from gate.model.run import WHOLE_ROLES, Run

CLOCK_SKEW = timedelta(minutes=5)


@dataclass(frozen=True)
class Evidence:
    # One launch of the whole suite, a record a native repeat. What it did not measure blocks.
    first: list[Run]
    later: list[Run] = field(default_factory=list)  # an error here only gives no evidence

    @property
    def runs(self) -> list[Run]:
        return self.first + self.later

    @property
    def lead(self) -> Run:
        return self.first[0]

    def plus(self, runs: list[Run]) -> "Evidence":
        return Evidence(self.first, self.later + runs)

    def with_role(self, *roles: str) -> list[Run]:
        return [run for run in self.runs if run.casegate.role in roles]

    def batches(self, *roles: str) -> list[list[Run]]:
        """Return the later runs in these roles, grouped by the request that they answered."""
        grouped: defaultdict[str | None, list[Run]] = defaultdict(list)
        for run in self.later:
            if run.casegate.role in roles:
                grouped[run.casegate.batch or run.casegate.launch].append(run)
        return list(grouped.values())

    @property
    def judged_batches(self) -> list[list[Run]]:
        """Return the batches that a verdict counts: all but those for a promotion's history."""
        return [self.first, *self.batches(*WHOLE_ROLES, "confirmation", "appeal")]


def pool(runs: Iterable[Run]) -> Evidence | None:
    """Order the runs of one state. The earliest whole launch leads, unless a later one is fresh."""
    current = _latest_revisions(runs)
    whole = [run for run in current if run.casegate.role in WHOLE_ROLES]
    if not whole:
        return None
    fresh = [run for run in whole if run.casegate.fresh]
    launch = (fresh[-1] if fresh else whole[0]).casegate.launch
    first = [run for run in whole if run.casegate.launch == launch]
    since = [run for run in current if _start(run) >= _start(first[0])]
    return Evidence(first, [run for run in since if run.casegate.launch != launch])


def _start(run: Run) -> str:
    return run.started_at or ""


def _latest_revisions(runs: Iterable[Run]) -> list[Run]:
    """Return one record for each trial of each launch, oldest first."""
    ordered = sorted(runs, key=lambda run: (_start(run), run.id or ""))
    newest: defaultdict[str | None, int] = defaultdict(int)
    for run in ordered:
        newest[run.casegate.launch] = max(newest[run.casegate.launch], run.casegate.revision)
    kept: dict[object, Run] = {}
    for run in ordered:
        if run.casegate.revision == newest[run.casegate.launch]:
            # Two checks at once may each revise a launch; the first record is kept.
            kept.setdefault((run.casegate.launch, str(run.trial)), run)
    return list(kept.values())


def is_reusable(run: Run, max_age_hours: float, now: datetime) -> bool:
    info = run.casegate
    if info.doubtful or info.partial or info.shard or info.ad_hoc or info.replay:
        return False
    if not info.launch or run.candidate.recipe_git_dirty is not False or not run.cases:
        return False
    try:
        age = now - datetime.fromisoformat(_start(run))
    except (ValueError, TypeError):
        return False
    return age > -CLOCK_SKEW and age.total_seconds() < max_age_hours * 3600


def scores_by_case(runs: Iterable[Run]) -> dict[str, list[float]]:
    scores: defaultdict[str, list[float]] = defaultdict(list)
    for run in runs:
        for case in run.cases:
            if case["score"] is not None:
                scores[case["id"]].append(case["score"])
    return dict(scores)


def count_scored_errors(run: Run, kinds: Collection[str]) -> Run:
    """Return the run as the policy reads it: after these errors, the verifier's score stands."""
    if not kinds:
        return run
    cases: list[Case] = []
    for case in run.cases:
        score = case.get("verifier_score")
        if case.get("error") in kinds and is_score(score):
            case = case | {"complete": True, "score": float(score)}
        cases.append(case)
    return run.with_cases(cases)


def as_scored(evidence: Evidence, kinds: Collection[str]) -> Evidence:
    return Evidence(
        [count_scored_errors(run, kinds) for run in evidence.first],
        [count_scored_errors(run, kinds) for run in evidence.later],
    )
