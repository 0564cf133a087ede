"""`casegate runs`: lists the stored runs."""

from gate.model.case import measured_scores
from gate.model.evidence import scored_run
from gate.model.prices import Prices, cost_of_runs
from gate.model.run import WHOLE_ROLES, Run
from gate.repo.project import Project
from gate.support.errors import Refusal
from gate.support.numbers import mean


def list_runs(
    project: Project, choice: str | None, limit: int, every_role: bool
) -> list[dict[str, object]]:
    names = {suite.name for suite in project.suites(choice)} if choice else None
    rows: list[dict[str, object]] = []
    for record in project.store.newest_first():
        try:
            run = project.store.load(record)
        except Refusal as refusal:
            project.log.say(f"Left out: {refusal}")
            continue
        chosen = names is None or run.casegate.suite in names
        if chosen and (every_role or run.casegate.role in WHOLE_ROLES):
            suite = project.config.suites.get(run.casegate.suite or "")
            rows.append(_row(scored_run(run, suite) if suite else run, project.config.prices))
        if len(rows) == limit:
            break
    return rows


def _row(run: Run, prices: Prices) -> dict[str, object]:
    info, scores, cost = run.casegate, measured_scores(run.cases), cost_of_runs([run], prices)
    return {
        "id": run.id,
        "suite": info.suite,
        "role": "shard {}/{}".format(*info.shard) if info.shard else info.role,
        "cases": len(run.cases),
        "incomplete": len(run.cases) - len(scores),
        "mean": round(mean(scores), 3) if scores else None,
        "cost_usd": None if cost is None else round(cost, 4),
        "commit": run.commit and run.commit[:7],
        "dirty": run.candidate.recipe_git_dirty,
    }
