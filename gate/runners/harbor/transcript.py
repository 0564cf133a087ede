"""Reads what a Harbor agent and verifier left in their logs. It is shown, and never scored."""

import os
from contextlib import suppress
from pathlib import Path

from gate.model.case import Case
from gate.runners.shared.measures import MALFORMED, tool_calls
from gate.runners.shared.paths import is_plain_file, read_json
from gate.support.errors import Refusal

_TAIL_BYTES = 4_000


def add_transcript(case: Case, folder: Path) -> None:
    """Record the input, tool calls and output of a trial, or of its last step."""
    trajectory = folder / "agent" / "trajectory.json"
    if is_plain_file(trajectory):
        with suppress(Refusal, *MALFORMED):
            _add_trajectory(case, trajectory)
    if case.get("output") is None:
        logs = sorted(folder.glob("agent/*.txt"))
        case["output"] = _tail(logs[0]) if logs else None
    case["verifier_output"] = _tail(folder / "verifier" / "test-stdout.txt")


def _add_trajectory(case: Case, path: Path) -> None:
    steps = read_json(path)["steps"]
    asked = [step["message"] for step in steps if step["source"] == "user"]
    answered = [step["message"] for step in steps if step["source"] == "agent"]
    calls = [call for step in steps for call in step.get("tool_calls") or ()]
    case["input"] = asked[0] if asked else None
    case["output"] = answered[-1] if answered else None
    case["tool_calls"] = tool_calls(calls, "function_name", "arguments")


def _tail(path: Path) -> str | None:
    if not is_plain_file(path):
        return None
    with path.open("rb") as stream:
        size = stream.seek(0, os.SEEK_END)
        stream.seek(max(0, size - _TAIL_BYTES))
        text = stream.read().decode(errors="replace")
    if size > _TAIL_BYTES:  # part of a secret would escape redaction, so a cut line goes whole
        text = text.partition("\n")[2]
    return text or None
