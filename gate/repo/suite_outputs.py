"""The untracked files that suites have written. They are results, and no part of any state."""

import json
from contextlib import suppress
from pathlib import Path

from gate.repo.trees import Files
from gate.support.files import write_whole
from gate.support.paths import RUNS

_LIST = f"{RUNS}/outputs.json"


def without_outputs(root: Path, untracked: Files) -> Files:
    """Leave out each file that is still as a suite left it."""
    outputs = _read(root) if untracked else {}
    return {path: content for path, content in untracked.items() if outputs.get(path) != content}


def record_outputs(root: Path, written: Files) -> None:
    if written:
        write_whole(root / _LIST, json.dumps(_read(root) | written))


def _read(root: Path) -> Files:
    with suppress(OSError, ValueError, TypeError):  # losing the list only costs a measurement
        return dict(json.loads((root / _LIST).read_bytes()))
    return {}
