"""Passes or blocks one suite: classifies the cases, runs the rules and applies acceptances."""

from collections.abc import Sequence

from gate.model.acceptance import Acceptance, RuleChange, changes_of
from gate.model.baseline import Baseline
from gate.model.evidence import Evidence
from gate.model.policy import Policy
from gate.model.report import Accepted, CaseDiff, Finding, SuiteReport, SuiteTest
from gate.verdict import acceptances as accepting
from gate.verdict.comparison import Comparison
from gate.verdict.rules import RULES
from gate.verdict.rules.rule import Note, Rule, Violation


def judge(
    name: str,
    baseline: Baseline | None,
    evidence: Evidence,
    policy: Policy,
    acceptances: Sequence[Acceptance] = (),
    *,
    seek_improvements: bool = False,
) -> SuiteReport:
    """Return the verdict on the evidence as it stands."""
    return report_on(name, Comparison(baseline, evidence, policy, acceptances, seek_improvements))


def report_on(name: str, comparison: Comparison) -> SuiteReport:
    policy, noise = comparison.policy, comparison.noise
    diffs, accepted = accepting.apply(comparison.diffs, comparison.acceptances, policy.tolerance)
    if method := comparison.method_acceptance:
        accepted.insert(0, Accepted(method.id, method.reason, ["another way of measuring"]))
        diffs = [_accept_if_redefined(diff, method) for diff in diffs]
    findings: list[Finding] = []
    notes = []
    for rule in RULES:
        for found in rule.check(comparison, policy):
            if isinstance(found, Note):
                notes.append(found.message)
            elif covered := _acceptance_of(rule, found, comparison):
                accepted.append(covered)
            else:
                findings.append(rule.finding(found))
                diffs = _blame(diffs, found)
    appeals = len(comparison.evidence.batches("appeal"))
    report = SuiteReport(
        name,
        has_baseline=comparison.baseline is not None,
        calibrated=noise is not None,
        base=comparison.base_side,
        candidate=comparison.candidate_side,
        findings=findings,
        suite_test=SuiteTest(*noise.outcome.suite) if noise and noise.outcome.cases else None,
        notes=notes,
        appeals_left=max(0, policy.max_appeals - appeals) if noise else 0,
        cases=diffs,
    )
    return report.with_accepted(accepted)


def _accept_if_redefined(diff: CaseDiff, acceptance: Acceptance) -> CaseDiff:
    if diff.change != "redefined" or diff.accepted:
        return diff
    return diff._replace(accepted=acceptance.reason, acceptance=acceptance.id)


def _acceptance_of(rule: Rule, violation: Violation, comparison: Comparison) -> Accepted | None:
    if rule.allows is None or violation.candidate is None:
        return None
    for acceptance, change in changes_of(comparison.acceptances, RuleChange):
        named = change.kind == rule.kind
        if (
            named
            and change.to is not None
            and rule.allows(comparison, comparison.policy, change.to)
        ):
            return accepting.accepted(acceptance, change)
    return None


def _blame(diffs: list[CaseDiff], violation: Violation) -> list[CaseDiff]:
    blamed = set(violation.cases)
    return [
        diff._replace(blocked_by_rule=True, why=violation.why) if diff.id in blamed else diff
        for diff in diffs
    ]
