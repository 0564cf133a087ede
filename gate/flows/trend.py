"""`casegate history`: how the suites and their cases have scored on the default branch."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches

from gate.flows.standing import names_of
from gate.model.config import Suite
from gate.model.entry import BaselineEntry, baseline_score, entry_scores, trials_of
from gate.model.history import SuiteHistory
from gate.model.history_log import DECIMALS, THE_SUITE, Update
from gate.model.trend import (
    STATES,
    CaseRecord,
    CaseTrend,
    State,
    SuiteTrend,
    case_means,
    case_points,
    suite_points,
)
from gate.repo.history import RECENT_UPDATES
from gate.repo.project import Project
from gate.stats.power import blind_cases
from gate.support.errors import Refusal
from gate.support.paths import BRANCH
from gate.support.text import one_form
from gate.verdict.known import listed

_HOW_TO_GET_ONE = (
    f"It is on the branch {BRANCH}, which `casegate baseline update` writes on the default "
    "branch. If origin has it, run `git fetch`."
)


def trends(
    project: Project, choice: str | None, case: str | None, limit: int | None
) -> list[SuiteTrend]:
    """Return each chosen suite over its latest updates; with a case, those that have it."""
    histories = _histories(project, choice)
    found = [_trend(project, name, history, limit) for name, history in histories.items()]
    if case is None:
        return found
    name = project.log.redactor.name(one_form(case))
    having = [
        replace(trend, chosen=_record(project, histories[trend.name], trend, one))
        for trend in found
        for one in trend.cases
        if one.id == name
    ]
    if not having:
        raise _unknown(name, found)
    return having


def _histories(project: Project, choice: str | None) -> dict[str, SuiteHistory]:
    latest = {suite.name: _latest(project, suite) for suite in project.suites(choice)}
    found = {name: history for name, history in latest.items() if history}
    lacking = ", ".join(name for name in latest if name not in found)
    if not found:
        raise Refusal(f"There is no history of {lacking} here. {_HOW_TO_GET_ONE}")
    if lacking:
        project.log.say(f"There is no history of {lacking} yet.")
    return found


def _latest(project: Project, suite: Suite) -> SuiteHistory | None:
    return project.history.latest(*names_of(project, suite))


def _trend(project: Project, name: str, history: SuiteHistory, limit: int | None) -> SuiteTrend:
    log = project.history.log(history)
    updates = log.updates[-limit:] if limit else log.updates
    cases = _cases(history, updates, _recent_scores(log.updates))
    return SuiteTrend(name, suite_points(updates), cases, listed(history), log.damaged)


def _recent_scores(updates: Sequence[Update]) -> dict[str, set[float]]:
    """Return the scores that each case has had lately, since its level last moved."""
    scores: defaultdict[str, set[float]] = defaultdict(set)
    for update in updates[-RECENT_UPDATES:]:
        for observation in update.observations:
            for name, score in observation.scores.items():
                scores[name].add(score)
        for name in list(scores) if THE_SUITE in update.events else update.events:
            scores.pop(name, None)
    return scores


def _cases(
    history: SuiteHistory, updates: Sequence[Update], recent: Mapping[str, set[float]]
) -> list[CaseTrend]:
    entries = history.baseline.by_id()
    by_update = [case_means(update) for update in updates]
    blind = blind_cases({name: entry_scores(entry) for name, entry in entries.items()})
    cases = []
    for name in set(entries).union(*by_update):
        means = [measured.get(name) for measured in by_update]
        if entry := entries.get(name):
            state = _state(entry, recent.get(name, set()), history.known, blind)
            cases.append(CaseTrend(name, state, baseline_score(entry), entry_scores(entry), means))
        else:
            cases.append(CaseTrend(name, "removed", None, [], means))
    return sorted(cases, key=lambda case: (STATES.index(case.state), case.level or 0, case.id))


def _state(
    entry: BaselineEntry, recent: set[float], known: Collection[str], blind: Collection[str]
) -> State:
    """Return the case's state. Its entry keeps only its first trials, so later scores count too."""
    if entry["id"] in known:
        return "regressed"
    verdicts = {trial.get("passed") for trial in trials_of(entry)} - {None}
    scores = recent | {round(score, DECIMALS) for score in entry_scores(entry)}  # as in the log
    # With no verdict from the runner, a graded score short of 1 is no failure.
    if (scores == {0} and not verdicts) or (verdicts == {False} and 1 not in recent):
        return "always-failing"
    if entry["id"] in blind:
        return "too-noisy"
    if len(scores) > 1 or len(verdicts) > 1:
        return "flaky"
    return "steady"


def _record(
    project: Project, history: SuiteHistory, trend: SuiteTrend, case: CaseTrend
) -> CaseRecord:
    samples = project.history.samples(history)
    points = case_points([point.update for point in trend.points], case.id)
    return CaseRecord(case, points, samples.get((case.id, True)), samples.get((case.id, False)))


def _unknown(name: str, found: list[SuiteTrend]) -> Refusal:
    ids = sorted({case.id for trend in found for case in trend.cases})
    alike = [one for one in ids if name.lower() in one.lower()][:5] or get_close_matches(name, ids)
    cure = "`casegate history` lists the cases."
    if name in (trend.name for trend in found):
        cure = f"For the suite of that name, pass -p {name}."
    elif alike:
        cure = f"Did you mean: {', '.join(alike)}?"
    suites = ", ".join(trend.name for trend in found)
    return Refusal(f"The history of {suites} has no case {name}. {cure}")
