"""Whole trials, extra trials of chosen cases, and measuring again what was not measured."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace
from math import inf
from pathlib import PurePosixPath
from typing import Any

from gate.measure.budget import RAISE_THE_LIMIT
from gate.measure.suite_session import SuiteSession
from gate.model.acceptance import removed_ids
from gate.model.case import SKIPPED, Case
from gate.model.evidence import scored_run
from gate.model.failures import is_worth_retrying
from gate.model.run import Fresh, Role, Run
from gate.repo.inputs import own_place
from gate.repo.listing import Listing
from gate.repo.run_store import new_id
from gate.repo.trees import Commit

IsGap = Callable[[Case], bool]


def run_trial(
    session: SuiteSession,
    role: Role = "trial",
    *,
    trial: int | None = None,
    shard: tuple[int, int] | None = None,
    fresh: Fresh | None = None,
) -> list[Run]:
    """Run the whole suite once, and retry its infrastructure failures."""
    # For a shard too, the price is the whole suite's, which the shards add up to.
    session.budget.require_reservation(session.price(), RAISE_THE_LIMIT)
    trial = trial or session.last_trial + 1
    runs = session.launch(role, trial=trial, shard=shard, fresh=fresh)
    session.save(runs)
    for _ in range(session.suite.retry_errors if session.selects else 0):
        wanted = _gaps(session, runs, is_worth_retrying)
        if not wanted or not session.may_start(wanted):
            break
        answer = session.launch(role, wanted, trial=trial, fills=runs[0])
        runs = _filled(session, runs, answer, is_worth_retrying)
        session.save(runs)
    return runs


def extra_trials(
    session: SuiteSession, wanted: Mapping[str, int], role: Role, most_executions: float = inf
) -> list[Run]:
    """Launch until every wanted trial was tried, or nothing more comes, or the limit is reached."""
    missing, runs = Counter(wanted), list[Run]()
    retries = session.suite.retry_errors if session.selects else 0
    while missing:
        executions = missing.total() if session.selects else len(session.seen)
        if executions > most_executions or not session.may_start(missing):
            break
        answer = session.launch(role, missing)
        batch = (runs or answer)[0].casegate.launch
        answer = [run.with_info(batch=batch) for run in answer]
        session.save(answer)
        runs += answer
        given = Counter(case["id"] for run in answer for case in run.cases)
        if not missing & given or answer[0].casegate.interrupted:
            break
        if retries and (failed := _gaps(session, answer, is_worth_retrying)):
            given, retries = given - failed, retries - 1
        missing -= given
        most_executions -= given.total()
    return runs


def resume(session: SuiteSession, first: list[Run]) -> list[Run]:
    """Measure what an earlier launch did not. Every score that it gave stays."""
    info, baseline = first[0].casegate, session.baseline
    known = list(baseline.by_id()) if baseline else []
    expected = set(known) - removed_ids(session.acceptances)

    def is_gap(case: Case) -> bool:
        if session.suite.quarantine_reason(case["id"], case.get("tags") or ()):
            return False
        # A case may have been skipped only for want of a key that is there now.
        return case["score"] is None and (case.get("error") != SKIPPED or case["id"] in expected)

    wanted = _gaps(session, first, is_gap)
    reported = {case["id"] for case in first[0].cases}
    lost = [name for name in known if name not in reported]
    unfinished = bool(info.problems or (info.crashed and lost))
    if not wanted and not unfinished:
        return first
    selection: Counter[str] | None = wanted
    if unfinished:
        wanted.update(lost * len(first))
        ended_early = info.interrupted or not info.problems
        knows_all = ended_early and (info.lists_all or _has_the_baseline_s_cases(session))
        selection = wanted if wanted and knows_all else None
    if not session.may_start(selection):
        return first
    finished = []
    if selection is None and len(first) == 1 and info.interrupted:
        finished = [c["id"] for c in first[0].cases if c["id"] not in wanted and not c.get("group")]
    answer = session.launch(info.role, selection, trial=1, finished=finished, fills=first[0])
    filled = _filled(session, first, answer, is_gap, add_unreported=unfinished)
    if unfinished and selection is None:  # repeats that the first launch never came to
        filled += [replace(first[0], result=r.result, trial=r.trial) for r in answer[len(first) :]]
    changes: dict[str, Any] = {"revision": info.revision + 1, "repeats": len(filled) > 1}
    if unfinished:
        latest = answer[0].casegate
        changes |= {key: getattr(latest, key) for key in ("problems", "crashed", "interrupted")}
    revised = [replace(run.with_info(**changes), id=new_id(info.digest)) for run in filled]
    session.save(revised)
    return revised


def take_in(session: SuiteSession, runs: list[Run], answer: list[Run]) -> None:
    """Fill the runs' gaps with what a launch for them had finished when it was killed."""
    info = runs[0].casegate
    filled = _filled(session, runs, answer, lambda case: case["score"] is None, info.crashed)
    revised = (run.with_info(revision=info.revision + 1) for run in filled)
    session.save(replace(run, id=new_id(info.digest)) for run in revised)


