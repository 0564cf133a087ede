"""Takes secrets out of text, before anything escapes or cuts it."""

import json
import re
from collections.abc import Collection, Iterable, Mapping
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
    "sk-": r"(?<![aeiou]sk-)(?:(?:ant|proj|or|svcacct|admin)-[\w-]{20,}"
    r"|[\w-]*?[A-Za-z0-9]{20}[\w-]*)",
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

# Masking a plain word such as "postgres" in these would rename cases, wherever it is a password.
_NAME_KEYS = {"id", "legacy_id", "was", "selector", "file", "name", "step", "suite", "path", "only"}


def secret_values(variables: Mapping[str, str], declared: Collection[str] = ()) -> set[str]:
    """Return the values of the variables that are declared secret, or named like secrets."""
    values = set()
    for name, value in variables.items():
        is_count = value.strip().isdecimal() and "TOKEN" in name.upper()  # such as MAX_TOKENS
        if (name in declared or _SECRET_NAME.search(name)) and not is_count:
            values.add(value.strip())
    return values


class Redactor:
    """Masks the given secrets, and anything in the shape of a well-known key."""

    def __init__(self, secrets: Iterable[str] = ()) -> None:
        values = set(secrets)
        values |= {line.strip() for value in values for line in value.splitlines() if line[15:]}
        values |= {
            json.dumps(value, ensure_ascii=escaped)[1:-1]
            for value in values
            for escaped in (False, True)
        }
        # Longest first, so that a secret which holds another is masked whole.
        long_enough = (value for value in values if len(value) >= SHORTEST_SECRET)
        self._values = sorted(long_enough, key=len, reverse=True)

    def text(self, text: str) -> str:
        return _mask(text, self._values)

    def name(self, text: str) -> str:
        """Redact an id or a path, in which a secret that is a plain word is left alone."""
        return _mask(text, [v for v in self._values if not re.fullmatch("[a-z]{,10}", v)])

    def data(self, data: Data) -> Data:
        """Redact JSON data. One search of its text is quicker than one a string."""
        text = to_json(data).decode()
        return data if self.text(text) == text else cast(Data, self._within(data))

    def json(self, data: object, indent: int | None) -> str:
        text = to_json(data, indent=indent, inf_nan_mode="null").decode()
        if self.text(text) == text:
            return text
        return to_json(self._within(data), indent=indent, inf_nan_mode="null").decode()

    def _within(self, value: Any, is_name: bool = False) -> Any:
        if isinstance(value, str):
            return self.name(value) if is_name else self.text(value)
        if isinstance(value, list):
            return [self._within(item) for item in value]
        if isinstance(value, dict):
            return {
                self._within(key, True): self._within(item, key in _NAME_KEYS)
                for key, item in value.items()
            }
        return value


def _mask(text: str, values: Iterable[str]) -> str:
    for value in values:
        text = text.replace(value, MASK)
    for start, rest in _SHAPES.items():
        if start in text:
            text = re.sub(re.escape(start) + rest, MASK, text)
    return text
