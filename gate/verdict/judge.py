"""Passes or blocks one suite: classifies the cases, runs the rules and applies acceptances."""

from collections.abc import Sequence

from gate.model.acceptance import Acceptance, RuleChange, changes_of
from gate.model.baseline import Baseline
from gate.model.cures import cures_for
from gate.model.evidence import Evidence
from gate.model.policy import Policy
from gate.model.report import Accepted, CaseDiff, Finding, SuiteReport, SuiteTest
from gate.support.paths import CONFIG
from gate.verdict import acceptances as accepting
from gate.verdict.comparison import Comparison
from gate.verdict.reported import reported_judges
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
    findings: list[Finding] = []
    notes: list[Note] = []
    for rule in RULES:
        for found in rule.check(comparison, policy):
            if isinstance(found, Note):
                notes.append(found)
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
        by_judge=reported_judges(comparison),
        settings=_settings(name, comparison),
        warnings=[note.message for note in notes if note.is_warning],
        notes=[note.message for note in notes if not note.is_warning],
        appeals_left=max(0, policy.max_appeals - appeals) if noise else 0,
        cases=diffs,
    )
    return report.with_accepted(accepted)


def _settings(name: str, comparison: Comparison) -> list[str]:
    """Return the settings that would cure the incomplete cases."""
    if len(comparison.measured) == len(comparison.diffs):
        return []
    cases = [diff.detail for diff in comparison.diffs if diff.detail and not diff.quarantined]
    return cures_for(cases).as_toml(name, comparison.policy)


def settings_hint(report: SuiteReport) -> str:
    """Return the settings that would cure the incomplete cases, to end a message with."""
    if not report.settings:
        return ""
    return "\n".join([f" Or add to [suites.{report.name}] in {CONFIG}:", *report.settings])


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
