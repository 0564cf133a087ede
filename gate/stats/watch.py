"""Looks through main's log for a fall that no single check could see, and for where it began.

The log is searched after every merge, so what is found is only a suspicion: a recheck decides.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import takewhile
from typing import NamedTuple

from gate.stats.onset import Fall, best_fall, split
from gate.stats.onset import Span as Span
from gate.stats.onset import Timeline as Timeline
from gate.stats.rank_sum import rank_p_value, tally
from gate.stats.suite_test import balanced, case_weights, shortfall
from gate.stats.summary import Scores, is_pass_fail, varies
from gate.support.numbers import EPSILON, mean

CASE_LEVEL, UNSEEN = 0.03, 15  # shared by the scores and verdicts that vary, and a few more
GRADED_DISCOUNT = 4
# A graded series that a fall explains this well needs no p-value, which a short one cannot have.
PLAIN_FALL = 0.85
SUITE_P_VALUE = 0.002
RISE_P_VALUE, LEAST_RISE = 0.005, 0.25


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
    varying = [
        (case, timeline)
        for case, own in scores.items()
        for timeline in dict.fromkeys(map(tuple, (own, *verdicts.get(case, {}).values())))
        if timeline and varies([score for _, score in timeline])
    ]
    threshold = CASE_LEVEL / (len(varying) + UNSEEN)
    cases: dict[str, Span] = {}
    for case, timeline in varying:
        if case not in cases and (span := _suspect_case(timeline, tolerance, threshold)):
            cases[case] = span
    others = {case: timeline for case, timeline in scores.items() if case not in cases}
    return Suspects(cases, _suspect_suite(others, tolerance, dispersion or 1.0))


def onset(timeline: Timeline) -> Span:
    """Return the updates among which a known fall probably began; the latest, if none shows."""
    fall = best_fall(timeline)
    latest = timeline[-1][0] if timeline else 0
    return fall.span if fall else (latest, latest)


def suite_onset(scores: Mapping[str, Timeline]) -> Span:
    """Return the updates among which a known fall of the suite probably began."""
    runs = _whole_runs(scores)
    return onset(_totals(runs, case_weights(_scores_of(runs))))


def _suspect_case(timeline: Timeline, tolerance: float, threshold: float) -> Span | None:
    earlier, latest = split(timeline, timeline[-1][0])
    if not earlier or mean(latest) >= mean(earlier):  # most cases end here, which saves the fit
        return None
    fall = best_fall(timeline)
    if fall is None or not _lasts(timeline, fall, tolerance):
        return None
    before, after = split(timeline, fall.step)
    if not is_pass_fail(before + after):
        if fall.explained >= PLAIN_FALL:
            return fall.span
        threshold /= GRADED_DISCOUNT
    return fall.span if rank_p_value(tally(before, after)) <= threshold else None


def _suspect_suite(
    scores: Mapping[str, Timeline], tolerance: float, dispersion: float
) -> Span | None:
    runs = _whole_runs(scores)
    totals = _totals(runs, case_weights(_scores_of(runs)))
    fall = best_fall(totals)
    if fall is None or not _lasts(totals, fall, 0.0):
        return None
    plain_means = _totals(runs, dict.fromkeys(scores, 1 / len(scores)))
    if _present_drop(plain_means, fall) <= tolerance + EPSILON:
        return None
    before = _scores_of({update: own for update, own in runs.items() if update < fall.step})
    after = _scores_of({update: own for update, own in runs.items() if update >= fall.step})
    found = shortfall(before, {case: after[case] for case in after if case in before}, dispersion)
    return fall.span if found.p_value is not None and found.p_value <= SUITE_P_VALUE else None


def _lasts(timeline: Timeline, fall: Fall, tolerance: float) -> bool:
    """Return True if the latest update is beyond the tolerance, and nearer to the lower level.

    So what a recheck has cleared comes back only on new evidence.
    """
    before, after = split(timeline, fall.step)
    return (
        _present_drop(timeline, fall) > max(tolerance, (mean(before) - mean(after)) / 2) + EPSILON
    )


def _present_drop(timeline: Timeline, fall: Fall) -> float:
    return mean(split(timeline, fall.span[0])[0]) - mean(split(timeline, timeline[-1][0])[1])


def _whole_runs(scores: Mapping[str, Timeline]) -> dict[int, Scores]:
    """Return the balanced trials of each update that measured most of the cases of its time."""
    by_update: dict[int, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for case, timeline in scores.items():
        for update, score in timeline:
            by_update[update][case].append(score)
    starts = sorted(timeline[0][0] for timeline in scores.values() if timeline)
    return {
        update: balanced(trials)
        for update, trials in sorted(by_update.items())
        if 2 * len(trials) > bisect_right(starts, update)
    }


def _scores_of(runs: Mapping[int, Scores]) -> Scores:
    scores: dict[str, list[float]] = defaultdict(list)
    for trials in runs.values():
        for case, own in trials.items():
            scores[case].extend(own)
    return dict(scores)


def _totals(runs: Mapping[int, Scores], weights: Mapping[str, float]) -> Timeline:
    """Return each run's weighted total. A case counts from its own mean, so it may be missing."""
    levels = {case: mean(own) for case, own in _scores_of(runs).items()}
    timeline = []
    for update, trials in runs.items():
        totals = [0.0] * max(map(len, trials.values()))
        for case, own in trials.items():
            for run, score in enumerate(own):
                totals[run] += weights[case] * (score - levels[case])
        timeline += [(update, total) for total in totals]
    return timeline


def is_rising(scores: Sequence[float]) -> bool:
    """Return True if the latest scores are all above the earlier mean, for too long to be luck."""
    level = mean(scores)
    streak = sum(1 for _ in takewhile(lambda score: score > level + EPSILON, reversed(scores)))
    earlier = scores[: len(scores) - streak]
    share = (sum(score > level for score in earlier) + 1) / (len(earlier) + 2)
    return streak > 1 and share**streak <= RISE_P_VALUE and mean(earlier) <= 1 - LEAST_RISE
