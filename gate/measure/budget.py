"""The approved budget, and what has been spent of it."""

from dataclasses import dataclass, field

from gate.support.errors import Refusal


@dataclass
class Wallet:
    limit: float | None
    owner: str
    within: "Wallet | None" = None  # the whole check's, around a suite's
    payments: list[float] = field(
        default_factory=list
    )  # appending is safe from suites that run side by side

    @property
    def spent(self) -> float | None:
        return sum(self.payments) if self.payments else None

    def pay(self, cost: float | None) -> None:
        if cost is not None:
            self.payments.append(cost)
            if self.within:
                self.within.pay(cost)

    def objection(self, cost: float | None) -> str | None:
        """Why something with this expected cost must not start. An unknown cost starts until the limit is reached."""
        spent = self.spent or 0.0
        if self.limit is not None and (
            spent + (cost or 0) > self.limit + 1e-9 or (spent >= self.limit and cost != 0)
        ):
            expected = "an unknown amount" if cost is None else f"about ${cost:.4g}"
            return (
                f"max_cost_usd = {self.limit:g} for {self.owner} does not allow it: "
                f"${spent:.4g} is spent and the next step costs {expected}."
            )
        return self.within.objection(cost) if self.within else None

    def require(self, cost: float | None, cure: str) -> None:
        if objection := self.objection(cost):
            raise Refusal(f"Not started. {objection} {cure}")
