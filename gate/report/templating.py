"""The Jinja environment."""

from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from jinja2 import Environment, FileSystemBytecodeCache, FileSystemLoader, StrictUndefined
from jinja2.bccache import Bucket

from gate.report import phrases
from gate.report.commands import command_line
from gate.report.escape import Escaper, marked_html
from gate.support.secrets import Redactor

_PACKAGE = Path(__file__).parent.parent
# A wheel holds the templates inside the package; a checkout holds them beside it.
FOLDERS = [_PACKAGE / "templates", _PACKAGE.parent / "templates"]


class _Compiled(FileSystemBytecodeCache):
    """Compiling takes longer than a small comparison, so it is kept where it can be."""

    def dump_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):
            super().dump_bytecode(bucket)


@lru_cache(maxsize=1)
def _environment(redactor: Redactor) -> Environment:
    environment = Environment(
        loader=FileSystemLoader(FOLDERS),
        bytecode_cache=_Compiled(str(_PACKAGE / "__pycache__")),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    escaper = Escaper(redactor)
    for name in (
        "line",
        "name",
        "name_code",
        "prose",
        "code",
        "cell",
        "tag_text",
        "block",
        "literal",
        "verbatim",
        "xml",
        "xml_literal",
    ):
        environment.filters[name] = getattr(escaper, name)
    environment.filters["xml_name"] = escaper.xml_name
    environment.filters["marked_html"] = marked_html
    environment.filters["commands"] = lambda step: [
        command_line(request, redactor) for request in step.requests
    ]
    environment.globals["phrases"] = phrases
    return environment


def fill(template: str, redactor: Redactor, **values: object) -> str:
    return _environment(redactor).get_template(template).render(values)
