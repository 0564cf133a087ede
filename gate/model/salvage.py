"""Keeps what can be kept of a case that has a field of the wrong type."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from typing import Any

from pydantic_core import ValidationError

from gate.model.case import Case, mark_incomplete
from gate.support.fast_validator import validator

UNREADABLE = "Unreadable"  # the error of a case whose record is damaged
# These describe a case, and play no part in its score or its verdict.
_DETAILS = {
    *("duration_ms", "error_message", "file", "reasoning"),
    *("tags", "tool_calls", "usage", "verifier_output"),
}


def salvaged(raw: Any, number: int) -> Case:
    """Return the case without its bad fields. It is incomplete unless those were only details."""
    validate: Callable[[Any], Case] = validator(Case).validate_python
    try:
        return validate(raw)
    except ValidationError as error:
        faults = error.errors(include_url=False, include_input=False)
    kept = deepcopy(raw) if isinstance(raw, dict) else {}
    for fault in reversed(faults):  # so that taking an item from a list moves no other bad one
        if fault["loc"] and fault["type"] != "missing":
            _remove(kept, fault["loc"])
    case = validate({"id": f"case {number}"} | kept)
    for fault in faults:
        if _DETAILS.isdisjoint(fault["loc"]):
            field = ".".join(map(str, fault["loc"])) or "record"
            return mark_incomplete(case, UNREADABLE, f"Its {field} is bad: {fault['msg']}.")
    return case


def _remove(value: Any, path: Sequence[int | str]) -> None:
    for step in path[:-1]:
        value = value[step]
    del value[path[-1]]
