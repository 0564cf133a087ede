"""Reading files within the stated limits, and writing them whole or not at all."""

import codecs
import os
import re
from pathlib import Path
from typing import Any

from pydantic_core import from_json

from gate.support.errors import Refusal

MAX_FILE_BYTES = 512 * 2**20
MAX_CASES = 1_000_000
# Parsing costs memory by the value, so a small file of tiny values needs its own limit.
MAX_JSON_VALUES = 20_000_000
REPLACEMENT = "\ufffd"  # stands for a byte or a character that is not text

_RAW_SURROGATE = rb"\xed[\xa0-\xbf][\x80-\xbf]"
# An escaped backslash and a whole pair are matched too, so that neither is taken for a lone half.
_ESCAPES = re.compile(
    r"\\(?:\\|u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|(u[dD][89a-fA-F][0-9a-fA-F]{2}))"
)


def check_size(size: int, name: object) -> None:
    if size > MAX_FILE_BYTES:
        raise Refusal(
            f"{name} is larger than the limit of {MAX_FILE_BYTES >> 20} MiB. "
            "Split the suite, or keep transcripts out of its results."
        )


def read_bytes(path: Path) -> bytes:
    try:
        check_size(path.stat().st_size, path)
        return path.read_bytes()
    except OSError as error:
        raise Refusal(f"Cannot read {path}: {error.strerror}. Check the path.") from error


def decode(data: bytes, name: object) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise Refusal(
            f"{name} is not UTF-8 text (byte {error.start}). Save it as UTF-8."
        ) from error


def read_text(path: Path) -> str:
    return decode(read_bytes(path), path)


def decode_results(data: bytes, name: object) -> str:
    """Decode what a runner wrote. It was paid for, so a bad byte is replaced and not refused."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise Refusal(f"{name} is not UTF-8 text. Save it as UTF-8.")
    return re.sub(_RAW_SURROGATE, REPLACEMENT.encode(), data).decode("utf-8-sig", errors="replace")


def read_results(path: Path) -> str:
    return decode_results(read_bytes(path), path)


def parse_json(text: str, name: object) -> Any:
    """Parse JSON, with the bare NaN and the lone surrogates that runners write.

    Text that was cut inside an emoji leaves such a surrogate. The parser refuses deep nesting.
    """
    if len(text) > MAX_JSON_VALUES and text.count(",") > MAX_JSON_VALUES:
        raise Refusal(
            f"{name} holds more than the limit of {MAX_JSON_VALUES:,} values. Split the suite."
        )
    try:
        return from_json(_ESCAPES.sub(_mend, text), cache_strings="keys")
    except ValueError as error:
        raise Refusal(f"{name} is not valid JSON: {error}. Repair it or write it again.") from error


def _mend(escape: re.Match[str]) -> str:
    return r"\ufffd" if escape[1] else escape[0]


def write_whole(path: Path, text: str) -> None:
    """Write a file so that a reader, even after a kill, finds the old one or the new one."""
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}.casegate-tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("w", encoding="utf-8", errors="replace", newline="\n") as stream:
            stream.write(text)
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(path)
    except OSError as error:
        if draft.exists():
            draft.unlink()
        raise Refusal(
            f"Cannot write {path}: {error.strerror}. Free space or fix its permissions."
        ) from error
