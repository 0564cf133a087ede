"""What a suite must achieve and may spend. A check takes this from the base commit."""

from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Annotated

from annotated_types import Ge, Gt, Le

Share = Annotated[float, Ge(0), Le(1)]
Amount = Annotated[float, Ge(0)]
Count = Annotated[int, Ge(0)]


@dataclass(frozen=True, kw_only=True)
class Policy:
    tolerance: Share = 0.0
    min_score: Share | None = None
    must_pass: tuple[str, ...] = ()
    scored_errors: tuple[str, ...] = ()
    require_review: bool = False
    retry_errors: Count = 2
    max_runs: Annotated[float, Ge(1), Le(1000)] = 4
    max_cost_usd: Amount | None = None
    max_cost_increase: Amount | None = None
    max_age_hours: Amount = 168
    max_appeals: Count = 2
    timeout_minutes: Annotated[float, Gt(0)] = 300


def matches(name: str, pattern: str) -> bool:
    """Return True if the glob covers the name, or is the name: test[a] is no glob of itself."""
    return name == pattern or fnmatchcase(name, pattern)
