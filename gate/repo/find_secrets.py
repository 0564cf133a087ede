"""Finds the secrets that must not be shown or stored."""

import io
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from gate.support.errors import Refusal
from gate.support.files import read_bytes, read_text
from gate.support.paths import CONFIG
from gate.support.secret_variables import Secret, secret_values
from gate.support.secrets import Redactor

_DOTENV = re.compile(r"\.env(rc|[._-].*)?|.*\.env|\.dev\.vars|\.secrets")
_EXAMPLE = re.compile(r"(^|[._-])(example|sample|template|tmpl|tpl|dist|schema)([._-]|$)", re.I)


def redactor_for(root: Path, environment: Mapping[str, str]) -> Redactor:
    declared, paths = _configured(root)
    in_files = dotenv_secrets(root, paths, declared)
    return Redactor([*secret_values(environment, declared), *in_files])


def dotenv_secrets(root: Path, paths: Iterable[str], declared: Collection[str]) -> list[Secret]:
    """Return the secrets in the dotenv files that the suites at these paths may load."""
    secrets = []
    for file in _dotenv_files(root, paths):
        from dotenv.parser import parse_stream  # slow to load, and many projects have no such file

        with suppress(Refusal):  # a file that casegate cannot read, the suite cannot either
            text = read_bytes(file).decode("utf-8-sig", errors="replace")
            for line in parse_stream(io.StringIO(text)):
                if line.key and line.value:
                    secrets += secret_values({line.key: line.value}, declared)
    return secrets


def _dotenv_files(root: Path, paths: Iterable[str]) -> Iterator[Path]:
    """Yield the files from the repository's root down to each suite, and one folder further."""
    suites = [root, *(root / path for path in paths)]
    top = next((one for one in (root, *root.parents) if (one / ".git").exists()), root)
    above = {folder for suite in suites for folder in suite.parents if folder.is_relative_to(top)}
    for folder in sorted({*suites, *above}):
        with suppress(OSError, ValueError):
            for entry in sorted(folder.iterdir()):
                is_dotenv = _DOTENV.fullmatch(entry.name) and not _EXAMPLE.search(entry.name)
                if is_dotenv and entry.is_file():
                    yield entry
    for folder in suites:  # an agent's own folder, which is where ADK looks
        with suppress(OSError, ValueError):
            yield from filter(Path.is_file, sorted(folder.glob("*/.env")))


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
