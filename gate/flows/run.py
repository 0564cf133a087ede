"""`casegate run`: runs suites and stores their records, with no verdict."""

from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice

from gate.flows.standing import current_baseline
from gate.measure import trials
from gate.measure.budget import RAISE_THE_LIMIT
from gate.measure.conditions import Conditions
from gate.measure.resume import resume
from gate.measure.session import Plan, Session
from gate.measure.suite_session import SuiteSession
from gate.model.config import Suite
from gate.model.evidence import scored_run
from gate.model.run import WHOLE_ROLES, Run
from gate.model.selection import NothingSelected
from gate.repo.project import Project
from gate.support.errors import Refusal

_MOST_LOOKED_AT = 100


@dataclass(frozen=True)
class RunRequest:
    trials: int = 1
    retry_errors: int | None = None  # in place of the config's


def run_suites(
    project: Project, conditions: Conditions, plan: Plan, request: RunRequest
) -> list[tuple[Suite, list[Run]]]:
    """Return the new runs of each chosen suite, as its policy scores them."""
    session = Session(project, conditions, plan, project.config.max_cost_usd)
    for suite in session.chosen():
        _add(session, suite, request)
    made = {}
    with session.in_turn():
        _require_budget(session, request.trials)
        for one in session.suites:
            with suppress(NothingSelected):  # the session refuses if that holds for every suite
                made[one] = _run_trials(session, one, request.trials)
    for one in session.suites:
        for warning in one.budget.warnings():
            one.say(warning)
    return [(one.suite, [scored_run(run, one.suite) for run in runs]) for one, runs in made.items()]


def earlier_series(project: Project, run: Run) -> str | None:
    """Return a run of the `run --trials` before the one that made this run, if there was one."""
    own = run.casegate.series
    recent = islice(project.store.whole_runs(run.casegate.suite), _MOST_LOOKED_AT if own else 0)
    return next((one.id for one in recent if one.casegate.series not in (None, own)), None)


def _add(session: Session, suite: Suite, request: RunRequest) -> None:
    if request.retry_errors is not None:
        suite = replace(suite, retry_errors=request.retry_errors)
    try:
        baseline = current_baseline(session.project, suite)
    except Refusal:  # it only predicts the cost here, and running is how a broken one is replaced
        baseline = None
    one = session.add(suite, baseline, [])
    if session.plan.shard and not one.selects:
        raise Refusal(
            f"The {one.launcher.runner_name} runner cannot choose cases, so it cannot be sharded. "
            "Leave out --shard."
        )


def _require_budget(session: Session, count: int) -> None:
    """Refuse before any suite is run, if one of them or all together would cost too much."""
    total = 0.0
    for one in session.suites:
        price = one.price()
        one.budget.require(None if price is None else price * count, RAISE_THE_LIMIT)
        total += (price or 0.0) * count
    session.budget.require(total, RAISE_THE_LIMIT)


def _run_trials(session: Session, one: SuiteSession, count: int) -> list[Run]:
    shard = session.plan.shard
    runs: list[Run] = []
    for index in range(1, count + 1):
        if runs and not one.may_start():
            break
        made = [] if runs or shard else _resumed(session, one)
        fresh = None if runs else session.plan.fresh
        made = made or trials.run_trial(one, trial=index, shard=shard, fresh=fresh)
        if count > 1 and len(made) == 1:
            made = [replace(made[0], trial={"index": index, "count": count})]
        if count > 1:
            series = (runs or made)[0].id
            made = [run.with_info(series=series) for run in made]
            one.save(made)
        runs += made
    return runs


def _resumed(session: Session, one: SuiteSession) -> list[Run]:
    """Complete the latest run of this state. Return nothing if it lacks nothing."""
    evidence = session.reusable(one)
    if evidence is None:
        return []
    launch = evidence.with_role(*WHOLE_ROLES)[-1].casegate.launch
    latest = [run for run in evidence.runs if run.casegate.launch == launch]
    one.remember(latest)
    resumed = resume(one, latest)
    if resumed is latest:
        return []
    one.say(f"measured only what run {latest[0].id} lacked. --fresh runs the whole suite.")
    return resumed
