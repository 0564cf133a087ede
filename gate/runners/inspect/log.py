"""Reads one Inspect log: its samples, the ones that it lost, and its epochs."""

from collections import Counter, defaultdict
from typing import Any

from gate.model.case import SKIPPED, Case, mark_incomplete
from gate.runners.inspect.files import Log
from gate.runners.inspect.reducers import reduce_epochs, reduced_scores, reducer_of
from gate.runners.inspect.sample import read_sample
from gate.runners.protocol import Reading
from gate.runners.shared.measures import MALFORMED, unreadable
from gate.support.files import MAX_CASES

SEPARATOR = " > "


def read_log(log: Log, *, fresh_cache: bool) -> Reading:
    spec = log.spec
    reading = Reading([], model=spec.get("model"))
    entries = 0
    for sample in log.samples:
        entries += 1
        if isinstance(sample, dict) and "id" in sample and type(sample.get("epoch")) is int:
            reading.cases.append(_read_entry(log, sample, fresh_cache))
    status = log.header.get("status")
    if status != "success":
        reason = (log.header.get("error") or {}).get("message") or status or "it was stopped"
        reading.problems.append(f"The Inspect task {log.name} did not finish: {reason}")
        reading.crashed = True
    _add_lost_samples(reading, log, entries)
    _combine_epochs(reading, log)
    if log.name != spec["task"]:  # Inspect runs a chosen sample in every variant of its task
        for case in reading.cases:
            case["group"] = spec["task"] + case["id"].removeprefix(log.name)
    return reading


def _id(log: Log, sample_id: object) -> str:
    return f"{log.name}{SEPARATOR}{sample_id}"


def _read_entry(log: Log, sample: dict[str, Any], fresh_cache: bool) -> Case:
    id = _id(log, sample["id"])
    try:
        case = read_sample(id, sample, log.spec, fresh_cache=fresh_cache)
    except MALFORMED as error:
        case = unreadable({"id": id}, error)
    case["repeat"] = sample["epoch"] - 1
    return case


def _epochs(log: Log) -> int:
    return int(log.spec["config"].get("epochs") or 1)


def _early_stops(log: Log) -> set[tuple[str, int]]:
    """Return the id and repeat of each epoch that the task's own early stopping left out."""
    stopping = (log.header.get("results") or {}).get("early_stopping") or {}
    return {(_id(log, stop["id"]), stop["epoch"] - 1) for stop in stopping.get("early_stops", ())}


def _add_lost_samples(reading: Reading, log: Log, entries: int) -> None:
    """Add a case for each planned sample with no result, or a problem if they cannot be named."""
    planned = [_id(log, sample_id) for sample_id in log.spec["dataset"].get("sample_ids") or ()]
    stated = (log.header.get("results") or {}).get("total_samples") or 0
    expected = max(len(planned) * _epochs(log) or stated, entries)
    known = {(case["id"], case["repeat"]) for case in reading.cases} | _early_stops(log)
    # Other writers of this format list ids that are not the samples' own, so the count decides.
    reading.lists_all = (
        bool(planned) and expected <= MAX_CASES and {id for id, _ in known} <= set(planned)
    )
    if reading.lists_all:
        for id in planned:
            for repeat in range(_epochs(log)):
                if (id, repeat) not in known:
                    message = "The log has no readable result for this sample."
                    case: Case = {"id": id, "repeat": repeat}
                    reading.cases.append(mark_incomplete(case, "Unfinished", message))
    elif len(reading.cases) + len(_early_stops(log)) < expected:
        reading.problems.append(
            f"The log of {log.name} holds {len(reading.cases)} of its {expected} samples."
        )
        reading.crashed = True


def _combine_epochs(reading: Reading, log: Log) -> None:
    """Say how many repeats each case has, or reduce them to one where Inspect does."""
    stopped = Counter(id for id, _ in _early_stops(log))
    by_id: defaultdict[str, list[Case]] = defaultdict(list)
    for case in sorted(reading.cases, key=lambda case: case["repeat"]):
        case["repeats"] = _epochs(log) - stopped[case["id"]]
        if stopped[case["id"]]:
            case["repeat"] = len(by_id[case["id"]])
        by_id[case["id"]].append(case)
    reducer = reducer_of(log.spec)
    reduced = reduced_scores(log.header, reducer) if reducer else {}
    # A finished log has no reductions when its metrics take every epoch by itself.
    if reducer and (reduced or reading.crashed):
        by_case = {_id(log, sample_id): scores for sample_id, scores in reduced.items()}
        reading.cases = [reduce_epochs(epochs, by_case.get(id)) for id, epochs in by_id.items()]
    for id in sorted(stopped.keys() - by_id.keys()):
        message = "The task's early stopping left it out."
        reading.cases.append(mark_incomplete({"id": id, "repeats": 1}, SKIPPED, message))
