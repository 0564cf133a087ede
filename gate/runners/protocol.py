"""What a runner module provides, and what it is given."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

from gate.model.case import Case
from gate.runners.shared.adoption import Adoption
from gate.support.errors import Refusal
from gate.support.files import parse_json, read_results

BASH = ("bash", "-o", "pipefail")  # a failure anywhere in a pipeline fails it


@dataclass
class Command:
    argv: Sequence[str] | str  # a string goes to `BASH`; only a user's own words may be one
    env: Mapping[str, str] = field(default_factory=dict)
    cwd: Path | None = None  # the repository root unless given


@dataclass(kw_only=True)
class Launch:
    """One start of a runner."""

    root: Path  # the repository, absolute
    path: str  # the suite's folder or file, from the root
    out: Path  # a new, empty, absolute folder for whatever the runner writes
    capture: Callable[[Command], str]  # runs a helper, such as a listing, and gives its output
    command: str | None = None  # the suite's own; a framework takes it as its executable
    args: Sequence[str] = ()
    agent: str | None = None
    trial: int = 1
    shard: tuple[int, int] | None = None  # (I, N), from 1
    retry_errors: int = 0  # for a runner whose own tool retries; casegate retries for the others
    # Only these cases, each that many times. A runner that gives fewer is launched again.
    wanted: Mapping[str, int] | None = None
    finished: Sequence[str] = ()  # with no `wanted`: cases that need not be run again
    known: Mapping[str, Case] = field(default_factory=dict)  # as last seen, for their `selector`
    environment: Mapping[str, str] = field(default_factory=dict)  # what the command inherits


@dataclass
class Source:
    """A runner's result file or folder."""

    path: Path
    root: Path  # the repository, which ids are relative to
    launch: Launch | None = None  # None when the results were handed over
    exit_code: int | None = None  # negative after a signal

    @cached_property
    def text(self) -> str:
        return read_results(self.path)

    @cached_property
    def document(self) -> dict[str, Any]:
        """Return the file's JSON object, parsed once for all readers; empty for anything else."""
        try:
            parsed = parse_json(self.text, self.path) if self.path.is_file() else None
        except Refusal:
            return {}
        return parsed if isinstance(parsed, dict) else {}


@dataclass
class Reading:
    """What a runner reported. The caller validates, normalizes and redacts the cases."""

    cases: list[Case]
    problems: list[str] = field(default_factory=list)  # faults of the whole suite; any one blocks
    crashed: bool = False  # cases may be lost, so a missing one is incomplete and not removed
    lists_all: bool = False  # every planned case is in `cases`, even if it never ran
    hides_load_errors: bool = False  # only the exit code shows a file that failed to load
    model: str | None = None
    agent: str | None = None
    method: str | None = None  # another way of measuring; runs that differ in it are not compared
    interrupted: bool = False  # it ended early, so even its list of cases may be short
    replay: bool = False  # can be compared and viewed, never gated on or promoted
    hosted_commit: str | None = None  # what a hosted run measured, in place of the working tree
    retries: list[dict[str, Any]] = field(default_factory=list)


class Reader(Protocol):
    """A module in this package that reads one format of results."""

    FORMAT: str  # the format in a few words, for the list of known formats
    EXPECTS: str  # what a suite must provide, to finish "expected ..."

    def claims(self, source: Source) -> bool:
        """Return True if handed-over results are in this format."""

    def read(self, source: Source) -> Reading:
        """Read the results. It may raise on malformed input.

        After a launch, `source.path` is `launch.out`, which may be empty.
        """


class Runner(Reader, Protocol):
    """A reader that can also start its framework."""

    ADOPTION: Adoption  # how `init` installs and configures it
    SELECTS: bool  # whether it can run chosen cases only
    TOOLCHAIN: str  # "python", "node", "docker" or "any"; `init` picks the set-up by it

    def recognise(self, root: Path, path: str) -> int:
        """Return how surely the path holds its kind of suite: 0 for not at all."""

    def command(self, launch: Launch) -> Command | None:
        """Return the command that writes results under `launch.out`; None for an empty shard."""


@runtime_checkable
class ReportsAsItGoes(Protocol):
    def partial_results(self, launch: Launch) -> Iterable[Case]:
        """Return the cases that have finished so far, while the runner is still running."""


@runtime_checkable
class HasViewer(Protocol):
    def viewer(self, path: Path) -> Command:
        """Return the command that opens a launch's `out` folder in the runner's own viewer."""
