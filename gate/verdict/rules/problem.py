"""A run that is broken as a whole never passes."""

from collections.abc import Iterator

from gate.model.policy import Policy
from gate.verdict.comparison import Comparison
from gate.verdict.rules.rule import Note, Rule, Violation

REMEDY = (
    "Fix what broke the measurement and run the check again. "
    "What was not measured cannot be accepted."
)


def check(comparison: Comparison, policy: Policy) -> Iterator[Violation | Note]:
    for message in comparison.problems:
        yield Violation(message)
    if comparison.evidence.lead.casegate.crashed and not comparison.problems:
        yield Note(
            "The runner exited with an error, or its results leave out tests that raised. "
            "A case that the baseline lacks may have gone unreported."
        )


RULE = Rule("problem", "a broken run", check, REMEDY)
