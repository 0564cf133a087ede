"""Where casegate keeps things in a repository."""

from pathlib import Path

CONFIG = "casegate.toml"
RUNS = "eval-runs"
RECORD = "run.json"  # in a run's folder
ACCEPTED = ".casegate/accepted"
BRANCH = "casegate/history"


def find_root(start: Path) -> Path:
    """Return the nearest folder upwards with the config or a git repository, else `start`."""
    for folder in (start, *start.parents):
        if (folder / CONFIG).is_file() or (folder / ".git").exists():
            return folder
    return start


def is_under(path: str, folder: str) -> bool:
    if folder == ".":
        return not path.startswith("../")
    return path == folder or path.startswith(f"{folder}/")
