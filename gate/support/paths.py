"""Where casegate keeps things in a repository."""

from pathlib import Path

CONFIG = "casegate.toml"
RUNS = "eval-runs"
ACCEPTED = ".casegate/accepted"


def find_root(start: Path) -> Path:
    """The nearest folder upwards that holds the config or is a git repository; else where we are."""
    for folder in (start, *start.parents):
        if (folder / CONFIG).is_file() or (folder / ".git").exists():
            return folder
    return start


def is_under(path: str, folder: str) -> bool:
    return folder in (".", path) or path.startswith(f"{folder}/")
