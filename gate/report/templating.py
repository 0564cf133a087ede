"""The Jinja environment."""

from contextlib import suppress
from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemBytecodeCache, FileSystemLoader, StrictUndefined
from jinja2.bccache import Bucket

from gate.report import escape, phrases

_PACKAGE = Path(__file__).parent.parent
# A wheel holds the templates inside the package; a checkout holds them beside it.
FOLDERS = [_PACKAGE / "templates", _PACKAGE.parent / "templates"]


class _Compiled(FileSystemBytecodeCache):
    """Compiling takes longer than a small comparison, so it is kept, as Python keeps its own: where it can be."""

    def dump_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):
            super().dump_bytecode(bucket)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(FOLDERS),
        bytecode_cache=_Compiled(str(_PACKAGE / "__pycache__")),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    for name in ("line", "prose", "code", "cell", "tag_text", "block", "shell", "xml"):
        environment.filters[name] = getattr(escape, name)
    environment.globals["phrases"] = phrases
    return environment


def fill(template: str, **values: object) -> str:
    return _environment().get_template(template).render(values)
