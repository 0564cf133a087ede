"""The approved budget, and what has been spent of it."""

import threading
from collections.abc import Iterable, Iterator

from gate.support.errors import Refusal
from gate.support.numbers import EPSILON
from gate.support.paths import CONFIG

RAISE_THE_LIMIT = f"Raise it in a change that touches only {CONFIG}."


class Budget:
    """A suite's budget lies `within` the whole check's. Suites may spend side by side."""

    def __init__(self, limit: float | None, owner: str, within: "Budget | None" = None) -> None:
        self.limit, self.owner, self._within = limit, owner, within
        self._lock: threading.RLock = within._lock if within else threading.RLock()
        self._payments: list[float] = []
        self._unpriced = False
        self._lacks: dict[str, None] = {}
        # For each suite's launch under way: what it is expected to cost, and has cost so far.
        self._reserved: dict[Budget, float] = {}
        self._running: dict[Budget, float] = {}

    def _chain(self) -> Iterator["Budget"]:
        yield self
        if self._within:
            yield from self._within._chain()

    @property
    def spent(self) -> float | None:
        return sum(self._payments) if self._payments else None

    @property
    def least_limit(self) -> float | None:
        return min((one.limit for one in self._chain() if one.limit is not None), default=None)

    def pay(self, cost: float | None, lacks: Iterable[str] = ()) -> None:
        """Take the cost of a launch in the place of its reservation. None is an unknown cost."""
        with self._lock:
            self.release()
            self._unpriced |= cost is None
            self._lacks |= dict.fromkeys(lacks)
            for budget in self._chain():
                budget._payments += [] if cost is None else [cost]

    def release(self) -> None:
        with self._lock:
            for budget in self._chain():
                budget._reserved.pop(self, None)
                budget._running.pop(self, None)

    def why_refused(self, cost: float | None) -> str | None:
        """Say why a step of this cost must not start. An unknown cost starts until the limit."""
        with self._lock:
            for budget in self._chain():
                others = sum(held for one, held in budget._reserved.items() if one is not self)
                taken, limit = (budget.spent or 0.0) + others, budget.limit
                if limit is None or cost == 0:
                    continue
                if taken + (cost or 0) > limit + EPSILON or taken >= limit:
                    expected = "an unknown amount" if cost is None else f"about ${cost:.4g}"
                    return (
                        f"{budget._name} does not allow it: ${taken:.4g} is spent and the next "
                        f"step costs {expected}."
                    )
        return None

    def reserve(self, cost: float | None) -> str | None:
        """Hold that much for this suite's next launch, or say why it must not start."""
        with self._lock:
            if reason := self.why_refused(cost):
                return reason
            for budget in self._chain():
                budget._reserved[self] = cost or 0.0
        return None

    def require(self, cost: float | None, cure: str) -> None:
        _refuse(self.why_refused(cost), cure)

    def require_reservation(self, cost: float | None, cure: str) -> None:
        _refuse(self.reserve(cost), cure)

    def why_stop(self, so_far: float) -> str | None:
        """Note what the launch under way has cost, and say why it must end, if it must."""
        with self._lock:
            for budget in self._chain():
                budget._running[self] = so_far
                budget._reserved[self] = max(so_far, budget._reserved.get(self, 0.0))
            for budget in self._chain():
                if budget._is_passed_by((budget.spent or 0.0) + sum(budget._running.values())):
                    return f"it passed {budget._name}"
        return None

    def warnings(self) -> list[str]:
        """Say which limits were passed, or could not act."""
        said = []
        for budget in (one for one in self._chain() if one.limit is not None):
            if budget._is_passed_by(budget.spent or 0.0):
                said.append(f"{budget._name} was passed: ${budget.spent:.4g} was spent.")
            elif self._unpriced and self.spent is None:
                said.append(f"{budget._name} cannot act: the runner reports no cost.")
            elif self._lacks:
                said.append(f"{budget._name} sees only part of the cost.")
            if self._lacks:
                said[-1] += f" It lacks {', '.join(self._lacks)}; see `[prices]` in {CONFIG}."
        return said

    def _is_passed_by(self, amount: float) -> bool:
        return self.limit is not None and amount > self.limit + EPSILON

    @property
    def _name(self) -> str:
        return f"max_cost_usd = {self.limit:g} for {self.owner}"


def _refuse(reason: str | None, cure: str) -> None:
    if reason:
        raise Refusal(f"Not started. {reason} {cure}")
