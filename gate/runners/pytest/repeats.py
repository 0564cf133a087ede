"""pytest-repeat, which ends the name of each repeat in `[1-3]` or `-1-3]` and so on."""

import re
from collections.abc import Iterable

_SUFFIX = re.compile(r"(?:\[|-)(\d+)-(\d+)\]$")


def count_repeats(names: Iterable[str]) -> int:
    """Return N if the names are those of a run with `--count N`, else 1."""
    suffixes = set()
    for name in names:
        found = _SUFFIX.search(name)
        if not found:
            return 1
        suffixes.add((int(found[1]), int(found[2])))
    total = len(suffixes)
    is_whole = suffixes == {(index + 1, total) for index in range(total)}
    return total if is_whole and total > 1 else 1


def split_repeat(name: str, repeats: int) -> tuple[str, int]:
    """Return the name without its suffix, and which repeat it is, from 0."""
    found = _SUFFIX.search(name)
    if repeats == 1 or not found:
        return name, 0
    closing = "]" if found[0].startswith("-") else ""
    return name[: found.start()] + closing, int(found[1]) - 1
