"""Passes or blocks one suite: classifies the cases, runs the rules and applies acceptances."""

from collections.abc import Sequence
from typing import NamedTuple

from gate.model.acceptance import Acceptance, RuleChange, changes_of
from gate.model.baseline import Baseline
from gate.model.evidence import Evidence
from gate.model.policy import Policy
from gate.model.prices import priced
from gate.model.report import Accepted, CaseDiff, Finding, SuiteReport, SuiteTest
from gate.support.paths import CONFIG
from gate.verdict import acceptances as accepting
from gate.verdict.attempts import attempts_of
from gate.verdict.comparison import Comparison
from gate.verdict.difference import difference
from gate.verdict.groups import by_judge, by_tag
from gate.verdict.rules import RULES
from gate.verdict.rules.rule import Note, Rule, Violation


class Ruling(NamedTuple):
    """What some rules make of a comparison."""

    findings: list[Finding]
    accepted: list[Accepted]
    notes: list[Note]
    blaming: list[Violation]  # those that name cases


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
    ruling = apply_rules(comparison, RULES)
    for violation in ruling.blaming:
        diffs = _blame(diffs, violation)
    notes = [*_notes_on_noise(comparison), *ruling.notes]
    appeals = len(comparison.evidence.batches("appeal"))
    report = SuiteReport(
        name,
        has_baseline=comparison.baseline is not None,
        calibrated=noise is not None,
        base=comparison.base_side,
        candidate=comparison.candidate_side,
        findings=ruling.findings,
        suite_test=SuiteTest(*noise.outcome.suite) if noise and noise.outcome.cases else None,
        difference=difference(comparison),
        by_judge=by_judge(comparison),
        by_tag=by_tag(comparison),
        settings=_settings(name, comparison),
        warnings=[note.message for note in notes if note.is_warning],
        notes=[note.message for note in notes if not note.is_warning],
        appeals_left=max(0, policy.max_appeals - appeals)
        if noise and not comparison.is_final
        else 0,
        cases=_with_details(diffs, comparison),
    )
    return report.with_accepted(accepted + ruling.accepted)


def apply_rules(comparison: Comparison, rules: Sequence[Rule]) -> Ruling:
    ruling = Ruling([], [], [], [])
    for rule in rules:
        for found in rule.check(comparison, comparison.policy):
            if isinstance(found, Note):
                ruling.notes.append(found)
            elif covered := _acceptance_of(rule, found, comparison):
                ruling.accepted.append(covered)
            else:
                ruling.findings.append(rule.finding(found))
                ruling.blaming.extend([found] if found.cases else [])
    return ruling


def _notes_on_noise(comparison: Comparison) -> list[Note]:
    """Warn of the cases that look broken, in runs with too few trials to be sure."""
    diffs = comparison.diffs if comparison.is_final else []
    if not (doubts := [diff.id for diff in diffs if diff.change == "flaky" and diff.why]):
        return []
    names = ", ".join(doubts[:5]) + (f" and {len(doubts) - 5} more" if doubts[5:] else "")
    message = (
        f"Lower in every trial than in any of the base's: {names}. In a suite this noisy, chance "
        "does that too. Run both sides with more --trials, and --only to pay for just these."
    )
    return [Note(message, is_warning=True)]


def _with_details(diffs: list[CaseDiff], comparison: Comparison) -> list[CaseDiff]:
    """Give each changed case its executions, with their tokens priced."""
    evidence, prices = comparison.evidence, comparison.policy.prices
    if len(evidence.runs) == 1 and not evidence.lead.result.retries and not comparison.usage.after:
        return diffs
    changed = {diff.id for diff in diffs if diff.change != "unchanged" or diff.blocked_by_rule}
    attempts, model = attempts_of(changed, evidence), evidence.lead.candidate.model

    def detailed(diff: CaseDiff) -> CaseDiff:
        own = [priced(case, prices, model) for case in attempts.get(diff.id, ())]
        detail = diff.detail and priced(diff.detail, prices, model)
        return (
            diff._replace(detail=detail, attempts=own) if own or detail is not diff.detail else diff
        )

    return list(map(detailed, diffs))


def _settings(name: str, comparison: Comparison) -> list[str]:
    """Return the settings that would cure the incomplete cases."""
    if len(comparison.measured) == len(comparison.diffs):
        return []
    from gate.model.cures import cures_for  # a whole comparison starts faster without it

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
