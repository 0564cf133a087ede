"""Keeps text from cases as text, in every format."""

import re
from collections.abc import Iterable
from html import escape
from typing import NamedTuple

from gate.support.secrets import Redactor
from gate.support.text import printable

_ZERO_WIDTH = "\u200b"


class Escaper(NamedTuple):
    """Each method redacts first, since a secret that is cut or escaped is no longer found."""

    redactor: Redactor

    def line(self, value: object, most: int = 200) -> str:
        """Return one plain line of at most that many characters."""
        return _cut(self.redactor.text(str(value)), most)

    def name(self, value: object, most: int = 200) -> str:
        """Return an id as one plain line."""
        return _cut(self.redactor.name(str(value)), most)

    def prose(self, value: object, most: int = 400) -> str:
        """Return Markdown with no markup, mention, reference or link in it."""
        text = re.sub(r"([\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_]))", r"\\\1", self.line(value, most))
        text = re.sub(r"(?i)(@|#(?=\d)|GH-(?=\d)|:(?=//)|www(?=\.))", rf"\1{_ZERO_WIDTH}", text)
        text = re.sub(r"^(\d*)([#+=.)-])", r"\1\\\2", text)  # a heading or a list
        return escape(text, quote=False)

    def code(self, value: object, most: int = 120) -> str:
        """Return a code span, inside which GitHub reads nothing."""
        return _span(self.line(value, most))

    def name_code(self, value: object) -> str:
        return _span(self.name(value, 120))

    def cell(self, value: object) -> str:
        return self.name_code(value).replace("|", "\\|")

    def tag_text(self, value: object) -> str:
        return escape(self.name(value, 120))

    def literal(self, text: str) -> str:
        """Return the text whole, so that it works when pasted."""
        return printable(self.redactor.name(text))

    def verbatim(self, lines: list[str], language: str = "sh") -> str:
        """Return a fenced block of lines to paste."""
        text = self.literal("\n".join(lines))
        return f"{_fence(text, 3)}{language}\n{text}\n{_fence(text, 3)}"

    def end(self, value: object, most: int = 600, most_lines: int = 12) -> str:
        """Return the end of a long output, since that is where a failure's cause is."""
        text = printable(self.redactor.text(str(value))).strip()
        kept = "\n".join(text[-most:].split("\n")[-most_lines:])
        return text if kept == text else f"…{kept}"

    def block(self, value: object) -> str:
        """Return the end of an output as a fenced block."""
        text = self.end(value)
        return f"{_fence(text, 3)}text\n{text}\n{_fence(text, 3)}"

    def xml(self, value: object, most: int = 2000) -> str:
        return _xml(self.line(value, most))

    def xml_literal(self, text: str) -> str:
        return _xml(self.literal(text))

    def xml_name(self, value: object) -> str:
        return _xml(self.name(value, 2000))


def marked_html(pieces: Iterable[tuple[str, bool]], mark: str = "{}") -> str:
    """Return masked pieces as HTML on one line, so that GitHub reads no Markdown in it.

    Those that differ go inside the mark.
    """
    parts = []
    for text, is_changed in pieces:
        html = re.sub(r"(?i)[@#]|GH-", rf"\g<0>{_ZERO_WIDTH}", escape(printable(text), quote=False))
        html = re.sub(r"(?<=\n) +", lambda indent: "&nbsp;" * len(indent[0]), html)
        html = html.replace("\n", "<br>").replace("$", "<span>$</span>")  # or it would be maths
        parts.append(mark.format(html) if is_changed else html)
    return "".join(parts)


def _cut(text: str, most: int) -> str:
    text = " ".join(printable(text).split())
    return text if len(text) <= most else text[: most - 1] + "…"


def _span(text: str) -> str:
    if "`" not in text:
        return f"`{text or ' '}`"
    return f"{_fence(text, 1)} {text} {_fence(text, 1)}"


def _xml(text: str) -> str:
    return escape(re.sub("[\ud800-\udfff\ufffe\uffff]", " ", text)).replace("##[", "#&#35;[")


def _fence(text: str, shortest: int) -> str:
    return "`" * max([shortest, *(len(run) + 1 for run in re.findall("`+", text))])
