"""Puts later results in the place of the cases that a launch did not measure."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from gate.measure.suite_session import SuiteSession
from gate.model.case import Case
from gate.model.evidence import scored_run
from gate.model.run import Run

IsGap = Callable[[Case], bool]


def count_gaps(session: SuiteSession, runs: list[Run], is_gap: IsGap) -> Counter[str]:
    scored = (scored_run(run, session.suite) for run in runs)
    return Counter(case["id"] for run in scored for case in run.cases if is_gap(case))


def fill_gaps(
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
