"""Looking at stored runs."""

import os

from gate import runners
from gate.flows.compare import latest_of
from gate.measure.process import execute
from gate.model.case import total_cost
from gate.model.run import WHOLE_ROLES
from gate.repo import run_lookup as given
from gate.repo.project import Project
from gate.repo.run_store import NATIVE
from gate.runners.protocol import HasViewer
from gate.support.errors import Refusal
from gate.support.log import say


def list_runs(
    project: Project, choice: str | None, limit: int, every_role: bool
) -> list[dict[str, object]]:
    names = {suite.name for suite in project.suites(choice)} if choice else None
    rows: list[dict[str, object]] = []
    for record in project.store.newest_first():
        try:
            run = project.store.load(record)
        except Refusal as refusal:
            say(f"Left out: {refusal}")
            continue
        stamp, cost = run.casegate, total_cost(run.cases)
        if (names is None or stamp.suite in names) and (every_role or stamp.role in WHOLE_ROLES):
            scores = [score for case in run.cases if (score := case["score"]) is not None]
            rows.append(
                {
                    "id": run.id,
                    "suite": stamp.suite,
                    "role": "shard {}/{}".format(*stamp.shard) if stamp.shard else stamp.role,
                    "cases": len(run.cases),
                    "incomplete": len(run.cases) - len(scores),
                    "mean": round(sum(scores) / len(scores), 3) if scores else None,
                    "cost_usd": None if cost is None else round(cost, 4),
                    "commit": (run.candidate.recipe_git_commit_sha or "")[:7] or None,
                    "dirty": run.candidate.recipe_git_dirty,
                }
            )
        if len(rows) == limit:
            break
    return rows


def open_native_viewer(project: Project, name: str | None, choice: str | None) -> int:
    stamp = (given.resolve(project.store, name) if name else latest_of(project, choice))[0].casegate
    folder = project.store.path / str(stamp.launch) / NATIVE
    runner = runners.reader(stamp.runner) if stamp.runner else None
    if not isinstance(runner, HasViewer) or not folder.is_dir():
        raise Refusal(
            "This run has no runner's viewer, or no native files here. Leave out --native."
        )
    exit = execute(
        runner.viewer(folder), project.root, os.environ, timeout=float("inf"), progress=None
    )
    return 0 if exit.ended_by or not exit.code else 2
