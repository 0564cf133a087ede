"""The tokens, cost and time in a baseline: when they are renewed, and what an edit does to them."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any, cast

from gate.model.acceptance import Acceptance, RuleChange, changes_of
from gate.model.baseline import Baseline, as_trials
from gate.model.case import Case, judge_model
from gate.model.entry import BaselineEntry
from gate.model.evidence import Evidence
from gate.model.policy import Policy
from gate.model.report import SuiteReport
from gate.model.usage import MEASURES, USAGE_KEYS, Measure, mean_usage
from gate.verdict.comparison import Comparison
from gate.verdict.judge import apply_rules
from gate.verdict.rules import usage as usage_rules


def with_usage_levels(
    new: Baseline, comparison: Comparison, spending: Sequence[Acceptance]
) -> Baseline:
    """Return the next baseline with the old usage, or with the measured one where that is due.

    So noise makes no commit, and small rises add up against the old level until they are seen.
    """
    accepted = {change.kind for _, change in changes_of(spending, RuleChange)}
    renewed = {key for key in USAGE_KEYS if _is_due(key, comparison, accepted)}
    measured = {case["id"]: case for case in comparison.usage.after}
    before = {
        diff.id: comparison.entries.get(diff.was or diff.id)
        for diff in comparison.diffs
        if diff.change != "redefined" or diff.quarantined
    }
    entries = [
        _with_levels(entry, before.get(entry["id"]), measured.get(entry["id"]), renewed)
        for entry in new.entries
    ]
    noise = dict(comparison.baseline.info.usage_noise) if comparison.baseline else {}
    for measure in MEASURES:
        if measure.stored_in in renewed and measure.kind in comparison.usage.trial_noise:
            noise[measure.kind] = comparison.usage.trial_noise[measure.kind]
    return replace(new, entries=entries, info=replace(new.info, usage_noise=noise))


def _is_due(key: str, comparison: Comparison, accepted: Collection[str]) -> bool:
    """Return True if this key of the entries is to be renewed. A limit holds its level down."""
    if comparison.baseline is None:
        return True
    measures = [measure for measure in MEASURES if measure.stored_in == key]
    if any(measure.kind in accepted for measure in measures):
        blocking = {finding.kind for finding in apply_rules(comparison, usage_rules.RULES).findings}
        return not any(measure.kind in blocking for measure in measures)
    if any(_would_loosen(measure, comparison) for measure in measures):
        return False
    known = comparison.baseline.info.usage_noise
    return any(_is_outdated(measure, comparison, known) for measure in measures)


def _would_loosen(measure: Measure, comparison: Comparison) -> bool:
    if getattr(comparison.policy, measure.setting) is None:
        return False
    change = comparison.usage.change(measure)
    has_risen = change is not None and change.exceeds(change.was, 0)
    return has_risen or comparison.usage.share_lost(measure) > usage_rules.MOST_LOST


def _is_outdated(measure: Measure, comparison: Comparison, known_noise: Collection[str]) -> bool:
    usage = comparison.usage
    if measure.kind in usage.trial_noise and measure.kind not in known_noise:
        return True
    if usage.share_lost(measure) > usage_rules.MOST_LOST:
        return True
    change = usage.change(measure)
    return usage.is_stated(measure) if change is None else change.is_notable


def _with_levels(
    entry: BaselineEntry, old: BaselineEntry | None, measured: Case | None, renewed: Collection[str]
) -> BaselineEntry:
    if old is None:
        return entry
    fresh = mean_usage([measured or entry])
    kept: dict[str, Any] = {key: old.get(key) for key in USAGE_KEYS if key not in renewed}
    levels = fresh | {key: value for key, value in kept.items() if value is not None}
    if "usage" in levels and judge_model(old) != judge_model(entry):
        parts = levels["usage"] | {"verifier": fresh.get("usage", {}).get("verifier")}
        levels["usage"] = {payer: part for payer, part in parts.items() if part}
    others = {key: value for key, value in entry.items() if key not in USAGE_KEYS}
    return cast(BaselineEntry, others | levels)


def judge_usage_edit(
    before: Baseline, after: Baseline, policy: Policy, acceptances: Sequence[Acceptance]
) -> SuiteReport:
    """Hold an edited baseline's usage to the limits, as a run's is, and say what it loosens."""
    limited = [measure for measure in MEASURES if getattr(policy, measure.setting) is not None]
    if not limited:
        return SuiteReport("")
    alike = replace(after, info=replace(after.info, method=before.info.method))
    comparison = Comparison(before, Evidence(as_trials(alike)), policy, acceptances)
    ruling = apply_rules(comparison, usage_rules.RULES)
    findings = [
        finding._replace(message=f"In the edited baseline: {finding.message}")
        for finding in ruling.findings
    ]
    warnings = []
    for measure in limited:
        change = comparison.usage.change(measure)
        was, now = (side.info.usage_noise.get(measure.kind, 0) for side in (before, after))
        if change and (change.now > change.was or now > was):
            warnings.append(
                f"The edited baseline loosens {measure.setting}: it starts from "
                f"{measure.show(change.now)} with {now:.0%} for noise, where it was "
                f"{measure.show(change.was)} with {was:.0%}."
            )
    return SuiteReport("", findings=findings, accepted=ruling.accepted, warnings=warnings)
