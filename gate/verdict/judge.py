"""Passes or blocks one suite. A pure function of the baseline, the evidence, the policy and the acceptances."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

from gate.model.acceptance import Acceptance, grants
from gate.model.baseline import duplicate_ids
from gate.model.case import total_cost
from gate.model.evidence import Evidence, as_scored
from gate.model.policy import Policy
from gate.model.report import Block, CaseDiff, Side, SuiteReport
from gate.model.run import Run
from gate.support.errors import Refusal
from gate.verdict import acceptances as covering
from gate.verdict.diff import EPSILON, compare

DEFAULT_METHOD = "default"
COMPARED = ("regressed", "flaky", "improved", "unchanged")


def judge(
    name: str,
    baseline: Run | None,
    evidence: Evidence,
    policy: Policy,
    acceptances: Sequence[Acceptance] = (),
    *,
    may_ask: bool = False,
    seek_improvements: bool = False,
) -> SuiteReport:
    """With `may_ask`, the report's `wanted` names more trials to run; the verdict is final once it is empty."""
    evidence, accepted = as_scored(evidence, policy.scored_errors), list(acceptances)
    report = SuiteReport(name, has_baseline=baseline is not None)
    method_accepted = _accepted_method(baseline, evidence.first[0], accepted)
    renames = covering.renames(accepted)
    report.cases = compare(
        baseline.cases if baseline else [], evidence, policy.tolerance, renames, not method_accepted
    )
    accepted = covering.spelt_out(accepted, report.cases)
    report.blocks = _problems(evidence, report.cases)
    if evidence.first[0].casegate.crashed and not report.blocks:
        report.notes.append(
            "The runner exited with an error, so a case that the baseline lacks may have gone unreported."
        )
    if method_accepted:
        covering.record(report, method_accepted, "another way of measuring")
        for diff in covering.open_changes(report.cases, "redefined"):
            diff.blocking, diff.accepted = False, method_accepted.reason
    covering.cover(report, report.cases, accepted, policy.tolerance)
    if any(diff.history for diff in report.cases):
        from gate.verdict.noise import weigh

        weigh(report, evidence, policy, accepted, may_ask and not report.blocks, seek_improvements)
        covering.cover(
            report, report.cases, accepted, policy.tolerance
        )  # a large set is known only now
    _describe_sides(report, baseline, evidence)
    _apply_floors(report, policy)
    if baseline and policy.max_cost_increase is not None:
        _limit_cost(report, baseline, evidence, policy.max_cost_increase, accepted)
    return report.conclude()


def _accepted_method(
    baseline: Run | None, run: Run, acceptances: list[Acceptance]
) -> Acceptance | None:
    if baseline is None or baseline.casegate.method == run.casegate.method:
        return None
    was, now = (side.casegate.method or DEFAULT_METHOD for side in (baseline, run))
    for acceptance, grant in grants(acceptances, "method"):
        if grant.definition == now:
            return acceptance
    raise Refusal(
        f"The two sides were measured in different ways ({was} and {now}), so their scores cannot be compared. "
        f"Measure both alike, or switch for good with `casegate accept --method {now} --reason ...`."
    )


def faults(runs: list[Run]) -> list[str]:
    """What is wrong with these runs as a whole."""
    messages = [problem for run in runs for problem in run.casegate.problems]
    if twice := list(dict.fromkeys(name for run in runs for name in duplicate_ids(run.cases))):
        messages.append(
            f"Several cases share one id: {', '.join(twice[:5])}. Give each case its own."
        )
    return list(dict.fromkeys(messages))


def _problems(evidence: Evidence, diffs: list[CaseDiff]) -> list[Block]:
    messages = faults(evidence.first)
    if all(diff.candidate is None for diff in diffs):
        messages.append("Nothing was measured: no case has a score.")
    return [Block("problem", message) for message in messages]


