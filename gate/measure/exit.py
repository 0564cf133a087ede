"""How a process ended."""

import re
from dataclasses import dataclass

from gate.redact import redact

_SHELL_SIGNAL_CODES = (130, 134, 137, 139, 143)
# How Python and Node end on an uncaught exception. A failed assertion may only be the suite's way to report low scores.
_CRASH = (
    r"(?m)(^Traceback \(most recent call last\):\n( .*\n)+(?!AssertionError)\w.*(\n.+){0,3}|^Node\.js v[\d.]+)\s*\Z"
)


@dataclass(frozen=True)
class Exit:
    code: int
    ended_by: str | None  # why casegate ended it, if it did
    tail: str  # its last output

    def why_unfinished(self) -> str | None:
        """Any other exit code may only mean that cases failed."""
        if self.ended_by:
            return self.ended_by
        if self.code < 0 or self.code in _SHELL_SIGNAL_CODES:
            return f"a signal ended it (exit code {self.code})"
        crashed = self.code and re.search(_CRASH, self.tail[-8000:].replace("\r\n", "\n"))
        return "it ended on an uncaught exception, which its log shows" if crashed else None

    def last_words(self) -> str:
        tail = redact(self.tail).strip()[-600:]
        return f"\nIts last output:\n{tail}" if tail else ""
