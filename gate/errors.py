"""The one error that users see."""


class Refusal(Exception):
    """casegate cannot go on. The message names the cause and the cure, and the exit code is 2."""


def explain(error: Refusal | OSError | MemoryError) -> str:
    """The machine's own failures are refusals too: exit code 1 would read as a block, and a traceback helps nobody."""
    if isinstance(error, MemoryError):
        return "Out of memory. Split the suite, or use a larger machine."
    if isinstance(error, OSError):
        return f"{error}. Check the path, its permissions and the free disk space."
    return str(error)
