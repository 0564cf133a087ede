"""What a rule states about itself, and what it returns."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from gate.model.policy import Policy
from gate.model.report import Finding
from gate.support.paths import CONFIG
from gate.verdict.comparison import Comparison

POLICY_CHANGE = f"in a pull request that touches only {CONFIG}"


class Note(NamedTuple):
    """Something worth saying that does not block."""

    message: str
    is_warning: bool = False  # it is said at the top


class Violation(NamedTuple):
    message: str
    # A figure that moved. With `candidate` given, a rule that has `allows` can be accepted.
    base: float | None = None
    candidate: float | None = None
    cases: Sequence[str] = ()  # the ids of the cases to blame
    why: str | None = None  # what to say beside each of them


class Rule(NamedTuple):
    kind: str  # names it in the JSON, in acceptances, and as an option of `casegate accept`
    title: str  # a few words for the headline
    check: Callable[[Comparison, Policy], Iterable[Violation | Note]]
    remedy: str | None = None  # how to unblock
    # Whether an acceptance of the given figure covers this comparison.
    allows: Callable[[Comparison, Policy, float], bool] | None = None

    def finding(self, violation: Violation) -> Finding:
        acceptable = self.allows is not None and violation.candidate is not None
        figures = violation.base, violation.candidate
        return Finding(self.kind, self.title, violation.message, self.remedy, acceptable, *figures)
