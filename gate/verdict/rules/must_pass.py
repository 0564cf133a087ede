"""`must_pass`: cases that have to pass in every trial."""

from collections.abc import Iterator

from gate.model.policy import Policy
from gate.model.verdicts import has_passed
from gate.verdict.comparison import Comparison
from gate.verdict.rules.rule import POLICY_CHANGE, Note, Rule, Violation


def check(comparison: Comparison, policy: Policy) -> Iterator[Violation | Note]:
    failing: dict[str, None] = {}
    for pattern in policy.must_pass:
        chosen = comparison.selected_by(pattern)
        if not chosen:
            yield Note(f"The must_pass pattern {pattern} matches no case, so it protects nothing.")
        for diff in chosen:
            trials = comparison.evidence.measured_trials.get(diff.id, ())
            if diff.candidate is not None and not all(map(has_passed, trials)):
                failing[diff.id] = None
    if failing:
        message = f"Under must_pass, and failed: {', '.join(list(failing)[:5])}."
        yield Violation(message, cases=list(failing), why="must pass in every trial")


RULE = Rule(
    "must-pass",
    "a must-pass case failed",
    check,
    f"Fix the must-pass cases, or change must_pass {POLICY_CHANGE}.",
)
