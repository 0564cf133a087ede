"""Draws scores over the default branch's commits, as a chart or as a sparkline."""

from collections.abc import Sequence
from math import ceil, floor
from typing import NamedTuple

from gate.model.trend import Point
from gate.report import history_phrases
from gate.report.templating import fill
from gate.support.numbers import mean_or_none
from gate.support.secrets import Redactor

_BARS = "▁▂▃▄▅▆▇█"
LEFT, RIGHT, TOP, BOTTOM = 44, 708, 16, 168
# These read on a light page and on a dark one, since an image cannot tell which it is on.
_RED, _AMBER, _GREEN, _GREY = "#e5534b", "#c69026", "#2da44e", "#848d97"
_COLOURS = {"regressed": _RED, "accepted": _AMBER, "recovered": _GREEN, "improved": _GREEN}


class _Mark(NamedTuple):
    """An update at which a level moved."""

    x: float
    colour: str
    point: Point


def chart(points: Sequence[Point], title: str, redactor: Redactor) -> str:
    """Return a line through the points' means, with a mark wherever a level moved."""
    step = (RIGHT - LEFT) / max(len(points) - 1, 1)
    places = [round(LEFT + position * step, 1) for position in range(len(points))]
    means = {x: point.mean for x, point in zip(places, points, strict=True)}
    known = {x: score for x, score in means.items() if score is not None}
    low, high = _axis(list(known.values()))

    def height(score: float) -> int:
        return round(BOTTOM - (score - low) / (high - low) * (BOTTOM - TOP))

    marks = [
        _Mark(x, _COLOURS.get(event, _GREY), point)
        for x, point in zip(places, points, strict=True)
        if (event := history_phrases.worst(point.events))
    ]
    return fill(
        "history/chart.svg.j2",
        redactor,
        words=history_phrases,
        title=title,
        points=points,
        line=[(x, height(score)) for x, score in known.items()],
        ticks=[(score, height(score)) for score in (low, (low + high) / 2, high)],
        marks=marks,
        box={"left": LEFT, "right": RIGHT, "top": TOP, "bottom": BOTTOM},
    )


def sparkline(means: Sequence[float | None], width: int, *, zoomed: bool = False) -> str:
    """Return a bar for each stretch of updates, on a scale of 0 to 1 unless it is zoomed."""
    scores = _stretches(means, width)
    low, high = _axis([one for one in scores if one is not None]) if zoomed else (0, 1)
    top = len(_BARS) - 1
    return "".join(
        "·" if score is None else _BARS[round((score - low) / (high - low) * top)]
        for score in scores
    )


def small_line(means: Sequence[float | None], width: int) -> str:
    """Return the points of an SVG line in a box of 100 by 20, on a scale of 0 to 1."""
    scores = _stretches(means, width)
    return " ".join(
        f"{100 * edge / len(scores):.0f},{20 - 20 * score:.0f}"
        for position, score in enumerate(scores)
        if score is not None
        for edge in (position, position + 1)
    )


def _stretches(means: Sequence[float | None], most: int) -> list[float | None]:
    """Return at most so many means, each of a stretch of neighbouring updates."""
    count = min(most, len(means))
    parts = (
        means[len(means) * at // count : len(means) * (at + 1) // count] for at in range(count)
    )
    return [mean_or_none([one for one in part if one is not None]) for part in parts]


def _axis(scores: list[float]) -> tuple[float, float]:
    """Return the ends of the axis in tenths. It spans 0.2 at least, so that noise looks small."""
    low, high = floor(min(scores, default=0) * 10), ceil(max(scores, default=1) * 10)
    low = max(min(low, high - 2), 0)
    return low / 10, max(high, low + 2) / 10
