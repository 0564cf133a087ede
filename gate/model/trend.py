"""A suite and its cases over the default branch's commits. `casegate history` shows these."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

from gate.model.history_log import Event, Update
from gate.model.report import KnownRegression
from gate.model.run import WHOLE_ROLES
from gate.model.samples import Sample
from gate.support.numbers import mean, mean_or_none

# Worst first. A case is in the first state that fits it.
State = Literal["regressed", "always-failing", "too-noisy", "flaky", "steady", "removed"]
STATES: tuple[State, ...] = get_args(State)


class Point(NamedTuple):
    """What one update recorded of a case, or of the whole suite."""

    update: Update
    trials: list[float]  # a case's scores, or the suite's mean in each whole run
    events: dict[str, Event]  # by case

    @property
    def mean(self) -> float | None:
        return mean_or_none(self.trials)


class CaseTrend(NamedTuple):
    id: str
    state: State
    level: float | None  # what a check holds it to
    history: list[float]  # the scores that give its level
    means: list[float | None]  # one for each update


@dataclass(frozen=True)
class CaseRecord:
    """All that the history holds of one case."""

    trend: CaseTrend
    points: list[Point]
    passing: Sample | None  # its latest sample of each kind
    failing: Sample | None


@dataclass(frozen=True)
class SuiteTrend:
    name: str
    points: list[Point]  # oldest first
    cases: list[CaseTrend]  # worst first
    known: list[KnownRegression]
    damaged: int = 0  # updates that could not be read
    chosen: CaseRecord | None = None  # the one case that was asked for

    @property
    def shown(self) -> list[Point]:
        """Return the points of the chosen case, else those of the suite."""
        return self.chosen.points if self.chosen else self.points


def moved(points: Sequence[Point]) -> list[Point]:
    """Return the points where a level moved, latest first."""
    return [point for point in reversed(points) if point.events]


def case_points(updates: Sequence[Update], name: str) -> list[Point]:
    points = []
    for update in updates:
        trials = [one.scores[name] for one in update.observations if name in one.scores]
        events = {name: update.events[name]} if name in update.events else {}
        points.append(Point(update, trials, events))
    return points


def case_means(update: Update) -> dict[str, float]:
    """Return the mean of each case that the update measured."""
    means: dict[str, float] = {}
    repeated: set[str] = set()
    for observation in update.observations:
        repeated |= means.keys() & observation.scores.keys()
        means |= observation.scores
    for name in repeated:
        means[name] = mean([one.scores[name] for one in update.observations if name in one.scores])
    return means


def suite_points(updates: Sequence[Update]) -> list[Point]:
    """Return a point for each update. Extra trials follow doubts, so they would bias the mean."""
    points = []
    for update in updates:
        whole = [one for one in update.observations if one.role in WHOLE_ROLES and one.scores]
        points.append(Point(update, [mean(one.scores.values()) for one in whole], update.events))
    return points
