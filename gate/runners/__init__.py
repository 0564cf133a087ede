"""The list of runners. Each is imported only when it is needed."""

import importlib
from pathlib import Path
from typing import cast

from gate.runners.protocol import Reader, Runner
from gate.support.errors import Refusal

# Each name is a module or folder here, with underscores for hyphens.
RUNNERS = (
    "adk",
    "braintrust",
    "command",
    "deepeval",
    "evalite",
    "harbor",
    "inspect",
    "introspection",
    "promptfoo",
    "pydantic-evals",
    "pytest",
    "vitest",
)
# Formats with nothing to start: a command writes them, or they are handed over.
READ_ONLY = ("junit",)
# In the order that they are offered a file. Other formats have an id and a score on each line too.
READERS = (*sorted({*RUNNERS, *READ_ONLY} - {"command"}), "command")


def reader(name: str) -> Reader:
    if name not in READERS:
        raise Refusal(f"There is no runner named {name!r}. Choose one of: {', '.join(RUNNERS)}.")
    return cast(Reader, importlib.import_module(f"{__name__}.{name.replace('-', '_')}"))


def load(name: str) -> Runner:
    found = reader(name)
    if name in READ_ONLY:
        raise Refusal(
            f'{name} is a format, with nothing to run. Set runner = "command", '
            f"and as `command` give {found.EXPECTS}."
        )
    return cast(Runner, found)


def surest(root: Path, path: str) -> tuple[int, str]:
    """Return how sure the surest runner is that the path holds its kind of suite, and its name."""
    return max((load(name).recognise(root, path), name) for name in RUNNERS)


def infer(root: Path, path: str) -> str | None:
    sureness, name = surest(root, path)
    return name if sureness else None
