"""What a suite must achieve and may spend. A check takes this from the base commit."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Annotated, Literal

from gate.support.text import one_form
from gate.support.validation import Limits

Share = Annotated[float, Limits(ge=0, le=1)]
Amount = Annotated[float, Limits(ge=0)]
Count = Annotated[int, Limits(ge=0)]
Scale = tuple[float, float] | dict[str, Share]  # the worst and the best value, or a score a word

TAG = "tag:"
OWN_SCORE = "score"  # under `judges`, this name stands for the case's own score
TEST_SCORE = "test"  # the one judge of a JUnit test, which holds the test's own score


@dataclass(frozen=True, kw_only=True)
class JudgeSetting:
    scale: Scale | None = None
    report_only: bool = False  # shown and compared; never scored, never blocks
    optional: bool = False  # may give no score where it does not apply


NO_SETTING = JudgeSetting()


@dataclass(frozen=True, kw_only=True)
class Price:
    """US dollars for a million tokens."""

    input: Amount
    output: Amount


@dataclass(frozen=True, kw_only=True)
class Policy:
    tolerance: Share = 0.0
    min_score: Share | None = None
    floors: dict[str, Share] = field(default_factory=dict)
    must_pass: tuple[str, ...] = ()
    quarantine: dict[str, Annotated[str, Limits(min_length=1)]] = field(
        default_factory=dict
    )  # with reasons
    judges: dict[str, JudgeSetting] = field(default_factory=dict)
    assertions: Literal["incomplete", "score"] = "incomplete"
    failing_errors: tuple[str, ...] = ()
    scored_errors: tuple[str, ...] = ()
    require_review: bool = False
    keep_outputs: bool = True  # the history holds samples of what the agent said
    retry_errors: Count = 2
    max_runs: Annotated[float, Limits(ge=1, le=1000)] = 4
    max_cost_usd: Amount | None = None
    max_cost_increase: Amount | None = None
    max_token_increase: Amount | None = None
    max_duration_increase: Amount | None = None
    max_age_hours: Amount = 168
    max_appeals: Count = 2
    timeout_minutes: Annotated[float, Limits(gt=0)] = 300
    prices: dict[str, Price] = field(default_factory=dict)  # the config's, which all suites share

    def setting_for(self, judge: str) -> JudgeSetting:
        """Return the setting under the judge's own name, else under the first glob that fits."""
        if judge in self.judges:
            return self.judges[judge]
        if judge == TEST_SCORE and OWN_SCORE in self.judges:
            return self.judges[OWN_SCORE]
        if namesake := re.fullmatch(r"(.*) #\d+", judge):
            return self.setting_for(namesake[1])
        fitting = (setting for glob, setting in self.judges.items() if matches(judge, glob))
        return next(fitting, NO_SETTING)

    def quarantine_reason(self, name: str, tags: Collection[str]) -> str | None:
        for pattern, reason in self.quarantine.items():
            if selects(pattern, name, tags):
                return reason
        return None


def selects(pattern: str, name: str, tags: Collection[str] = ()) -> bool:
    """Return True if a glob of ids, or `tag:NAME`, selects the case."""
    if pattern.startswith(TAG) and any(matches(tag, pattern[len(TAG) :]) for tag in tags):
        return True
    return matches(name, pattern)


def matches(name: str, glob: str) -> bool:
    name, glob = one_form(name), one_form(glob)
    return name == glob or fnmatchcase(name, glob)  # an id such as test[a] is no glob of itself
