"""`casegate compare BASE [CANDIDATE]`: compares two runs, with nothing run."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, cast

from gate.model.baseline import Baseline, BaselineInfo, as_trials
from gate.model.case import Case, duplicate_ids
from gate.model.entry import BaselineEntry, to_entry
from gate.model.evidence import Evidence, last_revisions, measured_by_case, scored_run
from gate.model.policy import Policy
from gate.model.prices import Prices, priced
from gate.model.report import Report, SuiteReport
from gate.model.run import WHOLE_ROLES, Run
from gate.model.verdicts import has_passed
from gate.repo import run_lookup
from gate.repo.run_store import RunStore
from gate.support.errors import Refusal
from gate.verdict.comparison import Comparison
from gate.verdict.judge import report_on
from gate.verdict.usage import noise_by_measure

if TYPE_CHECKING:
    from gate.model.config import Suite

Trials = list[Run] | Baseline


class Terms(NamedTuple):
    """What two runs are compared under."""

    suites: Sequence["Suite"]  # those whose policy may apply
    chosen: bool  # the user has named the suite
    prices: Prices
    only: Sequence[str] = ()


def compare_runs(
    store: RunStore, base: str, candidate: str | Callable[[str | None], list[Run]], terms: Terms
) -> Report:
    """Compare under the policy of the base's suite, or of the one that the user has chosen.

    The candidate is a name, or a function that finds a suite's latest run.
    """
    before = run_lookup.trials_or_baseline(store, base)
    name = before.info.suite if isinstance(before, Baseline) else before[0].casegate.suite
    policy = Policy(prices=dict(terms.prices))
    fitting = [suite for suite in terms.suites if terms.chosen or name in (None, suite.name)]
    if len(fitting) == 1:
        name, policy = fitting[0].name, fitting[0]
    if isinstance(candidate, str):
        after = _as_trials(run_lookup.trials_or_baseline(store, candidate))
    else:
        after = candidate(name)
    if not isinstance(before, Baseline):
        series = before[0].casegate.series
        is_same_series = series is not None and series == after[0].casegate.series
        if not isinstance(candidate, str) and (is_same_series or after[0].id == before[0].id):
            raise Refusal(
                f"{base} is itself the latest run. "
                "Make another with `casegate run`, or name the candidate."
            )
        if is_same_series:  # two trials of one command, each named to be set against the other
            return _report(store, name, before, after, policy, terms.only)
        before = every_trial(store, before, base)
    after = every_trial(store, after, candidate if isinstance(candidate, str) else None)
    return _report(store, name, before, after, policy, terms.only)


def _report(
    store: RunStore,
    name: str | None,
    before: Trials,
    after: list[Run],
    policy: Policy,
    only: Sequence[str],
) -> Report:
    # Reports redact what they show, so this is needed only to match ids that were stored masked.
    if isinstance(before, Baseline) or before[0].id or after[0].id:
        after = run_lookup.redacted(store, after)
        before = before if isinstance(before, Baseline) else run_lookup.redacted(store, before)
    name = name or after[0].casegate.suite or "suite"
    if isinstance(before, Baseline):
        return Report(
            [judge_part(name, Comparison(before, Evidence(after), policy), only)], "compare"
        )
    return Report([compare_trials(name, before, after, policy, only)], "compare")


def compare_trials(
    name: str, before: list[Run], after: list[Run], policy: Policy, only: Sequence[str] = ()
) -> SuiteReport:
    """Compare two sides' runs. Where a side has several, cases are weighed against their noise."""
    whole = [run for run in before if run.casegate.role in WHOLE_ROLES]  # reruns follow low scores
    before = [scored_run(run, policy) for run in whole or before]
    baseline, is_repeated = _as_baseline(before, policy), len(before) > 1 or len(after) > 1
    comparison = Comparison(baseline, Evidence(after), policy, is_final=is_repeated)
    report = judge_part(name, comparison, only, before[0].casegate.selection)
    return _with_before(report, before, policy)


def judge_part(
    name: str, comparison: Comparison, only: Sequence[str], base_only: Sequence[str] = ()
) -> SuiteReport:
    """Judge the cases that `only` selects, among those that each side was run for."""
    evidence, baseline = comparison.raw_evidence, comparison.baseline
    selections = [one for one in (only, base_only, evidence.lead.casegate.selection) if one]
    if not selections:
        return report_on(name, comparison)
    from gate.model import selection  # a whole comparison starts faster without it

    cases = [case for run in evidence.first for case in run.cases]
    cases += baseline.entries if baseline else []
    selection.require_matches(only, cases)
    ids = set.intersection(*(selection.selected_ids(one, cases) for one in selections))
    if not ids:
        raise Refusal("--only leaves no case that both sides ran. Run both with the same patterns.")
    narrowed = replace(
        comparison,
        baseline=baseline and selection.narrowed_baseline(baseline, ids),
        raw_evidence=selection.narrowed_evidence(evidence, ids),
        policy=selection.narrowed_policy(comparison.policy),
    )
    return selection.as_partial(report_on(name, narrowed), selections[0])


def named_trials(store: RunStore, name: str) -> list[Run]:
    """Return the trials that a run, a runner's results or a baseline holds."""
    return run_lookup.redacted(store, _as_trials(run_lookup.trials_or_baseline(store, name)))


def every_trial(store: RunStore, runs: list[Run], name: str | None) -> list[Run]:
    """Return what a path holds; for a stored run, all the trials of the command that made it."""
    if name is None or not Path(name).exists():
        runs = store.with_series(runs)
    return last_revisions(runs)


def _as_trials(found: Trials) -> list[Run]:
    return as_trials(found) if isinstance(found, Baseline) else found


def _as_baseline(runs: list[Run], policy: Policy) -> Baseline:
    """Take runs as the base. Several give each case a history to be weighed against."""
    if twice := [case for run in runs for case in duplicate_ids(run.cases)]:
        raise Refusal(
            f"The first run holds the case {twice[0]} twice, so it cannot be the base. "
            "Give each case its own id."
        )
    lead, cases = runs[0], runs[0].cases
    info = BaselineInfo(method=lead.casegate.method, trials=len(runs))
    if len(runs) > 1:
        by_id = {case["id"]: case for run in runs for case in run.cases}
        for name, trials in measured_by_case(runs).items():
            by_id[name] = to_entry(trials, calibrated=True)
        cases = list(by_id.values())
        ids = [run.id for run in runs if run.id]
        info = replace(info, runs=ids, usage_noise=noise_by_measure(runs, policy.prices))
    return Baseline(cast(list[BaselineEntry], cases), info, id=lead.id, candidate=lead.candidate)


def _with_before(report: SuiteReport, runs: list[Run], policy: Policy) -> SuiteReport:
    """Give each case whose score or verdict moved the base's trial that shows it best."""
    names = {
        diff.was or diff.id: index
        for index, diff in enumerate(report.cases)
        if diff.base != diff.candidate or diff.change != "unchanged"
    }
    trials: dict[int, list[Case]] = {}
    for case in [case for run in runs for case in run.cases if case["id"] in names]:
        trials.setdefault(names[case["id"]], []).append(case)
    cases = report.cases.copy()
    for index, own in trials.items():
        diff, scored = cases[index], [case for case in own if case["score"] is not None]
        has_risen = diff.change in ("improved", "unchanged")
        pick = min if has_risen else max
        best = pick(scored or own, key=lambda case: (has_passed(case), case["score"] or 0.0))
        cases[index] = diff._replace(before=priced(best, policy.prices, runs[0].candidate.model))
    return replace(report, cases=cases)
