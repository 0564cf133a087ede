"""Finds the runners: every module here but `protocol` and those that start with an underscore."""

import importlib
import pkgutil
from functools import cache
from pathlib import Path
from typing import cast

from gate.errors import Refusal
from gate.runners.protocol import Runner


@cache
def names() -> list[str]:
    modules = (module.name for module in pkgutil.iter_modules(__path__))
    return sorted(name.replace("_", "-") for name in modules if name != "protocol" and not name.startswith("_"))


def load(name: str) -> Runner:
    if name not in names():
        raise Refusal(f"There is no runner named {name!r}. Choose one of: {', '.join(names())}.")
    return cast(Runner, importlib.import_module(f"{__name__}.{name.replace('-', '_')}"))


def surest(root: Path, path: str) -> tuple[int, str]:
    """How sure the surest runner is that the path holds its kind of suite, and its name."""
    return max((load(name).recognise(root, path), name) for name in names())


def infer(root: Path, path: str) -> str | None:
    sureness, name = surest(root, path)
    return name if sureness else None
