"""Finds secrets by their shape alone.

Each pattern takes linear time: where a long run of characters turns out to be no secret, the
pattern still consumes it, so that the search does not start again inside it.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

KEY_BEGINS = r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
KEY_ENDS = r"-----END [A-Z ]{0,30}PRIVATE KEY(?: BLOCK)?-----"


class Shape(NamedTuple):
    start: str  # a quick search for this rules most text out
    rest: str  # its group matches only in a secret
    keeps_start: bool = False  # the start only says that a secret follows, which is the group

    def spans(self, text: str) -> Iterator[tuple[int, int]]:
        if self.start not in text:
            return
        for match in re.finditer(re.escape(self.start) + self.rest, text):
            if match.lastindex:
                yield match.span(match.lastindex if self.keeps_start else 0)


SHAPES = (
    # Not as the end of "task-" or "risk-".
    Shape(
        "sk-",
        r"(?<![aeiou]sk-)(?:((?:ant|proj|or|svcacct|admin)-[\w-]{20,}"
        r"|[\w-]*?[A-Za-z0-9]{20}[\w-]*)|[\w-]*)",
    ),
    Shape("sk_live_", r"(\w{16,})"),
    Shape("github_pat_", r"(\w{20,})"),
    Shape("gh", r"([pousr]_\w{20,})"),
    Shape("glpat-", r"([\w-]{20,})"),
    Shape("AKIA", r"([A-Z0-9]{16})"),
    Shape("ASIA", r"([A-Z0-9]{16})"),
    Shape("AIza", r"([\w-]{35})"),
    Shape("hf_", r"([A-Za-z0-9]{30,})"),
    Shape("gsk_", r"([A-Za-z0-9]{30,})"),
    Shape("xai-", r"([A-Za-z0-9]{30,})"),
    Shape("npm_", r"([A-Za-z0-9]{30,})"),
    Shape("xox", r"([abeprs]-[\w-]{10,})"),
    Shape("eyJ", r"[\w-]{10,}(\.eyJ[\w-]{10,}\.[\w-]+)?"),
    Shape("Bearer ", r"([\w.~+/=-]{20,})"),
    Shape("-----BEGIN ", rf"({KEY_BEGINS.partition(' ')[2]}[\s\S]*?(?:{KEY_ENDS}|\Z))"),
    # Base64, unlike a word, has a digit or a capital after a small letter.
    Shape("Basic ", r"(?=[A-Za-z+/]*(?:\d|[a-z][A-Z]))([A-Za-z0-9+/]{12,}=*)", keeps_start=True),
    Shape("://", r'[^\s/:@"]*:([^\s/"]+)@', keeps_start=True),
    Shape(
        "=",
        r"(?i:(?:(?<=key=)|(?<=token=)|(?<=secret=)|(?<=sig=))(?=[\w%+/-]{16})|(?<=password=))"
        r"(?=[\w%+/!-]*\d)([\w%+/!-]{6,})",
        keeps_start=True,
    ),
)
