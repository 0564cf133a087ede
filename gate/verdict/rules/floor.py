"""`min_score`: the least that the suite's mean may be."""

from collections.abc import Iterator

from gate.model.policy import Policy
from gate.support.numbers import EPSILON
from gate.verdict.comparison import Comparison
from gate.verdict.rules.rule import POLICY_CHANGE, Rule, Violation


def check(comparison: Comparison, policy: Policy) -> Iterator[Violation]:
    mean, floor = comparison.candidate_side.overall_mean, policy.min_score
    if floor is not None and mean is not None and mean < floor - EPSILON:
        yield Violation(f"The mean, {mean:.3g}, is below min_score = {floor:g}.")


RULE = Rule(
    "floor", "mean below its floor", check, f"Raise the scores, or lower min_score {POLICY_CHANGE}."
)
