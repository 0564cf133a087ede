"""`casegate baseline promote`: makes a stored run the baseline, whatever its scores."""

from gate.flows.promote.steps import next_baseline, require_fit
from gate.flows.result import Result
from gate.flows.view import chosen_runs
from gate.measure.conditions import Conditions
from gate.measure.sampling import decide
from gate.measure.session import Plan, Session
from gate.measure.suite_session import SuiteSession
from gate.model.baseline import dump_baseline
from gate.model.evidence import Evidence
from gate.model.report import Report, SuiteReport
from gate.model.run import Run
from gate.repo.project import Project


def promote_by_hand(
    project: Project, conditions: Conditions, name: str | None, choice: str | None
) -> Result:
    """Return the new baselines. It refuses unless every chosen suite can be promoted."""
    session = Session(project, conditions, Plan(), project.config.max_cost_usd)
    files = {}
    for suite, runs in chosen_runs(project, name, choice):
        one = session.add_with_own_baseline(suite)
        one.evidence = evidence = Evidence(_with_provenance(one, runs))
        one.remember(runs)
        require_fit(one, one.promotion())
        digest = one.provenance.digest
        same_state = digest is not None and digest == evidence.lead.casegate.digest
        if same_state and one.baseline and one.baseline.info.trials:
            if earlier := session.reusable(one):
                launch = evidence.lead.casegate.launch
                evidence = evidence.plus([r for r in earlier.runs if r.casegate.launch != launch])
            decide(one, evidence, seek_improvements=True)
        baseline = next_baseline(one, one.promotion(spend_all=False), may_measure=same_state)
        files[suite.baseline] = dump_baseline(baseline, project.log.redactor)
        one.report = SuiteReport(suite.name, notes=[f"Promoted {len(baseline.entries)} cases."])
    return Result(Report(session.reports(), "promotion"), files=files)


def _with_provenance(one: SuiteSession, runs: list[Run]) -> list[Run]:
    """Let the tree that is here speak for a runner's own file, which says nothing of git."""
    if runs[0].casegate.launch or runs[0].commit:
        return runs
    provenance, committed = one.provenance, one.project.tree.committed
    provenance.uncommitted = [path for path in provenance.uncommitted if path in committed]
    return [provenance.stamp(run) for run in runs]