def _describe_sides(report: SuiteReport, baseline: Run | None, evidence: Evidence) -> None:
    measured = [diff for diff in report.cases if diff.candidate is not None]
    shared = [diff for diff in measured if diff.change in COMPARED]
    trials = 1
    if len(evidence.runs) > 1 and measured:
        # Only suspects are run again, so trials beyond those that the whole suite had would bias its mean.
        from gate.stats.suite_test import whole_trials

        trials = whole_trials({diff.id: diff.trials or [0.0] for diff in measured})

    def mean_of(diffs: list[CaseDiff]) -> float | None:
        return _mean(
            [
                sum(early := d.trials[:trials]) / len(early) if d.trials else d.candidate or 0.0
                for d in diffs
            ]
        )

    overall = mean_of(measured)
    report.candidate = _side(evidence.first[0], overall, trials)
    report.candidate.runs = [run.id for run in evidence.runs if run.id]
    report.candidate.scores["mean"] = (
        mean_of(shared) if baseline and len(shared) < len(measured) else overall
    )
    if baseline:
        levels = [diff.base for diff in report.cases if diff.base is not None]
        report.base = _side(baseline, _mean(levels), baseline.casegate.trials or 1)
        report.base.scores["mean"] = _mean([diff.base or 0.0 for diff in shared])


def _side(run: Run, overall: float | None, trials: int) -> Side:
    return Side(
        overall_mean=overall,
        runs=run.casegate.runs or ([run.id] if run.id else []),
        commit=run.candidate.recipe_git_commit_sha,
        agent=run.candidate.agent,
        model=run.candidate.model,
        trials=trials,
        cases=len(run.cases),
        cost_usd=total_cost(run.cases),
    )


def _mean(scores: list[float]) -> float | None:
    return round(sum(scores) / len(scores), 12) if scores else None


def matches(name: str, pattern: str) -> bool:
    return name == pattern or fnmatchcase(
        name, pattern
    )  # an id such as test[a] is no glob of itself


def _apply_floors(report: SuiteReport, policy: Policy) -> None:
    mean = report.candidate.overall_mean
    if policy.min_score is not None and mean is not None and mean < policy.min_score - EPSILON:
        report.blocks.append(
            Block("floor", f"The mean, {mean:.3g}, is below min_score = {policy.min_score:g}.")
        )
    failing: dict[str, CaseDiff] = {}
    for pattern in policy.must_pass:
        chosen = [
            diff
            for diff in report.cases
            if matches(diff.id, pattern) or matches(diff.was or diff.id, pattern)
        ]
        if not chosen:
            report.notes.append(
                f"The must_pass pattern {pattern} matches no case, so it protects nothing."
            )
        failing |= {
            diff.id: diff
            for diff in chosen
            if diff.candidate is not None and diff.candidate < 1 - EPSILON
        }
    for diff in failing.values():
        diff.blocking, diff.why = True, "must pass in every trial"
    if failing:
        report.blocks.append(
            Block("must-pass", f"Under must_pass, and failed: {', '.join(list(failing)[:5])}.")
        )


def _limit_cost(
    report: SuiteReport,
    baseline: Run,
    evidence: Evidence,
    increase: float,
    acceptances: list[Acceptance],
) -> None:
    shared = {
        name for diff in report.cases if diff.change in COMPARED for name in (diff.id, diff.was)
    }
    was, now = (
        total_cost(case for case in run.cases if case["id"] in shared)
        for run in (baseline, evidence.first[0])
    )
    if was is None:
        report.notes.append(
            "The baseline's cost is unknown, so max_cost_increase protects nothing."
        )
    elif now is None:
        report.blocks.append(
            Block("problem", "The run states no cost, so max_cost_increase cannot be checked.")
        )
    elif now > was * (1 + increase) + EPSILON:
        for acceptance, grant in grants(acceptances, "cost"):
            if now <= (grant.to or 0) * (1 + increase) + covering.ROUNDING:
                covering.record(report, acceptance, covering.describe(grant))
                return
        message = f"The same cases cost ${now:.4g}, up from ${was:.4g}; max_cost_increase allows {increase:.0%} more."
        report.blocks.append(Block("cost", message, was, now))
