"""Finds the secrets that must not be shown or stored."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from gate.support.errors import Refusal
from gate.support.files import read_text
from gate.support.paths import CONFIG
from gate.support.secrets import Redactor, secret_values


def redactor_for(root: Path, environment: Mapping[str, str]) -> Redactor:
    return Redactor(secret_values(environment, set(_declared_names(root))))


def _declared_names(root: Path) -> Iterator[str]:
    """Yield what the config lists under `secrets`, even if it has a mistake elsewhere."""
    if not (root / CONFIG).is_file():
        return
    import tomllib  # slow to load, and comparing two files needs no config

    with suppress(Refusal, ValueError, AttributeError, TypeError, RecursionError):
        for suite in tomllib.loads(read_text(root / CONFIG)).get("suites", {}).values():
            yield from map(str, suite.get("secrets", ()))
