"""Whole trials, and extra trials of chosen cases."""

from collections import Counter
from collections.abc import Mapping
from math import inf

from gate.measure.budget import RAISE_THE_LIMIT
from gate.measure.gaps import count_gaps, fill_gaps
from gate.measure.suite_session import SuiteSession
from gate.model.failures import is_worth_retrying
from gate.model.run import Fresh, Role, Run
from gate.support.errors import Refusal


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
        wanted = count_gaps(session, runs, is_worth_retrying)
        if not wanted or not session.may_start(wanted):
            break
        answer = session.launch(role, wanted, trial=trial, fills=runs[0])
        runs = fill_gaps(session, runs, answer, is_worth_retrying)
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
        if retries and (failed := count_gaps(session, answer, is_worth_retrying)):
            given, retries = given - failed, retries - 1
        missing -= given
        most_executions -= given.total()
    return runs


def affordable_trials(
    session: SuiteSession, wanted: Mapping[str, int] | None, role: Role, most_executions: float
) -> list[Run]:
    """Run as many of these trials as can be had, or with None the whole suite once."""
    while wanted and session.budget.why_refused(session.price(wanted)):  # a few beat none
        wanted = {name: count - 1 for name, count in wanted.items() if count > 1}
    try:
        if wanted is not None:
            return extra_trials(session, wanted, role, most_executions)
        return run_trial(session, role) if session.may_start() else []
    except Refusal as refusal:  # the results may come from a machine that can run the suite
        session.say(f"cannot run more trials. {refusal}")
        return []
