"""How a history takes in trials. It keeps the first ones: if it rolled, drops would add up."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from gate.model.case import Case, measured_scores
from gate.model.entry import BaselineEntry, entry_scores, first_trials, with_trials
from gate.model.history import SuiteHistory
from gate.model.history_log import THE_SUITE
from gate.stats.summary import varies
from gate.stats.watch import Span
from gate.support.numbers import EPSILON

MOST_HISTORY = 50
_NOISY_START = 4  # trials for a new history, once the suite is seen to vary


def grown(
    history: SuiteHistory, trials: Mapping[str, Sequence[Case]], number: int, tolerance: float
) -> SuiteHistory:
    """Return the history with the trials of that update added."""
    entries = []
    for entry in history.baseline.entries:
        room = max(0, MOST_HISTORY - len(entry_scores(entry)))
        own = trials.get(entry["id"], ())[:room]
        entries.append(
            with_trials(entry, own) if own and not _creeps(entry, own, tolerance) else entry
        )
    info = history.baseline.info
    if any("history" in entry for entry in entries):
        least = _NOISY_START if any(varies(entry_scores(entry)) for entry in entries) else 2
        info = replace(info, trials=max(info.trials or 0, least))
    history = replace(history, baseline=replace(history.baseline, info=info))
    return _with_entries(history, entries, number)


def _creeps(entry: BaselineEntry, trials: Sequence[Case], tolerance: float) -> bool:
    """Return True if a case that never varied is lower, by too little to have been tested."""
    history = entry_scores(entry)
    drop = history[0] - min(measured_scores(trials))
    return not varies(history) and EPSILON < drop <= tolerance + EPSILON


def before_falls(history: SuiteHistory, spans: Mapping[str, Span]) -> SuiteHistory:
    """Return the history without the trials since each fall began. A case's first ones stay."""
    if not spans:
        return history
    entries = []
    for entry in history.baseline.entries:
        joined = history.facts.joined[entry["id"]]
        starts = [spans[name][0] for name in (entry["id"], THE_SUITE) if name in spans]
        earlier = sum(number < min(starts) for number in joined) if starts else len(joined)
        entries.append(first_trials(entry, max(earlier, joined.count(joined[0]))))
    return _with_entries(history, entries, history.facts.number)


def _with_entries(history: SuiteHistory, entries: list[BaselineEntry], number: int) -> SuiteHistory:
    joined = {}
    for entry in entries:
        count = len(entry_scores(entry))
        joined[entry["id"]] = (history.facts.joined[entry["id"]] + [number] * count)[:count]
    return replace(history, baseline=history.baseline.with_entries(entries)).with_facts(
        joined=joined
    )
