"""Building a runner's command line around the suite's own `command` and `args`."""

import os
import re
import shlex
import shutil
from collections.abc import Sequence
from pathlib import Path

from gate.runners.protocol import Launch
from gate.support.errors import Refusal
from gate.support.files import REPLACEMENT


def executable(launch: Launch, *default: str) -> list[str]:
    try:
        return shlex.split(launch.command or "") or list(default)
    except ValueError as error:
        raise Refusal(
            f"The `command` of the suite at {launch.path} cannot be split into words: {error}."
        ) from error


def node_tool(launch: Launch, name: str) -> tuple[list[str], dict[str, str]]:
    """Return the project's own copy of a tool and the PATH that npx gives it, else its name."""
    suite = launch.root / launch.path
    for folder in (suite, *suite.parents):
        scripts = folder / "node_modules" / ".bin"
        if local := shutil.which(name, path=scripts):
            return executable(launch, local), prepend(launch, "PATH", scripts)
    return executable(launch, name), {}


def prepend(launch: Launch, variable: str, folder: Path) -> dict[str, str]:
    """Return a search path of the launch's environment, with the folder put first."""
    inherited = launch.environment.get(variable)
    return {variable: os.pathsep.join(filter(None, [str(folder), inherited]))}


def agent_variable(launch: Launch) -> dict[str, str]:
    """For a runner with no option to choose the agent: the suite's own code can read it."""
    return {"CASEGATE_AGENT": launch.agent} if launch.agent else {}


def suite_argument(launch: Launch) -> str:
    return f"./{launch.path}" if launch.path.startswith("-") else launch.path


def take(args: Sequence[str], *names: str) -> tuple[list[str], list[str]]:
    """The values of an option that has these names, and the other arguments."""
    values, others = [], []
    remaining = iter(args)
    for arg in remaining:
        name, equals, value = arg.partition("=")
        if name in names:
            values.append(value if equals else next(remaining, ""))
        else:
            others.append(arg)
    return values, others


def has(args: Sequence[str], *names: str) -> bool:
    return any(arg.partition("=")[0] in names for arg in args)


def js_literal(text: str) -> str:
    """Return a JavaScript pattern for this text, where U+FFFD may stand for half an emoji."""
    escaped = re.sub(r"[\\^$.*+?()[\]{}|/]", r"\\\g<0>", text)
    return escaped.replace(REPLACEMENT, r"[\ud800-\udfff\ufffd]")
