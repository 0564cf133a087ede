"""How a process ended."""

import re
from dataclasses import dataclass

from gate.support.secrets import redact

_SHELL_SIGNAL_CODES = (130, 134, 137, 139, 143)
# What Python and Node print for an uncaught exception. Not a failed assertion, which may be the suite's way to report
# low scores, and not what Python ignores while it shuts down.
_CRASH = r"(?m)^(Traceback \(most .*\n( .*\n)+(?!AssertionError)\w|  \+ Exception Group Traceback|Node\.js v\d)"
_IGNORED = r"(?m)^Exception ignored.*\nTraceback"


@dataclass(frozen=True)
class Exit:
    code: int
    ended_by: str | None  # why casegate ended it, if it did
    tail: str  # its last output

    def why_unfinished(self, trust_output: bool) -> str | None:
        """Any other exit code may only mean that cases failed."""
        if self.ended_by:
            return self.ended_by
        if self.code < 0 or self.code in _SHELL_SIGNAL_CODES:
            return f"a signal ended it (exit code {self.code})"
        output = re.sub(_IGNORED, "", self.tail.replace("\r\n", "\n"))
        crashed = trust_output and self.code and re.search(_CRASH, output)
        return (
            "it failed after an exception that no case reports; its log shows it"
            if crashed
            else None
        )

    def last_words(self) -> str:
        tail = redact(self.tail).strip()[-600:]
        return f"\nIts last output:\n{tail}" if tail else ""
