"""The phrases that the formats of a history share. They are raw text, which a template escapes."""

from collections.abc import Mapping

from gate.model.history_log import THE_SUITE, Event
from gate.report.phrases import plural

MOST_NAMED = 3
# Worst first.
EVENT_WORDS: dict[Event, str] = {
    "regressed": "regressed",
    "accepted": "accepted lower",
    "removed": "removed",
    "recovered": "recovered",
    "improved": "improved",
    "redefined": "redefined",
    "remeasured": "measured anew",
    "new": "new",
}


def moves(events: Mapping[str, Event]) -> list[tuple[str, list[str]]]:
    """Return each kind of event, worst first: its words, and the cases where they are few."""
    said: list[tuple[str, list[str]]] = []
    for kind, words in EVENT_WORDS.items():
        names = sorted(name for name, event in events.items() if event == kind)
        if THE_SUITE in names:
            names.remove(THE_SUITE)
            said.append((f"the suite {words}", []))
        if len(names) > MOST_NAMED:
            said.append((f"{plural(len(names), 'case')} {words}", []))
        elif names:
            said.append((words, names))
    return said


def worst(events: Mapping[str, Event]) -> Event | None:
    kinds = set(events.values())
    return next((kind for kind in EVENT_WORDS if kind in kinds), None)


def day(time: str) -> str:
    return time[:10]
