"""The approved budget, and what has been spent of it."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

from gate.model.case import Case, total_cost
from gate.support.errors import Refusal
from gate.support.numbers import EPSILON
from gate.support.paths import CONFIG

RAISE_THE_LIMIT = f"Raise it in a change that touches only {CONFIG}."


def predict_cost(seen: Mapping[str, Case], wanted: Mapping[str, int] | None) -> float | None:
    """Return what these cases, or all, cost when they were last seen."""
    if wanted is None:
        return total_cost(seen.values())
    return total_cost(seen[name] for name in Counter(wanted).elements() if name in seen)


@dataclass
class Budget:
    limit: float | None
    owner: str
    within: "Budget | None" = None  # the whole check's, around a suite's
    payments: list[float] = field(default_factory=list)  # appending is safe from threads

    @property
    def spent(self) -> float | None:
        return sum(self.payments) if self.payments else None

    def pay(self, cost: float | None) -> None:
        if cost is not None:
            self.payments.append(cost)
            if self.within:
                self.within.pay(cost)

    def why_refused(self, cost: float | None) -> str | None:
        """Say why a step of this cost must not start. An unknown cost starts until the limit."""
        spent = self.spent or 0.0
        if self.limit is not None and (
            spent + (cost or 0) > self.limit + EPSILON or (spent >= self.limit and cost != 0)
        ):
            expected = "an unknown amount" if cost is None else f"about ${cost:.4g}"
            return (
                f"max_cost_usd = {self.limit:g} for {self.owner} does not allow it: "
                f"${spent:.4g} is spent and the next step costs {expected}."
            )
        return self.within.why_refused(cost) if self.within else None

    def require(self, cost: float | None, cure: str) -> None:
        if reason := self.why_refused(cost):
            raise Refusal(f"Not started. {reason} {cure}")