def _has_the_baseline_s_cases(session: SuiteSession) -> bool:
    """Return True if the state is the baseline's, but for new files that can hold no case.

    A suite finds a new file only by listing a folder or a kind of file. So these are the files at
    the root, outside the suite, of a kind that was not there.
    """
    state, baseline, project = session.provenance.state, session.baseline, session.project
    if not (state and baseline and project.git):
        return False
    listing = project.listing(session.suite)
    commit = project.git.commit(baseline.candidate.recipe_git_commit_sha or "")
    if commit and own_place(session.suite) != ".":
        then = Commit(project.git, commit).files
        kinds = {PurePosixPath(path).suffix for path in then if "/" not in path}
        may_hold_cases = (
            path
            for path in listing.files
            if "/" in path or path in then or PurePosixPath(path).suffix in kinds
        )
        listing = Listing({path: listing.files[path] for path in may_hold_cases})
    return baseline.info.digest == state.digest_with(state.content_of(listing))


def _gaps(session: SuiteSession, runs: list[Run], is_gap: IsGap) -> Counter[str]:
    scored = (scored_run(run, session.suite) for run in runs)
    return Counter(case["id"] for run in scored for case in run.cases if is_gap(case))


def _filled(
    session: SuiteSession,
    runs: list[Run],
    answer: list[Run],
    is_gap: IsGap,
    add_unreported: bool = False,
) -> list[Run]:
    """Put the answer's cases in the place of the gaps, and list what they replace as retries."""
    offered: dict[str, list[Case]] = {}
    for case in (case for run in answer for case in run.cases):
        offered.setdefault(case["id"], []).append(case)
    filled = []
    for run in runs:
        cases, replaced = list(run.cases), []
        for index, case in enumerate(scored_run(run, session.suite).cases):
            if is_gap(case) and offered.get(case["id"]):
                cases[index] = offered[case["id"]].pop(0)
                replaced.append(case)
        if add_unreported:
            present = {case["id"] for case in cases}
            cases += [more.pop(0) for name, more in offered.items() if more and name not in present]
        result = replace(run.result, cases=cases, retries=_retries(run, replaced))
        doubtful = run.casegate.doubtful or answer[0].casegate.doubtful
        filled.append(replace(run, result=result).with_info(doubtful=doubtful))
    return filled


def _retries(run: Run, replaced: list[Case]) -> list[Any] | None:
    earlier = run.result.retries or []
    retries = {one["case"]: one for one in earlier if isinstance(one, dict) and "discarded" in one}
    for case in replaced:
        discarded = retries.get(case["id"], {}).get("discarded", [])
        discarded = [*discarded, {"kind": case.get("error"), "message": case.get("error_message")}]
        attempts = len(discarded) + 1
        retries[case["id"]] = {"case": case["id"], "attempts": attempts, "discarded": discarded}
    return list(retries.values()) or run.result.retries
