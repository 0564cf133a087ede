"""Completes a launch that was interrupted, or that left cases unmeasured."""

from collections import Counter
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

from gate.measure.gaps import IsGap, count_gaps, fill_gaps
from gate.measure.suite_session import SuiteSession
from gate.model.acceptance import removed_ids
from gate.model.case import SKIPPED, Case
from gate.model.run import Run
from gate.repo.inputs import own_place
from gate.repo.listing import Listing
from gate.repo.run_store import new_id
from gate.repo.trees import Commit


def resume(session: SuiteSession, first: list[Run]) -> list[Run]:
    """Measure what an earlier launch did not. Every score that it gave stays."""
    info = first[0].casegate
    wanted = count_gaps(session, first, _gap_test(session))
    reported = {case["id"] for case in first[0].cases}
    lost = [name for name in _baseline_ids(session) if name not in reported]
    if info.problems or (info.crashed and lost):
        wanted.update(lost * len(first))
        return _finish(session, first, wanted)
    if not wanted or not session.may_start(wanted):
        return first
    return revise(session, first, session.launch(info.role, wanted, trial=1, fills=first[0]))


def _finish(session: SuiteSession, first: list[Run], wanted: Counter[str]) -> list[Run]:
    """Run what is missing if the list of cases is known, and otherwise the whole suite."""
    info = first[0].casegate
    ended_early = info.interrupted or not info.problems
    knows_all = ended_early and (info.lists_all or _has_the_baseline_s_cases(session))
    selection = wanted if wanted and knows_all else None
    if not session.may_start(selection):
        return first
    finished = []
    if selection is None and len(first) == 1 and info.interrupted:
        finished = [c["id"] for c in first[0].cases if c["id"] not in wanted and not c.get("group")]
    answer = session.launch(info.role, selection, trial=1, finished=finished, fills=first[0])
    if selection is None:  # with the repeats that the first launch never came to
        later = answer[len(first) :]
        first = first + [replace(first[0].with_cases([]), trial=run.trial) for run in later]
    ending = {
        key: getattr(answer[0].casegate, key) for key in ("problems", "crashed", "interrupted")
    }
    return revise(session, first, answer, **ending)


def revise(session: SuiteSession, first: list[Run], answer: list[Run], **ending: Any) -> list[Run]:
    """Store the launch's next revision, with its gaps filled and any case that it lacked."""
    info = first[0].casegate
    was_cut_short = bool(info.problems or info.crashed)
    filled = fill_gaps(session, first, answer, _gap_test(session), add_unreported=was_cut_short)
    changes = {"revision": info.revision + 1, "repeats": len(filled) > 1} | ending
    revised = [replace(run.with_info(**changes), id=new_id(info.digest)) for run in filled]
    session.save(revised)
    return revised


def _baseline_ids(session: SuiteSession) -> list[str]:
    return list(session.baseline.by_id()) if session.baseline else []


def _gap_test(session: SuiteSession) -> IsGap:
    expected = set(_baseline_ids(session)) - removed_ids(session.acceptances)

    def is_gap(case: Case) -> bool:
        if case["score"] is not None:
            return False
        if session.suite.quarantine_reason(case["id"], case.get("tags") or ()):
            return False
        # A case may have been skipped only for want of a key that is there now.
        return case.get("error") != SKIPPED or case["id"] in expected

    return is_gap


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
