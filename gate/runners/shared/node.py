"""What the runners on Node share: their scripts, stacks, and names for cases."""

import hashlib
import json
import re
from collections.abc import Iterable
from pathlib import Path

from gate.support.files import read_text, write_whole

_LIBRARY_FRAME = re.compile(r"\n +at [^\n]*(?:node_modules|node:internal|<anonymous>\))[^\n]*")


def copy_script(script: Path, folder: Path) -> Path:
    """Copy one of casegate's scripts into a launch's folder, and return the copy."""
    write_whole(folder / script.name, read_text(script))
    return folder / script.name


def without_library_frames(stack: str) -> str:
    """Return an error's stack with only the project's own frames. The rest can bury the message."""
    return _LIBRARY_FRAME.sub("", stack)


def digest(value: object) -> str:
    """Return a short hash of the value as JavaScript writes it. The scripts compute the same."""
    text = json.dumps(value, separators=(",", ":"), ensure_ascii=False)
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:8]


def preview(values: Iterable[object]) -> str:
    """Return the first words of some values, for the id of a case that has no name.

    Only whole words are kept, since part of a secret would escape redaction.
    """
    text = " ".join(str(value)[:100] for value in values)
    if len(text) > 50:
        text = text[:51].rpartition(" ")[0]
    return " ".join(text.split()) or "test"
