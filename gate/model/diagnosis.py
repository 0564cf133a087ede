"""What `casegate doctor` is given, and what it finds."""

from dataclasses import dataclass, field

from gate.model.cures import Cures


@dataclass(frozen=True)
class GateJob:
    """What the workflow's job gives a suite.

    Attributes:
        file: The workflow.
        action: The address of casegate's action in it.
        passed: Each variable's value, or None where GitHub fills it in.
        commands: Its install steps that run as well on any machine.
        own_steps: The names of the steps that only a workflow can take, toolchains apart.
        lacks: The package managers that it does not install.
        python: The version of Python that it installs, where it names one.
    """

    file: str
    action: str
    passed: dict[str, str | None]
    commands: list[str]
    own_steps: list[str]
    lacks: list[str]
    python: str | None


@dataclass(frozen=True)
class Price:
    """What doctor is about to run of one suite. What is not known is None."""

    suite: str
    cases: int | None
    cost_usd: float | None = None
    may_run_whole: bool = False  # it is up to the suite's own code to run only some cases


@dataclass(frozen=True)
class Problem:
    cause: str
    cure: str = ""
    is_cured_by_writing: bool = False


@dataclass(frozen=True)
class Estimate:
    """What one run of a whole suite takes."""

    cases: int
    is_counted: bool
    cost_usd: float | None
    tokens: float | None
    max_runs: float


@dataclass
class Diagnosis:
    """One suite's results.

    Attributes:
        scores: The score of each case that was run, or None.
        settings: What to set in the suite's table of casegate.toml.
        to_pass: The value of each variable that the workflow must pass, and does not.
    """

    name: str
    problems: list[Problem] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    scores: dict[str, float | None] = field(default_factory=dict)
    spent_usd: float | None = None
    estimate: Estimate | None = None
    settings: Cures = field(default_factory=Cures)
    to_pass: dict[str, str] = field(default_factory=dict)

    def remaining(self, is_written: bool) -> list[Problem]:
        """Return the problems that are left, before or after the settings are written."""
        return [one for one in self.problems if not (is_written and one.is_cured_by_writing)]
