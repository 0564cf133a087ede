"""Finds the runs that a user names, by id or by path."""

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
        return _redacted(store, read_path(Path(name).absolute(), store.root))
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
    if not Path(name).is_file():
        return trials(store, name)
    found = read_results_or_baseline(Path(name).absolute(), store.root)
    return found if isinstance(found, Baseline) else join([_redacted(store, found)])


def latest(store: RunStore, suite: str | None) -> list[Run]:
    if run := store.latest(suite):
        return store.with_repeats(run)
    subject = f"run of {suite}" if suite else "run"
    raise Refusal(f"There is no {subject} yet. Make one with `casegate run`.")


def _redacted(store: RunStore, runs: list[Run]) -> list[Run]:
    """Redact a runner's own results, so that an id reads the same as in a stored record."""
    return [run if run.id else masked(run, store.redactor) for run in runs]
