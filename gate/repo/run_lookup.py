"""Runs that the user names: by id or by path, whole or in shards."""

from collections import defaultdict
from copy import deepcopy
from pathlib import Path

from gate.model.case import fingerprint
from gate.model.run import Run
from gate.repo.run_store import Store
from gate.runners.reading import read_path
from gate.support.errors import Refusal


def resolve(store: Store, name: str) -> list[Run]:
    """One launch's records, or all the records under a folder."""
    if Path(name).exists():
        return read_path(Path(name).absolute(), store.root)
    starting = [record for record in store.newest_first() if record.parent.name.startswith(name)]
    records = [record for record in starting if record.parent.name == name] or starting
    if len(records) != 1:
        cause = "starts several run ids" if records else "is neither a run id nor a path"
        raise Refusal(f"{name} {cause}. `casegate runs` lists the stored runs.")
    return store.with_repeats(store.load(records[0]))


def joined(store: Store, name: str) -> list[Run]:
    """The trials under one name, with any shards joined."""
    return join([resolve(store, name)])


def latest(store: Store, suite: str | None) -> list[Run]:
    if run := store.latest(suite):
        return store.with_repeats(run)
    raise Refusal(
        f"There is no run{f' of {suite}' if suite else ''} yet. Make one with `casegate run`."
    )


def join(groups: list[list[Run]]) -> list[Run]:
    """The trials that several results make: shards and halves are joined, and whole runs stay apart."""
    runs = [run for group in groups for run in group]
    if any(run.casegate.shard for run in runs):
        return _join_shards(runs)
    if len(groups) == 1:
        return runs
    ids = [{case["id"] for run in group for case in run.cases} for group in groups]
    return _merge(groups) if sum(map(len, ids)) == len(set().union(*ids)) else runs


def _join_shards(runs: list[Run]) -> list[Run]:
    def origin(run: Run) -> object:
        stamp = run.casegate
        return (
            stamp.shard and stamp.shard[1],
            stamp.suite,
            stamp.digest,
            run.candidate.recipe_git_commit_sha,
        )

    if len({origin(run) for run in runs}) > 1:
        raise Refusal(
            "A shard is foreign: they differ in suite, commit, settings or shard count. Run them all from one commit."
        )
    by_index: defaultdict[int, list[Run]] = defaultdict(list)
    total = 0
    for run in runs:
        index, total = run.casegate.shard or (0, 0)
        if any(
            other.casegate.launch != run.casegate.launch or other.id == run.id
            for other in by_index[index]
        ):
            raise Refusal(f"Shard {index}/{total} was given twice. Give each shard once.")
        by_index[index].append(run)
    if missing := [
        f"{index}/{total}" for index in range(1, min(total, 10_000) + 1) if index not in by_index
    ]:
        raise Refusal(
            f"Shard {', '.join(missing[:8])} is missing. Run it again and pass it with the others."
        )
    return _merge([by_index[index] for index in sorted(by_index)])


def _merge(parts: list[list[Run]]) -> list[Run]:
    """The id follows from the parts, so joining the same shards twice gives one run, not two trials."""
    everything = [run for part in parts for run in part]
    mark = fingerprint([run.id for run in everything])[-6:]
    joined = []
    for trial in range(max(map(len, parts))):
        run = deepcopy(everything[0])
        run.result.cases = [
            case for part in parts if trial < len(part) for case in part[trial].cases
        ]
        run.result.retries = [
            entry for part in everything for entry in part.result.retries or ()
        ] or None
        run.trial = {"index": trial + 1, "count": max(map(len, parts))}
        run.candidate.model = next(
            (part.candidate.model for part in everything if part.candidate.model), None
        )
        if any(part.candidate.recipe_git_dirty for part in everything):
            run.candidate.recipe_git_dirty = True
        stamp = run.casegate
        stamp.shard, stamp.launch = None, f"joined-{mark}"
        run.id = run.id and f"{run.id[:22]}-{mark}{trial}-{(stamp.digest or '')[:8]}"
        stamp.problems = [problem for part in everything for problem in part.casegate.problems]
        stamp.lists_all = all(part.casegate.lists_all for part in everything)
        for flag in ("crashed", "interrupted", "doubtful", "replay", "partial", "ad_hoc"):
            setattr(stamp, flag, any(getattr(part.casegate, flag) for part in everything))
        joined.append(run)
    return joined
