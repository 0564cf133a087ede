"""Choosing the cases of one launch: a shard's share, or some of the wanted cases."""

import json
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from gate.runners.protocol import Launch
from gate.runners.shared.paths import read_json
from gate.support.files import read_text, write_whole

# Linux allows 128 KiB for one argument, and Windows 32 KiB for a command line.
# Half is left for escaping.
MAX_NAME_BYTES = 12_000 if os.name == "nt" else 60_000
PLAN = "casegate-plan.json"
# A launch of a shard leaves here how many cases all shards hold. Its lines add up.
SIZE = "casegate-size"


def share(names: Iterable[str], shard: tuple[int, int]) -> list[str]:
    """Return a shard's names. They are dealt out in sorted order, so all shards agree."""
    index, count = shard
    return sorted(set(names))[index - 1 :: count]


def save_size(launch: Launch, cases: int) -> None:
    write_whole(launch.out / SIZE, f"{cases}\n")


def load_size(out: Path) -> int | None:
    """Return the size of the whole suite, if the launch of a shard counted it."""
    if not (out / SIZE).is_file():
        return None
    return sum(map(int, read_text(out / SIZE).split()))


def fitting(names: Iterable[str]) -> list[str]:
    """Return the first names, as many as a command line holds."""
    chosen: list[str] = []
    size = 0
    for name in names:
        size += len(name.encode(errors="replace")) + 1
        if size > MAX_NAME_BYTES and chosen:
            break
        chosen.append(name)
    return chosen


def batch(wanted: Mapping[str, int]) -> tuple[list[str], int]:
    """Return cases for one launch, and the most native repeats that all of them want."""
    names = fitting(sorted(name for name, times in wanted.items() if times > 0))
    return names, min((wanted[name] for name in names), default=0)


def save_plan(launch: Launch, plan: Mapping[str, Any]) -> None:
    """Store what `command` decided where `read` will find it."""
    write_whole(launch.out / PLAN, json.dumps(plan))


def load_plan(launch: Launch | None) -> dict[str, Any]:
    if launch is None or not (path := launch.out / PLAN).is_file():
        return {}
    return dict(read_json(path))
