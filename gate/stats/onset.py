"""Finds where a series of scores began to fall, whether in one step or slowly."""

from collections.abc import Sequence
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from gate.support.numbers import EPSILON, mean

Timeline = Sequence[tuple[int, float]]  # an update's number and a score, oldest first
Span = tuple[int, int]  # the first and last update among which a fall probably began

# A start is plausible if its fit is within this many residual variances of the best fit.
PLAUSIBLE = 3


class Fall(NamedTuple):
    span: Span
    step: int  # the first update after the single step that fits best
    explained: float  # the share of the variance that the best fit explains


class _Fit(NamedTuple):
    squares: float  # the sum of squares that it explains
    span: Span  # from after the last update at the old level, to the first below it


def best_fall(timeline: Timeline) -> Fall | None:
    """Fit a step and a slope from each update on, by least squares. Return None if none falls."""
    size = len(timeline)
    centre = mean([score for _, score in timeline] or [0.0])
    updates = [
        (update, [centre - score for _, score in own])
        for update, own in groupby(timeline, itemgetter(0))
    ]
    steps, slopes = [], []
    # Sums over the scores from this update on. `x` counts updates since the one before it.
    count, loss, x, x_squared, x_loss = 0, 0.0, 0, 0, 0.0
    for index in range(len(updates) - 1, 0, -1):
        (previous, _), (update, losses) = updates[index - 1], updates[index]
        count, loss, gap = count + len(losses), loss + sum(losses), update - previous
        x_squared += 2 * gap * x + gap * gap * count
        x, x_loss = x + gap * count, x_loss + gap * loss
        span = previous + 1, update
        if loss > EPSILON:
            steps.append(_Fit(loss**2 / (count - count**2 / size), span))
        if x_loss > EPSILON:
            slopes.append(_Fit(x_loss**2 / (x_squared - x**2 / size), span))
    if not steps:
        return None
    total = sum((score - centre) ** 2 for _, score in timeline)
    best = max(steps + slopes).squares
    margin = PLAUSIBLE * max(0.0, total - best) / max(1, size - 2) + EPSILON * best
    spans = [fit.span for fit in steps + slopes if fit.squares >= best - margin]
    return Fall((min(spans)[0], max(spans)[1]), max(steps).span[1], best / total)


def split(timeline: Timeline, update: int) -> tuple[list[float], list[float]]:
    """Return the scores before an update, and those from it on."""
    before = [score for number, score in timeline if number < update]
    return before, [score for _, score in timeline[len(before) :]]
