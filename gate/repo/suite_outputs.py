"""The untracked files that suites have written. They are results, and no part of any state."""

import json
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from gate.repo.trees import Files
from gate.support.files import write_whole
from gate.support.paths import RUNS

_LIST = f"{RUNS}/outputs.json"
_CHANGED_ONCE = "changed once"


def without_outputs(root: Path, untracked: Files) -> Files:
    """Leave out each file that is still as a suite left it."""
    outputs = _read(root) if untracked else {}
    return {path: content for path, content in untracked.items() if outputs.get(path) != content}


def record_outputs(root: Path, written: Files, inputs: Collection[str]) -> set[str]:
    """Note the files that were written during a launch, and return those that are the suite's.

    One of the `inputs` may be a person's edit, so it has to be written in the next launch too.
    """
    before = _read(root)
    outputs = {path: content for path, content in before.items() if content != _CHANGED_ONCE}
    for path, content in written.items():
        outputs[path] = _CHANGED_ONCE if path in inputs and path not in before else content
    if outputs != before:
        write_whole(root / _LIST, json.dumps(outputs))
    return {path for path in written if outputs[path] != _CHANGED_ONCE}


def _read(root: Path) -> Files:
    with suppress(OSError, ValueError, TypeError):  # losing the list only costs a measurement
        return dict(json.loads((root / _LIST).read_bytes()))
    return {}
