"""Progress and the suite's own output, on standard error, safe for a terminal and a workflow log."""

import re
import sys
import threading

from gate.support.secrets import redact

_CONTROLS = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]"
_COLOURS = r"\x1b\[[0-9;?]*[A-Za-z]"
_lock = threading.Lock()


def printable(text: str) -> str:
    """Without what could move the cursor, recolour or reorder the text around it."""
    return (
        text
        if text.isprintable()
        else re.sub(_CONTROLS, " ", re.sub(_COLOURS, "", text.replace("\r\n", "\n")))
    )


def inert(text: str) -> str:
    """GitHub's runner obeys `::name::` at the start of a line, and `##[name]` anywhere in one."""
    return re.sub(r"(?m)^([^\S\n]*):(?=:)", r"\1: ", printable(text)).replace("##[", "## [")


def say(text: str) -> None:
    line = inert(redact(text))
    with _lock:
        print(line, file=sys.stderr, flush=True)
