"""How often a new policy would block a change that changes nothing."""

from gate.flows.show import describe
from gate.model.baseline import Baseline, as_trials
from gate.model.config import Suite
from gate.model.evidence import Evidence
from gate.verdict.judge import judge

_WORTH_SAYING = 0.05


def policy_warnings(suite: Suite, baseline: Baseline) -> list[str]:
    if baseline.info.trials:
        rate = describe(suite, baseline)["false_block_rate"] or 0.0
    else:
        report = judge(suite.name, baseline, Evidence(as_trials(baseline)), suite)
        rate = float(report.verdict != "pass")
    if rate < _WORTH_SAYING:
        return []
    share = "every check" if rate > 0.9995 else f"about {rate:.1%} of checks"
    return [f"With this policy, {suite.name} as it scores today would be blocked in {share}."]
