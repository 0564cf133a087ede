"""A history as JSON. Every key here is public."""

from collections.abc import Sequence
from typing import Any

from gate.model.history_log import THE_SUITE
from gate.model.samples import Sample
from gate.model.trend import CaseRecord, CaseTrend, Point, SuiteTrend

FORMAT = 1
Data = dict[str, Any]


def as_data(trends: Sequence[SuiteTrend]) -> Data:
    return {"format": FORMAT, "suites": [_suite(trend) for trend in trends]}


def _suite(trend: SuiteTrend) -> Data:
    chosen = trend.chosen
    return {
        "name": trend.name,
        "damaged_updates": trend.damaged,
        "known": [
            {"id": one.id, "level": one.level, "now": one.now, "began": one.began}
            for one in trend.known
        ],
        "updates": [_update(point) for point in trend.points],
        "cases": [_record(chosen)] if chosen else [_case(case) for case in trend.cases],
    }


def _update(point: Point) -> Data:
    update = point.update
    return {
        "number": update.number,
        "commit": update.commit,
        "time": update.time,
        "subject": update.subject,
        "model": update.model,
        "mean": point.mean,
        "events": [
            {"id": None if name == THE_SUITE else name, "event": event}
            for name, event in point.events.items()
        ],
    }


def _case(case: CaseTrend) -> Data:
    return {
        "id": case.id,
        "state": case.state,
        "level": case.level,
        "history": case.history,
        "means": case.means,
    }


def _record(record: CaseRecord) -> Data:
    return _case(record.trend) | {
        "trials": [point.trials for point in record.points],
        "passing": _sample(record.passing),
        "failing": _sample(record.failing),
    }


def _sample(sample: Sample | None) -> Data | None:
    if sample is None:
        return None
    return {"commit": sample.commit, "update": sample.update, "case": sample.case}
