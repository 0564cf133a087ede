"""What `casegate init` needs to know of a runner."""

from collections.abc import Mapping
from dataclasses import dataclass, field

SCORE_ASSERTIONS = 'assertions = "score"  # a plain assertion scores 1 or 0'


@dataclass(frozen=True, kw_only=True)
class Adoption:
    """How a suite of one runner is installed and configured.

    Attributes:
        package: The package that holds the runner, on PyPI or npm as its TOOLCHAIN says.
        oldest: The first version of a package on PyPI that the runner can drive.
        executable: The program that the suite's `command` replaces, such as "pytest".
        started_by: Other programs that an existing workflow may start the suite with.
        tool_install: A command that installs a runner which is no dependency of the project.
        collects: Whether a folder runs every eval file in it. If not, each file is a suite.
        exclude: The argument that leaves one file out. It may hold {path} and {name}.
        agent_file: The name of the file that the runner loads the agent from by itself.
        options: The options that are copied from an existing workflow. Each takes a value.
        args_hint: Arguments without which the suite seldom runs, with words to replace.
        settings: A line of casegate.toml, by a pattern in an eval file that calls for it.
    """

    package: str | None = None
    oldest: tuple[int, ...] = ()
    executable: str | None = None
    started_by: tuple[str, ...] = ()
    tool_install: str | None = None
    collects: bool = True
    exclude: str | None = None
    agent_file: str | None = None
    options: tuple[str, ...] = ()
    args_hint: tuple[str, ...] = ()
    settings: Mapping[str, str] = field(default_factory=dict)
