"""Finds the runs that a user names, by id or by path."""

from collections.abc import Callable
from pathlib import Path

from gate.model.baseline import Baseline
from gate.model.run import Run
from gate.model.shards import join
from gate.repo.masked_results import masked
from gate.repo.run_store import RunStore
from gate.runners.reading import read_path, read_results_or_baseline
from gate.support.errors import Refusal


def resolve(store: RunStore, name: str) -> list[Run]:
    """Return one launch's records, or all the records under a folder."""
    if Path(name).exists():
        return redacted(store, read_path(Path(name).absolute(), store.root))
    starting = [record for record in store.newest_first() if record.parent.name.startswith(name)]
    records = [record for record in starting if record.parent.name == name] or starting
    if len(records) != 1:
        cause = "starts several run ids" if records else "is neither a run id nor a path"
        raise Refusal(f"{name} {cause}. `casegate runs` lists the stored runs.")
    return store.with_repeats(store.load(records[0]))


def trials(store: RunStore, name: str) -> list[Run]:
    """Return the trials under one name, with any shards joined."""
    return join([resolve(store, name)])


def trials_or_baseline(store: RunStore, name: str) -> list[Run] | Baseline:
    """Return what a name holds. A runner's own file is not yet redacted."""
    if not Path(name).is_file():
        return trials(store, name)
    found = read_results_or_baseline(Path(name).absolute(), store.root)
    return found if isinstance(found, Baseline) else join([found])


def latest(
    store: RunStore, suite: str | None, why_not: Callable[[Run], str | None] = lambda run: None
) -> list[Run]:
    """Return the suite's latest run against which there is no reason."""
    hint = ""
    for run in store.whole_runs(suite):
        if (why := why_not(run)) is None:
            return store.with_repeats(run)
        hint = hint or f" The latest, {run.id}, {why}."
    subject = f"run of {suite}" if suite else "run"
    when = "in this state" if hint else "yet"
    raise Refusal(f"There is no {subject} {when}.{hint} Make one with `casegate run`.")


def redacted(store: RunStore, runs: list[Run]) -> list[Run]:
    """Redact a runner's own results, so that an id reads the same as in a stored record."""
    return [run if run.id else masked(run, store.redactor) for run in runs]
