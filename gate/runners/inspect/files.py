"""Finds and opens Inspect's logs, in either of their formats, and names the task of each."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gate.runners.protocol import Source
from gate.runners.shared.paths import peek
from gate.runners.shared.variants import suffixes
from gate.support.errors import Refusal

_VERSION = 2


@dataclass
class Log:
    path: Path
    header: dict[str, Any]
    samples: Iterable[Any]  # read as they are asked for; None for one that is damaged
    name: str  # the task's, and what tells this log from others of that task

    @property
    def spec(self) -> dict[str, Any]:
        spec: dict[str, Any] = self.header["eval"]
        return spec


def is_archive(path: Path) -> bool:
    return peek(path).startswith(b"PK\x03\x04")


def is_log(path: Path) -> bool:
    start = peek(path)
    if is_archive(path):
        return path.suffix == ".eval" or b"_journal/" in start or b"header.json" in start
    return bool(re.search(rb'"eval"\s*:\s*\{', start[:2000])) and b'"task"' in start


def log_files(folder: Path) -> list[Path]:
    # `inspect eval-set` keeps a list of its logs' headers beside them.
    files = {*folder.glob("*.eval"), *folder.glob("*.json")} - {folder / "logs.json"}
    return sorted(filter(is_log, files))


def open_log(source: Source) -> Log:
    if is_archive(source.path):
        # The decoder would slow the start of every command.
        from gate.runners.inspect.archive import read_header, read_samples

        header = read_header(source.path)
        samples: Iterable[Any] = read_samples(source.path)
    else:
        header = {key: value for key, value in source.document.items() if key != "samples"}
        samples = source.document.get("samples") or ()
    if header.get("version") != _VERSION:
        raise Refusal(
            f"{source.path} is not a whole Inspect log of version {_VERSION}, "
            "the one casegate reads. Run the suite again with a current Inspect."
        )
    return Log(source.path, header, samples, str(header["eval"]["task"]))


def open_logs(folder: Path, root: Path) -> list[Log]:
    """Open the logs of one run. Of a task that Inspect retried, only the last counts."""
    logs = [open_log(Source(path, root)) for path in log_files(folder)]
    logs.sort(
        key=lambda log: (log.spec.get("created") or "", log.header.get("status") == "success")
    )
    latest = {(log.name, log.spec.get("task_id") or log.path): log for log in logs}
    by_task: defaultdict[str, list[Log]] = defaultdict(list)
    for log in latest.values():
        by_task[log.name].append(log)
    for task, variants in by_task.items():
        endings = suffixes([_settings(log.spec) for log in variants])
        if len(set(endings)) < len(endings):
            raise Refusal(
                f"{folder} holds more than one run of the Inspect task {task}. Give a folder "
                f"with one run, or one log, such as the newest: {variants[-1].path.name}."
            )
        for log, ending in zip(variants, endings, strict=True):
            log.name += ending
    return sorted(latest.values(), key=lambda log: log.name)


def _settings(spec: dict[str, Any]) -> dict[str, Any]:
    """Return what can differ between the logs of one task in one run."""
    settings = {"file": spec.get("task_file"), "model": spec["model"], "solver": spec.get("solver")}
    for key in ("model_generate_config", "solver_args", "task_args"):
        for name, value in (spec.get(key) or {}).items():
            settings[f"{key}.{name}" if name in settings else name] = value
    return settings
