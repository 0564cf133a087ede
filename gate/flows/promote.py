"""`casegate baseline promote`: makes a stored run the baseline, whatever its scores."""

from functools import partial

from gate.flows.latest import WhyNot, chosen_runs
from gate.flows.promotion import files_for, require_fit, unmerged_acceptances
from gate.flows.result import Result
from gate.measure.conditions import Conditions
from gate.measure.provenance import Provenance
from gate.measure.sampling import decide
from gate.measure.session import Plan, Session
from gate.measure.suite_session import SuiteSession
from gate.measure.trials import affordable_trials
from gate.model.config import Suite
from gate.model.evidence import Evidence
from gate.model.report import Report, SuiteReport
from gate.model.run import Run
from gate.model.usage import MEASURES
from gate.repo.project import Project
from gate.verdict.acceptances import lowering, open_changes
from gate.verdict.calibration import lowered_by_promotion
from gate.verdict.next_baseline import Promotion
from gate.verdict.renewing import renewed


def promote_by_hand(
    project: Project, conditions: Conditions, name: str | None, choice: str | None
) -> Result:
    """Return the new baselines. It refuses unless every chosen suite can be promoted."""

    def test_for(suite: Suite) -> WhyNot:
        return Provenance(project, suite, conditions).why_not_the_latest

    session = Session(project, conditions, Plan(), project.config.max_cost_usd)
    unmerged = unmerged_acceptances(project)
    files: dict[str, str | None] = {}
    for suite, runs in chosen_runs(project, name, choice, test_for):
        one = session.add_with_own_baseline(suite)
        one.evidence = Evidence(_with_provenance(one, runs))
        one.remember(runs)
        promotion = _promotion(session, one, one.evidence, unmerged)
        baseline = promotion.baseline()
        files |= files_for(project, suite, one.baseline, baseline, unmerged)
        count = len(baseline.entries)
        notes = [f"Promoted {count} {'case' if count == 1 else 'cases'}."]
        if fallen := promotion.drops_left_out():
            one.say(
                f"the history of {', '.join(fallen[:5])} stays as it was, so that drop still "
                "blocks. To take it in, accept it and promote again."
            )
        judged = promotion.report
        if promotion.full_history:  # a drop in the run itself leaves a history as it was
            judged = lowered_by_promotion(promotion, baseline, one.acceptances)
        usage = {measure.kind for measure in MEASURES}  # its level stays until a rise is accepted
        if changes := [each for each in open_changes(judged) if each.kind not in usage]:
            notes.append(lowering(changes))
        one.report = SuiteReport(suite.name, notes=notes)
    return Result(Report(session.reports(), "promotion"), files=files)


def _promotion(
    session: Session, one: SuiteSession, evidence: Evidence, unmerged: set[str]
) -> Promotion:
    require_fit(one, one.promotion())
    info, digest = evidence.lead.casegate, one.provenance.digest
    may_measure = digest is not None and digest == info.digest and not info.ad_hoc
    if may_measure and one.baseline and one.baseline.info.trials:
        if earlier := session.reusable(one):
            evidence = evidence.plus([r for r in earlier.runs if r.casegate.launch != info.launch])
        decide(one, evidence, seek_improvements=True)
    promotion = one.promotion(unmerged)
    return renewed(promotion, partial(affordable_trials, one)) if may_measure else promotion


def _with_provenance(one: SuiteSession, runs: list[Run]) -> list[Run]:
    """Let the tree that is here speak for a runner's own file, which says nothing of git."""
    provenance, committed = one.provenance, one.project.tree.committed
    if runs[0].casegate.launch or runs[0].commit:
        return [provenance.as_committed(run) for run in runs]
    provenance.uncommitted = [path for path in provenance.uncommitted if path in committed]
    return [provenance.stamp(run) for run in runs]
