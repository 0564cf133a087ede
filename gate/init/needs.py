"""A suite's environment, and what a variable's name says of it."""

import re
from dataclasses import dataclass, field

# Services that take traces or results, which no score depends on.
_REPORTING = re.compile(
    r"(?:LOGFIRE|BRAINTRUST|LANGSMITH|LANGCHAIN|LANGFUSE|WANDB|WEAVE|OTEL|PHOENIX|ARIZE|OPIK"
    r"|CONFIDENT|HELICONE|AGENTOPS|CODECOV|TURBO|PROMPTFOO_(?:API|SHARE|CACHE|REMOTE))_|.*_WEBHOOK"
)
_OF_THE_MACHINE = re.compile(
    r"(?:CASEGATE|GITHUB|GH|RUNNER|ACTIONS|PYTEST|VITEST)_(?!MODELS)|(?:CI|HOME|PATH|PWD|USER|TMPDIR"
    r"|COLUMNS|FORCE_COLOR|NO_COLOR|\w+_VERSION_FILE|(?:NODE|PYTHON|PNPM|UV|POETRY|BUN)_VERSION)$"
)


@dataclass
class Needs:
    """The environment of a suite.

    Attributes:
        secrets: The GitHub secret of each variable.
        variables: The GitHub variable of each variable.
        literals: Values that the workflow states.
        uses_vertex_ai: Whether it signs in to Google Cloud, in place of taking a key.
        withheld: Why each other secret that was seen is not passed.
    """

    secrets: dict[str, str] = field(default_factory=dict)
    variables: dict[str, str] = field(default_factory=dict)
    literals: dict[str, str] = field(default_factory=dict)
    uses_vertex_ai: bool = False
    withheld: dict[str, str] = field(default_factory=dict)


def affects_no_score(name: str) -> bool:
    """Return True for a variable of the machine, or of a service that only takes reports."""
    return bool(_REPORTING.match(name) or _OF_THE_MACHINE.match(name))


def _service(name: str) -> str:
    """Return a pattern for the first word of a variable, such as "stripe"."""
    return re.escape(name.partition("_")[0].lower())


def names_its_service(name: str, text: str) -> bool:
    return bool(re.search(rf"(?<![a-z]){_service(name)}", text.lower()))


def has_its_sdk(name: str, text: str) -> bool:
    """Return True if source imports the library that reads a variable by itself."""
    pattern = rf"""\b(?:import|from) ["'@]*(?:langchain[_/])?{_service(name)}(?![a-z])"""
    return bool(re.search(pattern, text))
