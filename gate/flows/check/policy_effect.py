"""What a new policy would do after its merge: to the baseline's scores, and to later checks."""

from dataclasses import replace

from gate.flows.show import describe
from gate.model.baseline import Baseline, as_trials
from gate.model.config import POLICY_KEYS, Suite
from gate.model.entry import baseline_score, rescored
from gate.model.evidence import Evidence
from gate.model.report import Finding, SuiteReport
from gate.support.numbers import EPSILON
from gate.verdict.judge import judge

_WORTH_SAYING = 0.05
_MOST_NAMED = 5


def with_policy_effects(
    report: SuiteReport, old: Suite, suite: Suite, baseline: Baseline
) -> SuiteReport:
    if all(getattr(old, key) == getattr(suite, key) for key in POLICY_KEYS):
        return report
    after = baseline.with_entries([rescored(entry, suite) for entry in baseline.entries])
    if outdated := [entry["id"] for entry in after.entries if "outdated" in entry]:
        return replace(report, findings=[*report.findings, _cannot_rescore(outdated)])
    warnings = [_lowered_entries(old, baseline, after), _block_rate(suite, after)]
    return replace(report, warnings=list(filter(None, warnings)))


def _cannot_rescore(cases: list[str]) -> Finding:
    return Finding(
        "outdated-baseline",
        "the baseline is too old for that setting",
        f"The baseline lacks each judge's raw scores for {', '.join(cases[:_MOST_NAMED])}, so it "
        "cannot be scored under the new `judges` setting.",
        "Let the default branch update the baseline first, or add the result of "
        "`casegate baseline calibrate` to this change.",
    )


def _lowered_entries(old: Suite, before: Baseline, after: Baseline) -> str | None:
    lowered = []
    for entry, new in zip(before.entries, after.entries, strict=True):
        was, now = baseline_score(rescored(entry, old)) or 0.0, baseline_score(new) or 0.0
        if now < was - EPSILON:
            lowered.append(f"{entry['id']} from {was:.3g} to {now:.3g}")
    if not lowered:
        return None
    more = f" and {len(lowered) - _MOST_NAMED} more" if lowered[_MOST_NAMED:] else ""
    return (
        f"This policy scores the baseline lower: {'; '.join(lowered[:_MOST_NAMED])}{more}. "
        "If a judge is about to change its scale, give it a new name in that change instead."
    )


def _block_rate(suite: Suite, baseline: Baseline) -> str | None:
    if baseline.info.trials:
        rate = describe(suite, baseline)["false_block_rate"] or 0.0
    else:
        report = judge(suite.name, baseline, Evidence(as_trials(baseline)), suite)
        rate = float(report.verdict != "pass")
    if rate < _WORTH_SAYING:
        return None
    share = "every check" if rate > 0.9995 else f"about {rate:.1%} of checks"
    return f"With this policy, {suite.name} as it scores today would be blocked in {share}."
