"""`must_pass`: cases that have to pass in every trial."""

from collections.abc import Iterator

from gate.model.policy import Policy, matches
from gate.support.numbers import EPSILON
from gate.verdict.comparison import Comparison
from gate.verdict.rules.rule import POLICY_CHANGE, Note, Rule, Violation


def check(comparison: Comparison, policy: Policy) -> Iterator[Violation | Note]:
    failing: list[str] = []
    for pattern in policy.must_pass:
        chosen = [
            diff
            for diff in comparison.diffs
            if matches(diff.id, pattern) or matches(diff.was or diff.id, pattern)
        ]
        if not chosen:
            yield Note(f"The must_pass pattern {pattern} matches no case, so it protects nothing.")
        failing += [d.id for d in chosen if d.candidate is not None and d.candidate < 1 - EPSILON]
    if failing := list(dict.fromkeys(failing)):
        message = f"Under must_pass, and failed: {', '.join(failing[:5])}."
        yield Violation(message, cases=failing, why="must pass in every trial")


RULE = Rule(
    "must-pass",
    "a must-pass case failed",
    check,
    f"Fix the must-pass cases, or change must_pass {POLICY_CHANGE}.",
)
