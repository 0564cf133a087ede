"""The mean of a calibrated suite must not fall by more than its noise."""

from collections.abc import Iterator

from gate.model.policy import Policy
from gate.verdict.comparison import Comparison
from gate.verdict.rules.rule import Rule, Violation

_DOUBTS = {
    "dropped": "more than its noise explains",
    "unsettled": "and the budget ran out before it was settled",
}


def check(comparison: Comparison, policy: Policy) -> Iterator[Violation]:
    if comparison.noise is None:
        return
    state, _, base, candidate = comparison.noise.outcome.suite
    if state == "unsettled" and comparison.is_final:
        return
    if state in _DOUBTS:
        message = f"The suite as a whole fell from {base:.3f} to {candidate:.3f}, {_DOUBTS[state]}."
        yield Violation(message, base, candidate)


def allows(comparison: Comparison, policy: Policy, accepted: float) -> bool:
    return comparison.noise is not None and comparison.noise.mean_within(accepted)


RULE = Rule("suite-drop", "the suite as a whole fell", check, allows=allows)
