"""The runs that a verdict rests on. Trials add evidence, and never replace a result."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cached_property

from gate.model.case import SKIPPED, Case
from gate.model.policy import Policy
from gate.model.run import WHOLE_ROLES, Run
from gate.model.scoring import has_settings, scored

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
        """Return the runs in these roles, oldest first."""
        return sorted((run for run in self.runs if run.casegate.role in roles), key=_start)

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

    @cached_property
    def measured_trials(self) -> dict[str, list[Case]]:
        """Return each case's trials in the judged batches that gave a score."""
        return measured_by_case(run for batch in self.judged_batches for run in batch)


def pool(runs: Iterable[Run]) -> Evidence | None:
    """Order the runs of one state, from the last fresh launch on.

    The earliest whole launch that lacks nothing leads, else the earliest.
    """
    current = _one_a_trial(runs)
    whole = [run for run in current if run.casegate.role in WHOLE_ROLES]
    if not whole:
        return None
    fresh = [run for run in whole if run.casegate.fresh]
    earliest = fresh[-1] if fresh else whole[0]
    since = [run for run in current if _start(run) >= _start(earliest)]
    lacking = {run.casegate.launch for run in whole if run.casegate.problems or failures([run])}
    finished = (run for run in since if run.casegate.role in WHOLE_ROLES)
    lead = next((run for run in finished if run.casegate.launch not in lacking), earliest)
    launch = lead.casegate.launch
    first = [run for run in whole if run.casegate.launch == launch]
    return Evidence(first, [run for run in since if run.casegate.launch != launch])


def failures(runs: Iterable[Run]) -> list[Case]:
    """Return the executions that gave no score. A skipped case was not executed."""
    unmeasured = (case for run in runs for case in run.cases if case["score"] is None)
    return [case for case in unmeasured if case.get("error") != SKIPPED]


def _start(run: Run) -> str:
    return run.started_at or ""


def last_revisions(runs: list[Run]) -> list[Run]:
    """Leave out the records that a later revision of their launch has replaced."""
    newest: defaultdict[str | None, int] = defaultdict(int)
    for run in runs:
        newest[run.casegate.launch] = max(newest[run.casegate.launch], run.casegate.revision)
    return [run for run in runs if run.casegate.revision == newest[run.casegate.launch]]


def _one_a_trial(runs: Iterable[Run]) -> list[Run]:
    """Return one record for each trial of each launch, oldest first."""
    kept: dict[object, Run] = {}
    for run in last_revisions(sorted(runs, key=lambda run: (_start(run), run.id or ""))):
        # Two checks at once may each revise a launch; the first record is kept.
        kept.setdefault((run.casegate.launch, str(run.trial)), run)
    return list(kept.values())


def is_reusable(run: Run, max_age_hours: float, now: datetime) -> bool:
    info = run.casegate
    if info.doubtful or info.partial or info.shard or info.ad_hoc or info.replay:
        return False
    if not info.launch or not run.cases:
        return False
    try:
        age = now - datetime.fromisoformat(_start(run))
    except (ValueError, TypeError):
        return False
    return age > -CLOCK_SKEW and age.total_seconds() < max_age_hours * 3600


def measured_by_case(runs: Iterable[Run]) -> dict[str, list[Case]]:
    """Return the trials of each case that gave a score."""
    trials: defaultdict[str, list[Case]] = defaultdict(list)
    for run in runs:
        for case in run.cases:
            if case["score"] is not None:
                trials[case["id"]].append(case)
    return dict(trials)


def scored_run(run: Run, policy: Policy) -> Run:
    """Return the run as the policy scores it."""
    if has_settings(policy):
        return run.with_cases([scored(case, policy) for case in run.cases])
    return run.with_cases([scored(c, policy) if "adjusted" in c else c for c in run.cases])


def as_scored(evidence: Evidence, policy: Policy) -> Evidence:
    return Evidence(
        [scored_run(run, policy) for run in evidence.first],
        [scored_run(run, policy) for run in evidence.later],
    )
