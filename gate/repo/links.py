"""Follows a symbolic link one step at a time."""

import os
from pathlib import Path

_MOST_STEPS = 40  # where Linux, too, takes it for a loop


def places_behind(root: Path, link: str) -> set[str]:
    """Return where a link ends, and every link on the way: changing any of them changes it."""
    here = root = root.resolve()
    ahead = list(Path(link).parts)
    passed: list[Path] = []
    while ahead and len(passed) < _MOST_STEPS:
        step = Path(os.path.normpath(here / ahead.pop(0)))
        if step.is_symlink():
            passed.append(step)
            ahead[:0] = step.readlink().parts
        else:
            here = step
    return {os.path.relpath(place, root).replace(os.sep, "/") for place in (*passed, here)}
