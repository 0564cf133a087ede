"""Runs a few of a suite's cases, and finds out how many it has."""

from dataclasses import dataclass, field

from gate.measure.budget import RAISE_THE_LIMIT
from gate.measure.suite_session import SuiteSession
from gate.model.case import SKIPPED, Case
from gate.model.run import Run
from gate.repo.run_store import NATIVE
from gate.runners.shared.selection import load_size

FEW = 3
# This shard is empty however a runner deals its cases out, so it loads the suite at no cost.
_EMPTY_SHARD = (2**20 - 1, 2**20)
# For a suite that cannot be counted. The first whose last shard holds a case holds three at most.
_SHARD_COUNTS = (4096, 1024, 256, 64, 16, 4, 1)


@dataclass
class Sample:
    """The trials that were run, and how many cases the suite has."""

    trials: list[Case] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    size: int = 0
    is_counted: bool = True
    model: str | None = None

    def add(self, runs: list[Run]) -> None:
        self.trials += [case for run in runs for case in run.cases]
        self.model = runs[0].candidate.model or self.model
        self.problems += runs[0].casegate.problems

    @property
    def ran(self) -> list[Case]:
        return [case for case in self.trials if case.get("error") != SKIPPED]

    @property
    def count(self) -> int:
        return len({case["id"] for case in self.ran})


def known_few(session: SuiteSession) -> dict[str, int]:
    """Return a few of the baseline's cases, from all over it."""
    ids = sorted(name for name, case in session.seen.items() if case["score"] is not None)
    return dict.fromkeys(ids[:: max(len(ids) // FEW, 1)][:FEW], 1)


def take_sample(session: SuiteSession, whole: bool, sample: Sample) -> None:
    """Fill the sample. It keeps what has run, even if a later launch is refused."""
    if whole or not session.selects:
        _launch(session, sample)
        sample.size = sample.count
        return
    if wanted := known_few(session):
        known = sum(case.get("error") != SKIPPED for case in session.seen.values())
        _launch(session, sample, wanted=wanted)
        sample.size = max(known, sample.count)
    if not sample.trials and not sample.problems:
        _sample_by_shards(session, sample)


def _sample_by_shards(session: SuiteSession, sample: Sample) -> None:
    launch = _launch(session, sample, shard=_EMPTY_SHARD)
    if sample.trials or sample.problems:  # it ignores its shard, or does not load
        sample.size = sample.count
        return
    size = load_size(session.project.store.folder(f"{launch}/{NATIVE}"))
    for count in _SHARD_COUNTS if size is None else [max(size // FEW, 1)]:
        _launch(session, sample, shard=(count, count))
        if sample.trials or sample.problems:
            break
    shards = 1
    while sample.count < FEW and shards < min(count, FEW + 1) and not sample.problems:
        _launch(session, sample, shard=(shards, count))
        shards += 1
    if shards == count:
        sample.size = sample.count
    else:
        sample.size = size or round(sample.count * count / shards)
        sample.is_counted = size is not None


def _launch(
    session: SuiteSession,
    sample: Sample,
    wanted: dict[str, int] | None = None,
    shard: tuple[int, int] | None = None,
) -> str | None:
    """Start the runner within the budget, and return the launch's name."""
    session.budget.require(None if shard else session.price(wanted), RAISE_THE_LIMIT)
    runs = session.launch("trial", wanted, trial=1, shard=shard)
    sample.add(runs)
    return runs[0].casegate.launch
