"""The phrases that the formats of a history share. They are raw text, which a template escapes."""

from collections import Counter
from collections.abc import Mapping, Sequence

from gate.model.case import Case
from gate.model.history_log import THE_SUITE, Event
from gate.model.report import KnownRegression
from gate.model.trend import CaseTrend, Point, State, SuiteTrend
from gate.report.changes import as_text, tool_call_lines
from gate.report.phrases import failings, known_fall, number, plural, trials_in_words

MOST_NAMED = 3
MOST_LISTED_TRIALS = 10
STATE_WORDS: dict[State, str] = {
    "regressed": "regressed on main",
    "always-failing": "always failing",
    "too-noisy": "too noisy to protect",
    "flaky": "flaky",
    "steady": "steady",
    "removed": "removed",
}
STATE_MEANINGS: dict[State, str] = {
    "regressed": "Not protected until main passes again, or the fall is accepted.",
    "always-failing": "No recent trial passed. Fix the agent or the case.",
    "too-noisy": "Failures are so common that a check would likely miss a total break.",
    "flaky": "The score varies from trial to trial, and a check allows for that.",
    "steady": "Every recent trial scored the same.",
    "removed": "No longer in the suite.",
}
# Worst first.
EVENT_WORDS: dict[Event, str] = {
    "regressed": "found regressed",  # it may have begun in an earlier merge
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


def moves_in_a_line(events: Mapping[str, Event]) -> str:
    parts = (f"{said}: {', '.join(names)}" if names else said for said, names in moves(events))
    return "; ".join(parts)


def worst(events: Mapping[str, Event]) -> Event | None:
    kinds = set(events.values())
    return next((kind for kind in EVENT_WORDS if kind in kinds), None)


def day(time: str) -> str:
    return time[:10]


def span(trend: SuiteTrend) -> str:
    """Say which updates are shown."""
    if not trend.points:
        return "no updates that can be read"
    first, last = (day(point.update.time) for point in (trend.points[0], trend.points[-1]))
    days = f"on {first}" if first == last else f"from {first} to {last}"
    return f"{plural(len(trend.points), 'update')} {days}"


def course(points: Sequence[Point]) -> str:
    """Say where the mean began and ended, and how far it went between."""
    means = [point.mean for point in points if point.mean is not None]
    if not means:
        return "not measured in these updates"
    if min(means) == max(means):
        return f"mean {number(means[0])}"
    ends = f"{number(means[0])} → {number(means[-1])}"
    return f"mean {ends}, lowest {number(min(means))}, highest {number(max(means))}"


def counts(trend: SuiteTrend) -> str:
    states = Counter(case.state for case in trend.cases)
    return ", ".join(f"{count:,} {STATE_WORDS[state]}" for state, count in states.items())


def level(case: CaseTrend) -> str:
    if not case.history:
        return "-"
    return trials_in_words(case.history) + (" before it fell" if case.state == "regressed" else "")


def standing(case: CaseTrend) -> str:
    state = f"{STATE_WORDS[case.state].capitalize()}. {STATE_MEANINGS[case.state]}"
    return f"{state} Its level: {level(case)}." if case.history else state


def sample(case: Case) -> list[tuple[str, str]]:
    """Return the parts that a sample has, each with its title."""
    parts = [
        ("Input", as_text(case.get("input"))),
        ("Tool calls", "\n".join(tool_call_lines(case))),
        ("Answer", as_text(case.get("output"))),
        ("Judges", "\n".join(_judged(*failing) for failing in failings(case))),
    ]
    return [(title, text) for title, text in parts if text]


def _judged(name: str, result: str, reasoning: str) -> str:
    return as_text(f"{name} {result}: {reasoning}".removesuffix(": "))


def trials(point: Point) -> str:
    if not point.trials:
        return "not measured"
    if len(point.trials) > MOST_LISTED_TRIALS:
        return trials_in_words(point.trials)
    return " ".join(map(number, point.trials))


def event(point: Point) -> str:
    """Return what happened at a point of one case."""
    return "".join(EVENT_WORDS[kind] for kind in point.events.values())


def cautions(trend: SuiteTrend) -> list[str]:
    """Say what is not protected, and what is missing from the picture."""
    said = [
        known_regression(one)
        for one in trend.known
        if not trend.chosen or one.id == trend.chosen.trend.id
    ]
    if trend.damaged:
        said.append(f"{plural(trend.damaged, 'update')} could not be read, and so cannot be shown.")
    return said


def known_regression(known: KnownRegression) -> str:
    return f"Not protected: {known.id or 'the suite as a whole'}, {known_fall(known)}."
