"""`min_score` and `floors`: the least that the mean of the suite, or of some cases, may be."""

from collections.abc import Iterator

from gate.model.policy import Policy
from gate.support.numbers import EPSILON
from gate.verdict.comparison import Comparison
from gate.verdict.rules.rule import POLICY_CHANGE, Note, Rule, Violation


def check(comparison: Comparison, policy: Policy) -> Iterator[Violation | Note]:
    mean, floor = comparison.candidate_side.overall_mean, policy.min_score
    if floor is not None and mean is not None and mean < floor - EPSILON:
        yield Violation(f"The mean, {mean:.3g}, is below min_score = {floor:g}.")
    for pattern, floor in policy.floors.items():
        chosen = comparison.selected_by(pattern)
        mean = comparison.candidate_mean([diff for diff in chosen if diff.candidate is not None])
        if not chosen:
            yield Note(f"The floor for {pattern} matches no case, so it protects nothing.")
        elif mean is not None and mean < floor - EPSILON:
            yield Violation(f"The mean of {pattern}, {mean:.3g}, is below its floor of {floor:g}.")


RULE = Rule(
    "floor",
    "mean below its floor",
    check,
    f"Raise the scores, or lower min_score {POLICY_CHANGE}. The same goes for `floors`.",
)
