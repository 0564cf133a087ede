"""Whole trials, extra trials of chosen cases, and measuring again what was not measured."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from copy import deepcopy
from dataclasses import replace

from gate.measure.launcher import RAISE_THE_LIMIT, Bench
from gate.model.case import SKIPPED, Case
from gate.model.evidence import count_scored_errors
from gate.model.run import Role, Run
from gate.repo.run_store import new_id

_VERIFIER_FAULTS = ("reward_invalid", "contract_unsupported")
_AUTH_FAILURE = r"(?i)\b40[13]\b|authenticat|unauthori[sz]ed|invalid.api.key|incorrect.api.key"


def run_trial(
    bench: Bench,
    role: Role = "trial",
    *,
    trial: int | None = None,
    shard: tuple[int, int] | None = None,
) -> list[Run]:
    """The whole suite once, with its infrastructure failures retried."""
    bench.wallet.require(
        bench.price(), RAISE_THE_LIMIT
    )  # of the whole suite, which its shards add up to
    trial = trial or bench.last_trial + 1
    runs = bench.launch(role, trial=trial, shard=shard)
    save(bench, runs)
    for _ in range(bench.suite.retry_errors if bench.selects else 0):
        wanted = _gaps(bench, runs, _is_retryable)
        if not wanted or not bench.may_start(wanted):
            break
        _fill(bench, runs, bench.launch(role, wanted, trial=trial), _is_retryable)
        save(bench, runs)
    return runs


def sample(
    bench: Bench, wanted: Mapping[str, int], role: Role, spare: float = float("inf")
) -> list[Run]:
    """Launches until every wanted trial was tried, or nothing more comes, or `spare` executions are used up."""
    missing, runs = Counter(wanted), list[Run]()
    while (
        missing
        and (missing.total() if bench.selects else len(bench.seen)) <= spare
        and bench.may_start(missing)
    ):
        answer = bench.launch(role, missing)
        runs += answer
        for run in answer:
            run.casegate.batch = runs[0].casegate.launch
        save(bench, answer)
        given = Counter(case["id"] for run in answer for case in run.cases)
        spare -= given.total()
        if missing == (missing := missing - given) or answer[0].casegate.interrupted:
            break
    return runs


def resume(bench: Bench, first: list[Run], removed: Collection[str | None] = ()) -> list[Run]:
    """Measures what an earlier launch did not. Every score that it gave stands."""
    stamp = first[0].casegate
    expected = (
        {case["id"] for case in bench.baseline.cases if case["id"] not in removed}
        if bench.baseline
        else set()
    )

    def is_gap(case: Case) -> bool:
        """A case may have been skipped only for want of a key that is there now."""
        return case["score"] is None and (case.get("error") != SKIPPED or case["id"] in expected)

    wanted = _gaps(bench, first, is_gap)
    reported = {case["id"] for case in first[0].cases}
    lost = (
        [case["id"] for case in bench.baseline.cases if case["id"] not in reported]
        if bench.baseline
        else []
    )
    unfinished = bool(stamp.problems or (stamp.crashed and lost))
    if unfinished:
        wanted.update(lost * len(first))
    # After a crash, only an unchanged suite is known to have no case beyond the baseline's.
    same_cases = bench.baseline is not None and bench.baseline.casegate.own_files == stamp.own_files
    knows_all = (stamp.lists_all or same_cases) and (stamp.interrupted or not stamp.problems)
    selection = wanted if wanted and (knows_all or not unfinished) else None
    if not (wanted or unfinished) or not bench.may_start(selection):
        return first
    mended = [replace(deepcopy(run), id=new_id(stamp.digest)) for run in first]
    answer = bench.launch(stamp.role, selection, trial=1)
    _fill(bench, mended, answer, is_gap, add=unfinished)
    latest = answer[0].casegate
    for run in mended:
        own = run.casegate
        own.revision += 1
        own.doubtful |= latest.doubtful or bool(bench.uncommitted)
        if unfinished:
            own.problems, own.crashed, own.interrupted = (
                latest.problems,
                latest.crashed,
                latest.interrupted,
            )
    save(bench, mended)
    return mended


def save(bench: Bench, runs: list[Run]) -> None:
    for run in runs:
        complete = (
            all(case["score"] is not None for case in run.cases) and not run.casegate.problems
        )
        passed = all(case["score"] == 1 for case in run.cases)
        run.result.completion_reason = (
            "completed_with_errors" if not complete else "stop" if passed else "scored_failure"
        )
        bench.project.store.save(run)


def _is_retryable(case: Case) -> bool:
    if (
        case["score"] is not None
        or not case.get("retryable")
        or case.get("error") in _VERIFIER_FAULTS
    ):
        return False
    return not re.search(_AUTH_FAILURE, f"{case.get('error')} {case.get('error_message')}")


def _gaps(bench: Bench, runs: list[Run], is_gap: Callable[[Case], bool]) -> Counter[str]:
    scored = (count_scored_errors(run, bench.suite.scored_errors) for run in runs)
    return Counter(case["id"] for run in scored for case in run.cases if is_gap(case))


def _fill(
    bench: Bench,
    runs: list[Run],
    answer: list[Run],
    is_gap: Callable[[Case], bool],
    add: bool = False,
) -> None:
    """Puts the answer's cases in the place of the gaps, and lists what they replaced under `retries`."""
    offered: dict[str, list[Case]] = {}
    for run in answer:
        for case in run.cases:
            offered.setdefault(case["id"], []).append(case)
    for run in runs:
        retries = {
            entry["case"]: entry
            for entry in run.result.retries or ()
            if isinstance(entry, dict) and "discarded" in entry
        }
        for index, case in enumerate(count_scored_errors(run, bench.suite.scored_errors).cases):
            if is_gap(case) and offered.get(case["id"]):
                run.cases[index] = offered[case["id"]].pop(0)
                entry = retries.setdefault(
                    case["id"], {"case": case["id"], "attempts": 1, "discarded": []}
                )
                entry["attempts"] += 1
                entry["discarded"].append(
                    {"kind": case.get("error"), "message": case.get("error_message")}
                )
        if add:
            present = {case["id"] for case in run.cases}
            run.cases.extend(
                cases.pop(0) for name, cases in offered.items() if name not in present and cases
            )
        run.result.retries = list(retries.values()) or run.result.retries
