"""Scores and usage, in the shapes that several runners share."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any, cast

from gate.model.case import Case, Score, Tokens


def numbered(names: Iterable[str]) -> list[str]:
    """Tells namesakes apart: the second `contains` becomes `contains 2`."""
    seen: Counter[str] = Counter()
    distinct = []
    for name in names:
        seen[name] += 1
        distinct.append(name if seen[name] == 1 else f"{name} {seen[name]}")
    return distinct


def judges(found: Iterable[tuple[str, Any, Any]]) -> list[Score]:
    """From each judge's name, score and reasoning."""
    rows = list(found)
    return [
        {"name": name, "score": score, "reasoning": None if reasoning is None else str(reasoning)}
        for name, (_, score, reasoning) in zip(numbered(row[0] for row in rows), rows, strict=True)
    ]


def number(text: str) -> Any:
    """Text that is not a number stays text, so that the case is reported with the bad value."""
    try:
        return float(text)
    except ValueError:
        return text


def tokens(
    parts: Iterable[Mapping[str, Any] | None], input_key: str, output_key: str, cost_key: str
) -> Tokens:
    """Adds up the parts' usage. What no part states stays unknown; it does not become 0."""
    total: dict[str, Any] = {}
    for part in filter(None, parts):
        for ours, theirs in (
            ("input_tokens", input_key),
            ("output_tokens", output_key),
            ("cost_usd", cost_key),
        ):
            value: Any = part.get(theirs)
            if type(value) in (int, float) and 0 <= value < float("inf"):
                total[ours] = total.get(ours, 0) + (value if ours == "cost_usd" else int(value))
    return cast(Tokens, total)


def set_usage(case: Case, agent: Tokens, verifier: Tokens | None = None) -> None:
    if verifier and any(verifier.values()):
        case["usage"] = {"agent": agent or None, "verifier": verifier}
    elif agent:
        case["usage"] = {"agent": agent}


def joined(names: Iterable[str | None]) -> str | None:
    """The models or agents of a run, as one label."""
    return ", ".join(sorted(set(filter(None, names)))) or None
