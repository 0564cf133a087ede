"""The one error that users see."""

import os


class Refusal(Exception):
    """casegate cannot go on. The message names the cause and the cure; the exit code is 2."""


def explain(error: Exception) -> str:
    """Return a message for any failure, since Python's own exit code of 1 would read as a block."""
    if isinstance(error, Refusal):
        return str(error)
    if isinstance(error, MemoryError):
        return "Out of memory. Split the suite, or use a larger machine."
    if isinstance(error, OSError):
        return f"{error}. Check the path, its permissions and the free disk space."
    if os.environ.get("CASEGATE_DEBUG"):
        raise error
    return f"A fault in casegate: {error!r}. Set CASEGATE_DEBUG=1 for the traceback, and report it."
