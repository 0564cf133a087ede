"""What a flow is asked to do, and one suite's way through it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from gate.measure.launcher import Bench, Conditions
from gate.model.acceptance import Acceptance
from gate.model.config import Suite
from gate.model.evidence import Evidence
from gate.model.report import Status, SuiteReport
from gate.repo.run_sources import Archive
from gate.support.errors import Refusal
from gate.support.secrets import redact


@dataclass
class Options:
    choice: str | None = None
    given: tuple[str, ...] = ()
    jobs: int = 1
    more_trials: bool = False
    waiting: str | None = None  # why nothing may be spent yet
    fresh: Literal["drift", "release"] | None = None
    conditions: Conditions = field(default_factory=Conditions)
    archive: Archive | None = None
    measure_only: bool = (
        False  # a matrix job: it runs what a later job will need, and judges nothing
    )
    shard: tuple[int, int] | None = None
    approved: Callable[[], bool] = lambda: False  # whether another writer has approved the change


@dataclass
class Task:
    """One suite on its way to a verdict."""

    bench: Bench
    acceptances: list[Acceptance]
    evidence: Evidence | None = None
    report: SuiteReport | None = None
    handed_over: bool = False

    @property
    def suite(self) -> Suite:
        return self.bench.suite

    def pass_unmeasured(self, status: Status) -> None:
        self.report = SuiteReport(
            self.suite.name, status=status, has_baseline=self.bench.baseline is not None
        )

    def fail(self, refusal: Refusal) -> None:
        self.report = SuiteReport(
            self.suite.name, status="not-measured", error=redact(str(refusal))
        )
