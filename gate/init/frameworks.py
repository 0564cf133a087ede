"""What the runners say about adopting their suites."""

from typing import Any, cast

from gate import runners
from gate.init.repository import JAVASCRIPT
from gate.runners.shared.adoption import Adoption


def adoption_of(runner: str) -> Adoption:
    return cast(Adoption, cast(Any, runners.load(runner)).ADOPTION)


def toolchain_of(runner: str, files: list[str]) -> str:
    """Return the runner's toolchain. Where it has several, the suite's own files decide."""
    toolchain = runners.load(runner).TOOLCHAIN
    if toolchain != "any" or not files:
        return toolchain
    if all(file.endswith(JAVASCRIPT) for file in files):
        return "node"
    return "python" if all(file.endswith(".py") for file in files) else toolchain


def executables() -> set[str]:
    """Return the runners' own programs."""
    programs = (adoption_of(name).executable for name in runners.RUNNERS)
    return {*filter(None, programs), *runners.RUNNERS} - {"python3", "command"}
