"""Lists a Harbor dataset's task folders, since Harbor drops an invalid task without a word."""

import tomllib
from collections.abc import Sequence
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from gate.runners.shared.measures import strings
from gate.runners.shared.paths import is_plain_file
from gate.support.errors import Refusal
from gate.support.files import read_results, read_text


def is_task(folder: Path) -> bool:
    return (folder / "task.toml").is_file() or (folder / "instruction.md").is_file()


def task_folders(
    dataset: Path, include: Sequence[str] = (), exclude: Sequence[str] = ()
) -> list[Path]:
    """Return the tasks that Harbor's filters select, valid or not."""
    if is_task(dataset):
        return [dataset]
    if not dataset.is_dir():
        return []
    return [
        folder
        for folder in sorted(dataset.iterdir())
        if _matches(folder, include or ["*"]) and not _matches(folder, exclude) and is_task(folder)
    ]


def _matches(folder: Path, patterns: Sequence[str]) -> bool:
    return any(fnmatch(folder.name, pattern) for pattern in patterns)


def task_name(folder: Path) -> str:
    """Return the name that the task declares, else its folder's."""
    return str(_table(folder, "task").get("name") or folder.name)


def task_tags(folder: Path) -> list[str]:
    """Return the task's tags, keywords and category."""
    metadata = _table(folder, "metadata")
    keywords = strings(_table(folder, "task").get("keywords"))
    return sorted({*strings(metadata.get("tags")), *keywords, *strings([metadata.get("category")])})


def instruction(folder: Path) -> str | None:
    path = folder / "instruction.md"
    with suppress(Refusal):
        return read_results(path) if is_plain_file(path) else None
    return None


def visible_fault(folder: Path) -> str | None:
    """Return why Harbor would drop the task, if it is for one of the usual reasons."""
    settings = _settings(folder)
    if settings is None:
        return "its task.toml is missing or is not valid TOML"
    has_verifier = any(folder.glob("tests/test.*")) or any(folder.glob("tests/Dockerfile"))
    if not has_verifier and not settings.get("steps"):
        return "it has no tests/test.sh"
    return None


def _table(folder: Path, name: str) -> dict[str, Any]:
    table = (_settings(folder) or {}).get(name)
    return table if isinstance(table, dict) else {}


def _settings(folder: Path) -> dict[str, Any] | None:
    try:
        return tomllib.loads(read_text(folder / "task.toml"))
    except (Refusal, tomllib.TOMLDecodeError):
        return None
