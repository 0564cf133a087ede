"""Finds the secrets that must not be shown or stored."""

from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from gate.repo.dotenv_files import dotenv_variables
from gate.support.errors import Refusal
from gate.support.files import read_text
from gate.support.paths import CONFIG
from gate.support.secret_variables import Secret, secret_values
from gate.support.secrets import Redactor


def redactor_for(root: Path, environment: Mapping[str, str]) -> Redactor:
    declared, paths = _configured(root)
    in_files = dotenv_secrets(root, paths, declared)
    return Redactor([*secret_values(environment, declared), *in_files])


def dotenv_secrets(root: Path, paths: Iterable[str], declared: Collection[str]) -> list[Secret]:
    """Return the secrets in the dotenv files that the suites at these paths may load."""
    variables = dotenv_variables(root, paths)
    return [one for name, value in variables for one in secret_values({name: value}, declared)]


def _configured(root: Path) -> tuple[set[str], list[str]]:
    """Return the config's `secrets` and its suites' paths, even if it has a mistake elsewhere."""
    declared: set[str] = set()
    paths: list[str] = []
    if (root / CONFIG).is_file():
        import tomllib  # slow to load, and comparing two files needs no config

        with suppress(Refusal, ValueError, AttributeError, TypeError, RecursionError):
            for suite in tomllib.loads(read_text(root / CONFIG)).get("suites", {}).values():
                declared.update(map(str, suite.get("secrets", ())))
                paths.append(str(suite.get("path", ".")))
    return declared, paths
