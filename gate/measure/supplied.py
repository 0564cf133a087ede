"""Results from an earlier step or another job, judged in place of a new run."""

from collections.abc import Sequence
from dataclasses import replace

from gate.measure.suite_session import SuiteSession
from gate.model.evidence import Evidence
from gate.model.run import Run
from gate.repo.project import Project
from gate.repo.run_lookup import resolve
from gate.repo.run_store import is_safe_id, new_id, now
from gate.support.errors import Refusal


def by_suite(
    project: Project, names: Sequence[str], choice: str | None
) -> dict[str, list[list[Run]]]:
    """Return each suite's runs, in one group for each result that was named."""
    groups: dict[str, dict[int, list[Run]]] = {}
    for index, name in enumerate(names):
        for run in resolve(project.store, name):
            suite = run.casegate.suite
            if suite is None or suite not in project.config.suites:
                suite = project.suite_of(run, choice).name
            groups.setdefault(suite, {}).setdefault(index, []).append(run)
    return {suite: list(runs.values()) for suite, runs in groups.items()}


def adopt(session: SuiteSession, runs: list[Run]) -> None:
    """Make the runs the suite's evidence, beside any earlier runs of the same state."""
    if not any(run.cases for run in runs):
        problems = runs[0].casegate.problems
        raise Refusal(" ".join(["Nothing was measured: the results hold no cases.", *problems]))
    if patterns := next((run.casegate.selection for run in runs if run.casegate.selection), None):
        raise Refusal(
            f"The given run is partial (--only {patterns[0]}), so it cannot be gated on. "
            "Run the whole suite, or look at it with `casegate compare --baseline`."
        )
    launch = new_id(None)
    runs = [_stamped(session, run, launch) for run in runs]
    earlier = session.evidence
    if earlier and earlier.lead.casegate.launch == runs[0].casegate.launch:
        return  # the same results again, perhaps revised since
    session.save(runs)
    launches = {run.casegate.launch for run in runs}
    info = runs[0].casegate
    is_poolable = info.digest == session.provenance.digest and not (info.doubtful or info.ad_hoc)
    pooled = earlier.runs if earlier and is_poolable else []
    session.evidence = Evidence(
        runs, [run for run in pooled if run.casegate.launch not in launches]
    )
    session.supplied = True
    session.pay(runs)


def _stamped(session: SuiteSession, run: Run, launch: str) -> Run:
    provenance = session.provenance
    provenance.require_usable(run)
    if run.casegate.digest is None:
        _require_expected_agent(session, run)
        run = replace(run, id=new_id(provenance.digest), started_at=run.started_at or now())
        return provenance.stamp(run.with_info(launch=launch, doubtful=True))
    return run if run.id and is_safe_id(run.id) else replace(run, id=new_id(provenance.digest))


def _require_expected_agent(session: SuiteSession, run: Run) -> None:
    """Refuse another tool's results for an agent that neither --agent nor the baseline names."""
    agent, baseline = run.candidate.agent, session.baseline
    if not agent or session.conditions.agent or baseline is None:
        return
    usual = baseline.candidate.agent
    if agent != usual and (usual or run.commit):
        raise Refusal(
            f"The given results measured the agent {agent}, and the baseline another. "
            f"If that is the agent to judge, pass --agent {agent} (in the action, `agent`)."
        )
