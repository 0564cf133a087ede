"""Finds the files whose tests depend on their order. Vitest's report does not say."""

import re
from pathlib import Path

_SEQUENTIAL = re.compile(rb"\.sequential\b|\bsequential\s*:\s*true")


def is_sequential(file: str) -> bool:
    """Return True if the file marks any of its tests as sequential."""
    return Path(file).is_file() and bool(_SEQUENTIAL.search(Path(file).read_bytes()))
