"""What the runners say about adopting their suites."""

from typing import Any, cast

from gate import runners
from gate.runners.shared.adoption import Adoption


def adoption_of(runner: str) -> Adoption:
    return cast(Adoption, cast(Any, runners.load(runner)).ADOPTION)


def executables() -> set[str]:
    """Return the runners' own programs."""
    programs = (adoption_of(name).executable for name in runners.RUNNERS)
    return {program for program in programs if program} - {"python3"}
