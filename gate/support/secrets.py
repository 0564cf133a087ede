"""Takes secrets out of text, before anything escapes or cuts it."""

import json
import os
import re
from collections.abc import Iterable
from functools import cache
from typing import Any, TypeVar, cast

from pydantic_core import to_json

Data = TypeVar("Data")

MASK = "[redacted]"
SHORTEST_SECRET = 6  # a shorter value, such as "1" or "true", would blank out ordinary words

_SECRET_NAME = re.compile(
    r"(KEY|TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIAL)S?(?![A-Z])|(^|_)(PAT|PASS)$", re.IGNORECASE
)
# Each shape starts with its key, so a quick substring search rules most text out.
_SHAPES = {
    # Not as the end of "task-" or "risk-".
    "sk-": r"(?<![aeiou]sk-)(?:(?:ant|proj|or|svcacct|admin)-[\w-]{20,}|[\w-]*?[A-Za-z0-9]{20}[\w-]*)",
    "sk_live_": r"\w{16,}",
    "github_pat_": r"\w{20,}",
    **{f"gh{kind}_": r"\w{20,}" for kind in "pousr"},
    "glpat-": r"[\w-]{20,}",
    "AKIA": r"[A-Z0-9]{16}",
    "ASIA": r"[A-Z0-9]{16}",
    "AIza": r"[\w-]{35}",
    "hf_": r"[A-Za-z0-9]{30,}",
    "gsk_": r"[A-Za-z0-9]{30,}",
    "xai-": r"[A-Za-z0-9]{30,}",
    "npm_": r"[A-Za-z0-9]{30,}",
    "xox": r"[abeprs]-[\w-]{10,}",
    "eyJ": r"[\w-]{10,2000}\.eyJ[\w-]{10,}\.[\w-]+",
    "Bearer ": r"[\w.~+/=-]{20,}",
    "-----BEGIN ": r"[A-Z ]*PRIVATE KEY-----[\s\S]*?(?:-----END [A-Z ]*PRIVATE KEY-----|\Z)",
}


# Masking a plain word such as "postgres" in these would rename cases, wherever that happens to be a password.
_NAMES = {"id", "legacy_id", "was", "selector", "file", "name", "step", "suite", "path", "only"}
_declared: set[str] = set()


def declare_secrets(names: Iterable[str]) -> None:
    _declared.update(names)
    secret_values.cache_clear()


@cache
def secret_values() -> list[str]:
    """Longest first, so that a secret which holds another is masked whole."""
    named = [
        (name, value.strip())
        for name, value in os.environ.items()
        if name in _declared or _SECRET_NAME.search(name)
    ]
    values = {
        value for name, value in named if not (value.isdecimal() and "TOKEN" in name.upper())
    }  # MAX_TOKENS
    values |= {line.strip() for value in values for line in value.splitlines() if len(line) >= 16}
    values |= {
        json.dumps(value, ensure_ascii=escaped)[1:-1]
        for value in values
        for escaped in (False, True)
    }
    return sorted(
        (value for value in values if len(value) >= SHORTEST_SECRET), key=len, reverse=True
    )


def redact(text: str, is_name: bool = False) -> str:
    for value in secret_values():
        if not (is_name and re.fullmatch("[a-z]{,10}", value)):
            text = text.replace(value, MASK)
    for start, rest in _SHAPES.items():
        if start in text:
            text = re.sub(re.escape(start) + rest, MASK, text)
    return text


def redacted(data: Data) -> Data:
    """JSON data without secrets. One search of its text is far quicker than one a string, and seldom finds any."""
    text = to_json(data).decode()
    return data if redact(text) == text else cast(Data, _redact_within(data))


def redacted_json(data: object, indent: int | None) -> str:
    text = to_json(data, indent=indent, inf_nan_mode="null").decode()
    return (
        text
        if redact(text) == text
        else to_json(_redact_within(data), indent=indent, inf_nan_mode="null").decode()
    )


def _redact_within(value: Any, is_name: bool = False) -> Any:
    if isinstance(value, str):
        return redact(value, is_name)
    if isinstance(value, list):
        return [_redact_within(item) for item in value]
    if isinstance(value, dict):
        return {
            _redact_within(key, True): _redact_within(item, key in _NAMES)
            for key, item in value.items()
        }
    return value
