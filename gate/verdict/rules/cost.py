"""`max_cost_increase`: how much more the same cases may cost."""

from collections.abc import Iterable, Iterator

from gate.model.case import Case, total_cost
from gate.model.policy import Policy
from gate.support.numbers import EPSILON
from gate.verdict.acceptances import PRINTED_PRECISION
from gate.verdict.comparison import Comparison
from gate.verdict.rules.rule import POLICY_CHANGE, Note, Rule, Violation


def check(comparison: Comparison, policy: Policy) -> Iterator[Violation | Note]:
    increase = policy.max_cost_increase
    if increase is None or comparison.baseline is None:
        return
    was = _shared_cost(comparison, comparison.baseline.entries)
    now = _shared_cost(comparison, comparison.evidence.lead.cases)
    if was is None:
        yield Note("The baseline's cost is unknown, so max_cost_increase protects nothing.", True)
    elif now is None:
        yield Violation("The run states no cost, so max_cost_increase cannot be checked.")
    elif now > was * (1 + increase) + EPSILON:
        message = (
            f"The same cases cost ${now:.4g}, up from ${was:.4g}; "
            f"max_cost_increase allows {increase:.0%} more."
        )
        yield Violation(message, was, now)


def allows(comparison: Comparison, policy: Policy, accepted: float) -> bool:
    now = _shared_cost(comparison, comparison.evidence.lead.cases) or 0.0
    return now <= accepted * (1 + (policy.max_cost_increase or 0.0)) + PRINTED_PRECISION


def _shared_cost(comparison: Comparison, cases: Iterable[Case]) -> float | None:
    shared = {name for diff in comparison.compared for name in (diff.id, diff.was)}
    return total_cost(case for case in cases if case["id"] in shared)


RULE = Rule(
    "cost",
    "the cost rose",
    check,
    f"Bring the cost down, or change max_cost_increase {POLICY_CHANGE}.",
    allows,
)
