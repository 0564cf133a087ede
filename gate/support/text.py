"""Makes untrusted text harmless in a terminal and in a workflow's log."""

import re
import unicodedata

_CONTROLS = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]"
COLOURS = r"\x1b(?:\[[0-9;:?]*[A-Za-z]|\(B)"


def printable(text: str) -> str:
    """Remove whatever could move the cursor, or recolour or reorder the text around it."""
    if text.isprintable():
        return text
    plain = re.sub(COLOURS, "", text.replace("\r\n", "\n"))
    return re.sub(_CONTROLS, " ", plain)


def inert(text: str) -> str:
    """Make the text printable, and break up workflow commands in it.

    GitHub's runner obeys `::name::` at the start of a line, and `##[name]` anywhere in one.
    """
    return re.sub(r"(?m)^([^\S\n]*):(?=:)", r"\1: ", printable(text)).replace("##[", "## [")


def one_form(name: str) -> str:
    """Return a name in Unicode's composed form. macOS and Linux spell a file's accents apart."""
    return name if name.isascii() else unicodedata.normalize("NFC", name)
