"""Reads what a step tells the runner: workflow commands in its log, and its command files."""

import re
from dataclasses import dataclass
from urllib.parse import unquote

KNOWN_COMMANDS = (
    "add-mask|add-matcher|add-path|debug|echo|endgroup|error|group|notice|remove-matcher"
    "|save-state|set-env|set-output|stop-commands|warning"
)


@dataclass
class Command:
    name: str
    properties: dict[str, str]
    message: str


def parse_commands(log: str) -> list[Command]:
    """Find `::name::` at the start of a line and `##[name]` anywhere, unless they are stopped."""
    commands = []
    resume_token = None
    for line in re.split(r"\r\n|\r|\n", log):
        names = re.escape(resume_token) if resume_token else KNOWN_COMMANDS
        match = re.match(rf"\s*::({names})(?: (.*?))?::(.*)", line, re.IGNORECASE)
        match = match or re.search(rf"##\[({names})(?: (.*?))?\](.*)", line, re.IGNORECASE)
        if not match:
            continue
        if resume_token:
            resume_token = None
        elif match[1].lower() == "stop-commands":
            resume_token = match[3]
        else:
            pairs = [pair.split("=", 1) for pair in (match[2] or "").split(",") if "=" in pair]
            commands.append(
                Command(
                    match[1].lower(),
                    {key: _unescape(value) for key, value in pairs},
                    _unescape(match[3]),
                )
            )
    return commands


def _unescape(value: str) -> str:
    return re.sub("%(0D|0A|3A|2C|25)", lambda match: unquote(match[0]), value)


def parse_assignments(content: str) -> dict[str, str]:
    """The `name=value` and `name<<DELIMITER` entries of GITHUB_OUTPUT or GITHUB_ENV."""
    values = {}
    lines = iter(content.split("\n"))
    for line in filter(None, lines):
        match = re.fullmatch(r"(.+?)(=|<<)(.*)", line)
        assert match, f"the runner would refuse this line: {line!r}"
        name, sign, rest = match.groups()
        values[name] = rest if sign == "=" else "\n".join(iter(lines.__next__, rest))
    return values
