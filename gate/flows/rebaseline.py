"""Accepts what the default branch now scores. The update after that merge takes it in."""

from dataclasses import replace

from gate.flows.result import Result
from gate.flows.standing import standing
from gate.measure.conditions import Conditions
from gate.measure.sampling import decide
from gate.measure.session import Plan, Session
from gate.measure.suite_session import SuiteSession
from gate.model.acceptance import (
    Acceptance,
    AcceptedChange,
    dump_acceptance,
    new_acceptance,
)
from gate.model.history import SuiteHistory
from gate.model.report import Report
from gate.repo.project import Project
from gate.verdict import known
from gate.verdict.acceptances import change_for_known, open_changes

REASON = "The default branch itself scores this now, with no change to blame"
_ROUNDS = 3  # setting one drop aside can bring another out


def accept_what_it_scores(project: Project, conditions: Conditions, plan: Plan) -> Result:
    session = Session(
        project, conditions, replace(plan, fresh="drift"), project.config.max_cost_usd
    )
    histories = []
    for suite in session.chosen():
        file, commit = project.baseline(suite), project.tree.commit
        found = standing(project, suite, commit, file, project.acceptances)
        session.add(suite, found.baseline, project.unspent(suite, found.baseline))
        histories.append(found.history)
    session.measure_all()
    made = [each for pair in zip(session.suites, histories, strict=True) for each in _accept(*pair)]
    report = Report(session.reports(), "promotion", commit=project.tree.commit)
    files = {one.path: dump_acceptance(one) for one in made} if report.verdict == "pass" else {}
    return Result(report, session.runs(), files)


def _accept(one: SuiteSession, history: SuiteHistory | None) -> list[Acceptance]:
    """Accept whatever blocks and can be accepted, and judge again."""
    made = []
    for _ in range(_ROUNDS + 1):
        if one.report is None or one.evidence is None:
            break
        changes = open_changes(one.report) or _known_changes(one, history)
        if not changes:
            break
        made.append(new_acceptance(one.suite.name, REASON, changes))
        one.acceptances = sorted([*one.acceptances, made[-1]], key=lambda each: each.path)
        decide(one, one.evidence)
    return made


def _known_changes(one: SuiteSession, history: SuiteHistory | None) -> list[AcceptedChange]:
    """Return the known regressions that this run happened not to show."""
    if history is None or history.in_outage:
        return []
    return [*map(change_for_known, known.still_open(history, one.suite, one.acceptances))]
