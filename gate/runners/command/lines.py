"""Reads casegate's own JSON Lines: a case a line, and perhaps {"done": true} after the last."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from gate.model.case import Case, mark_incomplete
from gate.model.salvage import UNREADABLE
from gate.runners.protocol import Reading, Source
from gate.runners.shared.failures import note_damage
from gate.runners.shared.measures import is_amount, objects
from gate.support.errors import Refusal
from gate.support.files import MAX_CASES, REPLACEMENT, parse_json

_FIRST_LINES = 100
_START_OF_CASE = re.compile(r'\{\s*"id"\s*:\s*("(?:[^"\\]|\\.)+"|\d+)\s*,')


def first_objects(source: Source) -> Iterator[dict[str, Any]]:
    """Yield the objects on the file's first lines, passing over any damaged line."""
    if source.document:
        yield source.document
    elif source.path.is_file():
        with suppress(Refusal):
            for line in islice(re.finditer(r"(?m)^[ \t]*\{.*", source.text), _FIRST_LINES):
                yield _object_in(line[0])


def _object_in(line: str) -> dict[str, Any]:
    try:
        parsed = parse_json(line, "A line")
    except Refusal:
        return {}
    return parsed if isinstance(parsed, dict) else {}


def has_result(line: dict[str, Any]) -> bool:
    """Return True for a case with an outcome. Datasets, batches and logs have ids too."""
    judges = line.get("scores")
    return "id" in line and (
        "score" in line
        or isinstance(line.get("passed"), bool)
        or isinstance(line.get("error"), str)
        or (isinstance(judges, list) and all(isinstance(judge, dict) for judge in judges))
    )


def is_done(line: dict[str, Any]) -> bool:
    return "id" not in line and line.get("done") is True


def ends_done(source: Source) -> bool:
    return is_done(_object_in(source.text.rstrip().rpartition("\n")[2]))


def read_lines(source: Source) -> Reading:
    if source.text.count("\n") > 2 * MAX_CASES:
        raise Refusal(
            f"{source.path} holds more than the limit of {MAX_CASES:,} cases. Split the suite."
        )
    # Only "\n" ends a line: JSON strings may hold the other characters that splitlines() breaks at.
    lines = [source.text] if source.document else source.text.split("\n")
    reading = Reading([])
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            parsed = _parse_line(line, f"Line {number} of the results")
        except Refusal as refusal:
            # A last line with no end was cut off, and more cases may have been due.
            id = _id_of_damaged(line) if number < len(lines) else None
            if id:
                reading.cases.append(mark_incomplete({"id": id}, UNREADABLE, str(refusal)))
            else:
                note_damage(reading, str(refusal))
            continue
        if not is_done(parsed):
            reading.cases.append(_as_case(parsed, line))
        if "model" in parsed and not reading.model:
            reading.model = _models(parsed).get("agent")
    return reading


def _parse_line(line: str, name: str) -> Any:
    try:
        parsed = parse_json(line, name)
    except Refusal as refusal:
        raise Refusal(str(refusal).replace("at line 1 column", "at column")) from refusal
    if isinstance(parsed, dict) and (parsed.get("id") not in (None, "") or is_done(parsed)):
        return parsed
    raise Refusal(
        f'{name} has no "id". Write one object a line, such as {{"id": "refund", "score": 1}}.'
    )


def _id_of_damaged(line: str) -> str | None:
    """Return the id that a damaged line starts with, unless a second case may have run into it."""
    start = _START_OF_CASE.match(line.lstrip())
    if not start or line.count('"id"') > 1:
        return None
    id = _object_in(f'{{"id": {start[1]}}}').get("id")
    return None if id is None else str(id)


def _as_case(parsed: Any, line: str) -> Case:
    """Rewrite, in place, the short forms that a line may use."""
    if "model" in parsed:
        _add_models(parsed)
    if isinstance(parsed.get("tags"), str):
        parsed["tags"] = [parsed["tags"]]
    if '"passed"' in line or '"weight"' in line:
        for judged in objects(parsed.get("scores")) or [parsed]:
            if isinstance(judged.get("passed"), bool):
                judged.setdefault("score", float(judged["passed"]))
            if not is_amount(judged.get("weight", 1)):
                del judged["weight"]  # NaN would take the mean with it
    if REPLACEMENT in str(parsed["id"]):
        # The command knows the case by an id with a lone surrogate, which a record cannot hold.
        parsed["selector"] = json.dumps(json.loads(line)["id"])
    case: Case = parsed
    return case


def _models(parsed: dict[str, Any]) -> dict[str, str]:
    """Return the line's models by role. A lone name is the agent's."""
    given = parsed.get("model")
    by_role: dict[str, Any] = given if isinstance(given, dict) else {"agent": given}
    roles = ("agent", "verifier")
    return {role: by_role[role] for role in roles if isinstance(by_role.get(role), str)}


def _add_models(parsed: dict[str, Any]) -> None:
    usage = parsed.get("usage")
    if not isinstance(usage, dict):
        usage = {}
    elif usage and not usage.keys() & {"agent", "verifier"}:
        usage = {"agent": usage}
    for role, model in _models(parsed).items():
        tokens = usage.get(role)
        usage[role] = {**tokens, "model": model} if isinstance(tokens, dict) else {"model": model}
    parsed["usage"] = usage or None
