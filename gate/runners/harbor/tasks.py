"""A Harbor dataset's task folders. Harbor drops an invalid task without a word, so casegate lists them itself."""

import tomllib
from collections.abc import Sequence
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from gate.support.errors import Refusal
from gate.support.files import read_text


def is_task(folder: Path) -> bool:
    return (folder / "task.toml").is_file() or (folder / "instruction.md").is_file()


def task_folders(
    dataset: Path, include: Sequence[str] = (), exclude: Sequence[str] = ()
) -> list[Path]:
    if is_task(dataset):
        return [dataset]
    return [
        folder
        for folder in (sorted(dataset.iterdir()) if dataset.is_dir() else ())
        if (not include or any(fnmatch(folder.name, pattern) for pattern in include))
        and not any(fnmatch(folder.name, pattern) for pattern in exclude)
        and is_task(folder)
    ]


def task_name(folder: Path) -> str:
    declared = (_settings(folder) or {}).get("task")
    return str((isinstance(declared, dict) and declared.get("name")) or folder.name)


def visible_fault(folder: Path) -> str | None:
    """The usual reasons for Harbor to drop a task."""
    settings = _settings(folder)
    if settings is None:
        return "its task.toml is missing or is not valid TOML"
    if (
        not settings.get("steps")
        and not any(folder.glob("tests/test.*"))
        and not any(folder.glob("tests/Dockerfile"))
    ):
        return "it has no tests/test.sh"
    return None


def _settings(folder: Path) -> dict[str, Any] | None:
    try:
        return tomllib.loads(read_text(folder / "task.toml"))
    except (Refusal, tomllib.TOMLDecodeError):
        return None
