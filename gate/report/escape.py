"""Keeps text from cases as text. Each function redacts first, since a cut or escaped secret is no longer found."""

import re
from html import escape

from gate.support.log import printable
from gate.support.secrets import redact

_ZERO_WIDTH = "\u200b"


def line(value: object, most: int = 200) -> str:
    """One plain line of at most that many characters."""
    text = " ".join(printable(redact(str(value))).split())
    return text if len(text) <= most else text[: most - 1] + "…"


def prose(value: object, most: int = 400) -> str:
    """Markdown with no markup, mention, reference or link in it."""
    text = re.sub(r"([\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_]))", r"\\\1", line(value, most))
    text = re.sub(r"(?i)(@|#(?=\d)|GH-(?=\d)|:(?=//)|www(?=\.))", rf"\1{_ZERO_WIDTH}", text)
    text = re.sub(
        r"^(\d*)([#+=.)-])", r"\1\\\2", text
    )  # a heading or a list, where it starts a line
    return escape(text, quote=False)


def code(value: object, most: int = 120) -> str:
    """A code span, inside which GitHub reads nothing."""
    text = line(value, most) or " "
    if "`" not in text:
        return f"`{text}`"
    return f"{_fence(text, 1)} {text} {_fence(text, 1)}"


def cell(value: object) -> str:
    return code(value).replace("|", "\\|")


def tag_text(value: object) -> str:
    return escape(line(value, 120))


def shell(commands: list[str]) -> str:
    """Whole, so that they work when pasted."""
    text = printable(redact("\n".join(commands), is_name=True))
    return f"{_fence(text, 3)}sh\n{text}\n{_fence(text, 3)}"


def block(value: object, most: int = 600) -> str:
    """A fenced block. The end is kept, since that is where a failure's cause is."""
    text = printable(redact(str(value))).strip()
    text = text if len(text) <= most else "…" + text[-most:]
    return f"{_fence(text, 3)}text\n{text}\n{_fence(text, 3)}"


def xml(value: object, most: int = 2000) -> str:
    return escape(re.sub("[\ud800-\udfff\ufffe\uffff]", " ", line(value, most))).replace(
        "##[", "#&#35;["
    )


def _fence(text: str, shortest: int) -> str:
    return "`" * max([shortest, *(len(run) + 1 for run in re.findall("`+", text))])
