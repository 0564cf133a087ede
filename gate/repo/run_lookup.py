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


def _redacted(store: RunStore, runs: list[Run]) -> list[Run]:
    """Redact a runner's own results, so that an id reads the same as in a stored record."""
    return [masked(run, store.redactor) if _needs_masking(store, run) else run for run in runs]


def _needs_masking(store: RunStore, run: Run) -> bool:
    """Go by the ids alone, which is quick. The rest is redacted wherever it is written."""
    if run.id:
        return False
    names = [case["id"] for case in run.cases]
    return store.redactor.data(names) is not names
