"""Where and how the suites of one command are run."""

import threading
from collections.abc import Mapping
from dataclasses import dataclass, field

from gate.measure.cancellation import Cancellation
from gate.repo.run_sources import RunSource


@dataclass
class Setups:
    """The `setup` commands that have been run. Suites that share one run it once."""

    done: set[str] = field(default_factory=set)
    lock: threading.Lock = field(default_factory=threading.Lock)


@dataclass(frozen=True)
class Conditions:
    environment: Mapping[str, str]
    cancellation: Cancellation
    earlier_runs: RunSource
    agent: str | None = None
    args: tuple[str, ...] = ()  # for the runner, beyond the config's
    runner: str | None = None  # in place of the config's
    untrusted: bool = False  # a fork's job, whose runs are never reused
    setups: Setups | None = None  # None where the user sets things up: everywhere but the action

    @property
    def is_ad_hoc(self) -> bool:
        """Return True if the suites are run in a way that the config does not hold."""
        return bool(self.args or self.runner)
