"""What the Python drivers share: choosing cases, running a file and writing the journal.

A copy runs in the suite's own Python, as `casegate_journal`.
"""

from __future__ import annotations

import dataclasses
import json
import re
import runpy
import sys
import traceback
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

OUT = Path(__file__).parent


class Journal:
    def __init__(self) -> None:
        self.plan = json.loads((OUT / "casegate-plan.json").read_text(encoding="utf-8"))
        self._ids: set[str] = set()
        self._dealt = 0
        self.write(journal=self.plan["runner"])

    def write(self, **entry: Any) -> None:
        with (OUT / "journal.jsonl").open("a", encoding="utf-8") as stream:
            stream.write(json.dumps(entry) + "\n")

    def unique_id(self, name: str, qualifier: str) -> str:
        """Return the name, qualified if an earlier case has it."""
        name = re.sub("[\ud800-\udfff]", "\ufffd", name)  # as casegate reads half an emoji
        id = f"{name} [{qualifier}]" if name in self._ids else name
        number = 1
        while id in self._ids:
            number += 1
            id = f"{name} [{qualifier} {number}]"
        self._ids.add(id)
        return id

    def choose(self, trials: Mapping[str, int], **declared: Any) -> dict[str, int]:
        """Return and record this launch's trials by id, given those of a whole run."""
        ids: Iterable[str] = trials
        if "wanted" in self.plan:
            trials = {id: self.plan["wanted"].get(id, 0) for id in trials}
        elif "shard" in self.plan:
            index, count = self.plan["shard"]
            ids = sorted(trials)[(index - 1 - self._dealt) % count :: count]
            self._dealt += len(trials)
            (OUT / "casegate-size").write_text(str(self._dealt), encoding="utf-8")
        chosen = {id: trials[id] for id in ids if trials[id] > 0}
        self.write(planned=chosen, declared=declared)
        return chosen

    def report_load_error(self, file: str, error: BaseException) -> None:
        traceback.print_exception(type(error), error, error.__traceback__, file=sys.stderr)
        self.write(problem=f"{file} failed to load: {describe_error(error)}")


def run_file(file: str, name: str) -> None:
    """Run a file as Python would. One in a package runs as a module, for its relative imports."""
    script = Path(file).absolute()
    sys.argv[0] = str(script)
    top = next(folder for folder in script.parents if not (folder / "__init__.py").exists())
    sys.path.insert(0, str(top))
    sys.path += [str(script.parent), str(Path.cwd())]
    module = script.relative_to(top).with_suffix("").parts
    if top != script.parent and "." not in "".join(module):
        runpy.run_module(".".join(module), run_name=name, alter_sys=True)
    else:
        runpy.run_path(str(script), run_name=name)


def describe_error(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"


def describe(value: Any) -> str:
    """Return the value's repr, without the addresses that differ from run to run."""
    return re.sub(r" at 0x[0-9a-fA-F]+", "", repr(value))


def plain(value: Any) -> Any:
    """Return the value as JSON data. What JSON cannot hold becomes text."""
    try:
        return json.loads(json.dumps(value, default=_fields))
    except (TypeError, ValueError, RecursionError):
        return describe(value)


def _fields(value: Any) -> Any:
    if isinstance(value, type):
        return describe(value)
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if hasattr(value, "model_dump"):
        return value.model_dump()
    if isinstance(value, (set, frozenset)):
        return sorted(value, key=describe)
    return describe(value)
