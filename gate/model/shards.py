"""Joins results that each hold a part of a suite."""

from collections import defaultdict
from dataclasses import replace

from gate.model.run import Run, RunResult
from gate.support.errors import Refusal
from gate.support.hashing import digest

_MOST_SHARDS = 10_000
_ID_TIME_LENGTH = 22  # a run's id starts with its time
_ANY_PART = ("crashed", "interrupted", "doubtful", "replay", "partial", "ad_hoc")


def parse_shard(text: str | None) -> tuple[int, int] | None:
    if not text:
        return None
    index, _, total = text.partition("/")
    if not (index.isdecimal() and total.isdecimal() and 1 <= int(index) <= int(total)):
        raise Refusal(f"{text} is not a shard. Write I/N, with I from 1 to N, such as 2/8.")
    return int(index), int(total)


def join(groups: list[list[Run]]) -> list[Run]:
    """Return the trials that several results make. Parts are joined, and whole runs stay apart."""
    runs = [run for group in groups for run in group]
    if any(run.casegate.shard for run in runs):
        return _join_shards(runs)
    if len(groups) == 1:
        return runs
    ids = [{case["id"] for run in group for case in run.cases} for group in groups]
    disjoint = sum(map(len, ids)) == len(set().union(*ids))
    return _merge(groups) if disjoint else runs


def _origin(run: Run) -> object:
    info = run.casegate
    return info.shard and info.shard[1], info.suite, info.digest, run.commit


def _join_shards(runs: list[Run]) -> list[Run]:
    if len({_origin(run) for run in runs}) > 1:
        raise Refusal(
            "These shards do not belong together: their suite, commit, settings or count differs. "
            "Run them all from one commit."
        )
    by_index: defaultdict[int, list[Run]] = defaultdict(list)
    total = 0
    for run in runs:
        index, total = run.casegate.shard or (0, 0)
        for other in by_index[index]:
            if other.casegate.launch != run.casegate.launch or other.id == run.id:
                raise Refusal(f"Shard {index}/{total} was given twice. Give each shard once.")
        by_index[index].append(run)
    expected = range(1, min(total, _MOST_SHARDS) + 1)
    if missing := [f"{index}/{total}" for index in expected if index not in by_index]:
        raise Refusal(
            f"Shard {', '.join(missing[:8])} is missing. Run it again and pass it with the others."
        )
    return _merge([by_index[index] for index in sorted(by_index)])


def _merge(parts: list[list[Run]]) -> list[Run]:
    """Make one run a trial. Its id follows from the parts, so joining twice gives the same run."""
    everything = [run for part in parts for run in part]
    lead = everything[0]
    mark = digest([run.id for run in everything])[-6:]
    candidate = replace(
        lead.candidate,
        model=next((run.candidate.model for run in everything if run.candidate.model), None),
    )
    if any(run.candidate.recipe_git_dirty for run in everything):
        candidate = replace(candidate, recipe_git_dirty=True)
    whole = replace(lead, candidate=candidate).with_info(
        shard=None,
        launch=f"joined-{mark}",
        problems=[problem for run in everything for problem in run.casegate.problems],
        lists_all=all(run.casegate.lists_all for run in everything),
        **{flag: any(getattr(run.casegate, flag) for run in everything) for flag in _ANY_PART},
    )
    retries = [entry for run in everything for entry in run.result.retries or ()]
    count = max(map(len, parts))
    ending = (lead.casegate.digest or "")[:8]
    joined = []
    for trial in range(count):
        cases = [case for part in parts if trial < len(part) for case in part[trial].cases]
        joined.append(
            replace(
                whole,
                id=lead.id and f"{lead.id[:_ID_TIME_LENGTH]}-{mark}{trial}-{ending}",
                result=RunResult(cases, retries=retries or None),
                trial={"index": trial + 1, "count": count},
            )
        )
    return joined
