"""How often a new policy would block a change that changes nothing."""

from gate.flows.show import describe
from gate.model.baseline import Baseline, as_trials
from gate.model.config import POLICY_KEYS, Suite
from gate.model.evidence import Evidence
from gate.verdict.judge import judge

_WORTH_SAYING = 0.05


def policy_warnings(old: Suite, suite: Suite, baseline: Baseline) -> list[str]:
    if all(getattr(old, key) == getattr(suite, key) for key in POLICY_KEYS):
        return []
    if baseline.info.trials:
        rate = describe(suite, baseline)["false_block_rate"] or 0.0
    else:
        report = judge(suite.name, baseline, Evidence(as_trials(baseline)), suite)
        rate = float(report.verdict != "pass")
    if rate < _WORTH_SAYING:
        return []
    share = "every check" if rate > 0.9995 else f"about {rate:.1%} of checks"
    return [f"With this policy, {suite.name} as it scores today would be blocked in {share}."]
