"""`casegate compare BASE [CANDIDATE]`: compares two runs, with nothing run."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, cast

from gate.model.baseline import Baseline, BaselineInfo, as_trials
from gate.model.case import duplicate_ids
from gate.model.entry import BaselineEntry, to_entry
from gate.model.evidence import Evidence, measured_by_case, scored_run
from gate.model.policy import Policy
from gate.model.report import Report
from gate.model.run import Run
from gate.repo import run_lookup
from gate.repo.run_store import RunStore
from gate.support.errors import Refusal
from gate.verdict.judge import judge

if TYPE_CHECKING:
    from gate.model.config import Suite


def compare_runs(
    store: RunStore,
    base: str,
    candidate: str | Callable[[str | None], list[Run]],
    suites: Sequence["Suite"],
    chosen: bool,
) -> Report:
    """Compare under the policy of the base's suite, or of the one that the user has `chosen`.

    The candidate is a name, or a function that finds a suite's latest run.
    """
    before = run_lookup.trials_or_baseline(store, base)
    name = before.info.suite if isinstance(before, Baseline) else before[0].casegate.suite
    policy = Policy()
    fitting = [suite for suite in suites if chosen or name in (None, suite.name)]
    if len(fitting) == 1:
        name, policy = fitting[0].name, fitting[0]
    if isinstance(candidate, str):
        after = _as_trials(run_lookup.trials_or_baseline(store, candidate))
    else:
        after = candidate(name)
        if not isinstance(before, Baseline) and after[0].id == before[0].id:
            raise Refusal(
                f"{base} is itself the latest run. "
                "Make another with `casegate run`, or name the candidate."
            )
    # Reports redact what they show, so this is needed only to match ids that were stored masked.
    if isinstance(before, Baseline) or before[0].id or after[0].id:
        after = run_lookup.redacted(store, after)
        before = before if isinstance(before, Baseline) else run_lookup.redacted(store, before)
    if not isinstance(before, Baseline):
        before = _as_baseline(before, policy, base)
    name = name or after[0].casegate.suite or "suite"
    return Report([judge(name, before, Evidence(after), policy)], "compare")


def named_trials(store: RunStore, name: str) -> list[Run]:
    """Return the trials that a run, a runner's results or a baseline holds."""
    return run_lookup.redacted(store, _as_trials(run_lookup.trials_or_baseline(store, name)))


def _as_trials(found: list[Run] | Baseline) -> list[Run]:
    return as_trials(found) if isinstance(found, Baseline) else found


def _as_baseline(runs: list[Run], policy: Policy, name: str) -> Baseline:
    """Take runs as the base. Repeats give a mean: only calibration turns noise handling on."""
    if twice := [case for run in runs for case in duplicate_ids(run.cases)]:
        raise Refusal(
            f"{name} holds the case {twice[0]} twice, so it cannot be the base. "
            "Give each case its own id."
        )
    runs = [scored_run(run, policy) for run in runs]
    lead, cases = runs[0], runs[0].cases
    if len(runs) > 1:
        measured = measured_by_case(runs)
        cases = [to_entry(measured[c["id"]]) if c["id"] in measured else c for c in cases]
    info = BaselineInfo(method=lead.casegate.method, trials=len(runs))
    return Baseline(cast(list[BaselineEntry], cases), info, id=lead.id, candidate=lead.candidate)
