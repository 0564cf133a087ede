"""Choosing the cases of one launch: a shard's share, or some of the wanted cases."""

import json
import os
from collections.abc import Iterable, Mapping
from typing import Any

from gate.runners.protocol import Launch
from gate.runners.shared.paths import read_json
from gate.support.files import write_whole

# Linux allows 128 KiB for one argument, and Windows 32 KiB for a command line.
# Half is left for escaping.
MAX_NAME_BYTES = 12_000 if os.name == "nt" else 60_000
PLAN = "casegate-plan.json"


def share(names: Iterable[str], shard: tuple[int, int]) -> list[str]:
    """Return a shard's names. They are dealt out in sorted order, so all shards agree."""
    index, count = shard
    return sorted(set(names))[index - 1 :: count]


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
