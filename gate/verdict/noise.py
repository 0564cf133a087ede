"""Replaces the strict reading of calibrated cases with what their history says. Pure."""

from gate.model.acceptance import Acceptance, grants
from gate.model.evidence import Evidence, scores_by_case
from gate.model.policy import Policy
from gate.model.report import Block, CaseDiff, SuiteReport, SuiteTest
from gate.stats.case_test import LAUNCHES
from gate.stats.engine import Finding, Scores, assess, case_within, suite_within
from gate.verdict import acceptances as covering

MOST_TRIALS_OF_ACCEPTED = 20


def spare_executions(evidence: Evidence, policy: Policy) -> int:
    spent = sum(len(run.cases) for run in evidence.first + evidence.with_role("confirmation"))
    return max(0, int(policy.max_runs * len(evidence.first[0].cases)) - spent)


def weigh(
    report: SuiteReport,
    evidence: Evidence,
    policy: Policy,
    acceptances: list[Acceptance],
    may_ask: bool,
    seek_improvements: bool,
) -> None:
    report.calibrated = True
    report.appeals_left = max(0, policy.max_appeals - len(evidence.batches("appeal")))
    # An accepted drop is settled, and must not count against the suite's mean as well.
    weighed = {
        diff.id: diff
        for diff in report.cases
        if len(diff.history or ()) > 1
        and diff.change in ("regressed", "improved", "unchanged")
        and not diff.accepted
        and not diff.why
    }
    launches = max(0, LAUNCHES - 1 - len(evidence.batches("confirmation"))) if may_ask else 0
    spare = spare_executions(evidence, policy) if launches else 0
    report.wanted = _to_rule_out_a_break(report.cases, acceptances, spare)
    if not weighed:
        return
    history = {name: diff.history or [] for name, diff in weighed.items()}
    rounds: list[Scores] = [
        {name: scores for name, scores in scores_by_case(runs).items() if name in history}
        for runs in evidence.rounds
    ]
    found = assess(
        history,
        rounds,
        tolerance=policy.tolerance,
        spare=spare - sum(report.wanted.values()),
        launches=launches,
        seek_improvements=seek_improvements,
    )
    report.wanted |= found.wanted
    for name, diff in weighed.items():
        _relabel(diff, found.cases[name])
    suite = found.suite
    report.suite_test = SuiteTest(suite.state, suite.p_value, suite.base, suite.candidate)
    if suite.state == "held":
        return
    for acceptance, grant in grants(acceptances, "suite-drop"):
        if grant.to is not None and suite_within(history, rounds, grant.to):
            covering.record(report, acceptance, covering.describe(grant))
            return
    doubt = (
        "more than its noise explains"
        if suite.state == "dropped"
        else "and the budget ran out before it was settled"
    )
    message = f"The suite as a whole fell from {suite.base:.3f} to {suite.candidate:.3f}, {doubt}."
    report.blocks.append(Block("suite-drop", message, suite.base, suite.candidate))


def _to_rule_out_a_break(
    diffs: list[CaseDiff], acceptances: list[Acceptance], spare: int
) -> dict[str, int]:
    """One failure is within the noise of "passes half the time", and so is a case that is wholly broken."""
    levels = {grant.id: grant.to or 0.0 for _, grant in grants(acceptances, "regressed")}
    wanted = {}
    for diff in diffs:
        if (
            diff.accepted
            and diff.history
            and diff.trials
            and (diff.candidate or 0) < levels.get(diff.id, 0)
        ):
            counts = range(1, MOST_TRIALS_OF_ACCEPTED + 1)
            telling = next(
                (n for n in counts if not case_within(diff.history, [0.0] * n, levels[diff.id])), 0
            )
            if (more := min(telling - len(diff.trials), spare)) > 0:
                wanted[diff.id] = more
                spare -= more
    return wanted


def _relabel(diff: CaseDiff, finding: Finding) -> None:
    diff.p_value = finding.p_value
    diff.blocking = finding.state in ("dropped", "unsettled")
    diff.why = "too few trials to tell it from noise" if finding.state == "unsettled" else None
    if diff.blocking:
        diff.change = "regressed"
    else:
        diff.change = (
            "flaky"
            if finding.state == "flaky"
            else "improved"
            if finding.state == "improved"
            else "unchanged"
        )
