"""Which commit each part of a suite's policy comes from."""

from dataclasses import replace

from gate.model.baseline import Baseline
from gate.model.case import ASSERTION, judge_name
from gate.model.config import POLICY_KEYS, Suite
from gate.model.policy import NO_SETTING, OWN_SCORE, Policy

# With no baseline there is nothing for these to hide, and they may be what makes one possible.
_BEFORE_A_BASELINE = (
    "judges",
    "assertions",
    "failing_errors",
    "scored_errors",
    "quarantine",
    "floors",
)


def with_base_policy(suite: Suite, base: Policy, baseline: Baseline | None) -> Suite:
    """Return the suite under the base's policy. What the baseline lacks brings its own settings."""
    policy = {key: getattr(base, key) for key in POLICY_KEYS}
    if baseline is None:
        return replace(suite, **policy | {key: getattr(suite, key) for key in _BEFORE_A_BASELINE})
    if (suite.judges, suite.assertions) == (base.judges, base.assertions):
        return replace(suite, **policy)
    known = {judge_name(judge) for entry in baseline.entries for judge in entry.get("scores") or ()}
    # A name wins over a glob, so naming each known judge keeps the change's globs away from it.
    held = {name: base.setting_for(name) for name in known}
    held[OWN_SCORE] = base.judges.get(OWN_SCORE, NO_SETTING)
    left = {glob: setting for glob, setting in base.judges.items() if glob not in suite.judges}
    policy["judges"] = suite.judges | left | held
    if ASSERTION not in known:
        policy["assertions"] = suite.assertions
    return replace(suite, **policy)
