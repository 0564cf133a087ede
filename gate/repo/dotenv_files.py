"""The variables in the dotenv files that a suite may load."""

import io
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from gate.support.errors import Refusal
from gate.support.files import read_bytes

_DOTENV = re.compile(r"\.env(rc|[._-].*)?|.*\.env|\.dev\.vars|\.secrets")
_EXAMPLE = re.compile(r"(^|[._-])(example|sample|template|tmpl|tpl|dist|schema)([._-]|$)", re.I)


def dotenv_variables(root: Path, paths: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Yield each name and value, for the suites at these paths."""
    for file in _dotenv_files(root, paths):
        from dotenv.parser import parse_stream  # slow to load, and many projects have no such file

        with suppress(Refusal):  # a file that casegate cannot read, the suite cannot either
            text = read_bytes(file).decode("utf-8-sig", errors="replace")
            for line in parse_stream(io.StringIO(text)):
                if line.key and line.value:
                    yield line.key, line.value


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
