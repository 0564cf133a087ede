"""Looks through main's log for a fall that no single check could see, and for where it began."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from math import sqrt
from typing import NamedTuple

from gate.stats.summary import pooled_variance
from gate.support.numbers import EPSILON, mean

Timeline = Sequence[tuple[int, float]]  # an update's number and a score, oldest first
Span = tuple[int, int]  # the first and last update among which a fall probably began

SUSPECT_ERRORS = 3.5


class Suspects(NamedTuple):
    cases: dict[str, Span]
    suite: Span | None


def suspects(
    scores: Mapping[str, Timeline],
    verdicts: Mapping[str, Mapping[str, Timeline]],
    tolerance: float,
    dispersion: float | None,
) -> Suspects:
    """Return what has probably fallen, and is worth measuring afresh."""
    cases = {
        case: onset(series)
        for case, timeline in scores.items()
        for series in (*verdicts.get(case, {}).values(), timeline)
        if _fall(series, tolerance)[0] > SUSPECT_ERRORS
    }
    fell = _fall(_means(scores), tolerance)[0] > SUSPECT_ERRORS
    return Suspects(cases, suite_onset(scores) if fell else None)


def onset(timeline: Timeline) -> Span:
    """Return the updates among which a known fall probably began."""
    update = _fall(timeline, 0.0)[1]
    return update, update


def suite_onset(scores: Mapping[str, Timeline]) -> Span:
    """Return the updates among which a known fall of the suite probably began."""
    return onset(_means(scores))


def _means(scores: Mapping[str, Timeline]) -> Timeline:
    by_update = defaultdict(list)
    for timeline in scores.values():
        level = mean([score for _, score in timeline])
        for update, score in timeline:
            by_update[update].append(score - level)
    return [(update, mean(own)) for update, own in sorted(by_update.items())]


def _fall(timeline: Timeline, tolerance: float) -> tuple[float, int]:
    values = [score for _, score in timeline]
    found = [(0.0, timeline[-1][0] if timeline else 0)]
    deviation = sqrt(pooled_variance(values)) if values else 0.0
    for split in range(2, len(values)):
        drop = mean(values[:split]) - mean(values[split:])
        if timeline[split][0] > timeline[split - 1][0] and drop > tolerance + EPSILON:
            error = deviation * sqrt(1 / split + 1 / (len(values) - split))
            found.append((drop / error, timeline[split][0]))
    return max(found)
