"""A suite and its cases over the default branch's commits. `casegate history` shows these."""

from collections.abc import Sequence
from typing import NamedTuple

from gate.model.history_log import Event, Update
from gate.model.run import WHOLE_ROLES
from gate.support.numbers import mean, mean_or_none


class Point(NamedTuple):
    """What one update recorded of a case, or of the whole suite."""

    update: Update
    trials: list[float]  # a case's scores, or the suite's mean in each whole run
    events: dict[str, Event]  # by case

    @property
    def mean(self) -> float | None:
        return mean_or_none(self.trials)


def suite_points(updates: Sequence[Update]) -> list[Point]:
    """Return a point for each update. Extra trials follow doubts, so they would bias the mean."""
    points = []
    for update in updates:
        whole = [one for one in update.observations if one.role in WHOLE_ROLES and one.scores]
        points.append(Point(update, [mean(one.scores.values()) for one in whole], update.events))
    return points
