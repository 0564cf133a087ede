"""The entries of a merge queue, which GitHub names only in its branches."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from gate.github import commits
from gate.github.client import Client

_BRANCH = re.compile(r"gh-readonly-queue/.+/pr-(\d+)-(\w+)$")


class Entry(NamedTuple):
    number: int  # of its pull request
    parent: str  # the entry before it, or the target branch
    commit: str


def pull_of_entry(ref: str) -> int | None:
    match = _BRANCH.search(ref)
    return int(match[1]) if match else None


def entries_since(client: Client, group: Mapping[str, str], base: str) -> list[Entry] | None:
    """Return a group's entries that `base` lacks, or None if one of them cannot be found."""
    number = pull_of_entry(group["head_ref"])
    if number is None:
        return None
    entries = [Entry(number, group["base_sha"], group["head_sha"])]
    queued = {}
    for branch, commit in commits.branches_under(client, "gh-readonly-queue").items():
        match = _BRANCH.search(branch)
        if match:
            queued[commit] = Entry(int(match[1]), match[2], commit)
    while entries[-1].parent != base:
        if entries[-1].parent not in queued:
            return None
        entries.append(queued.pop(entries[-1].parent))
    return entries
