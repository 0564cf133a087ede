"""Results from an earlier step or another job, judged in place of a new run."""

from gate.measure import trials
from gate.measure.suite_state import Options, Task
from gate.model.case import total_cost
from gate.model.evidence import Evidence
from gate.model.run import Run
from gate.repo import run_lookup as given
from gate.repo.project import Project
from gate.repo.run_store import is_safe_id, new_id, now
from gate.support.errors import Refusal


def by_suite(project: Project, options: Options) -> dict[str, list[list[Run]]]:
    """Each suite's runs, in one group for each result that was named."""
    groups: dict[str, dict[int, list[Run]]] = {}
    for index, name in enumerate(options.given):
        for run in given.resolve(project.store, name):
            suite = run.casegate.suite
            if suite is None or suite not in project.config.suites:
                suite = project.suite_of(run, options.choice).name
            groups.setdefault(suite, {}).setdefault(index, []).append(run)
    return {suite: list(runs.values()) for suite, runs in groups.items()}


def adopt(task: Task, runs: list[Run]) -> None:
    """Makes them the task's evidence, beside any earlier runs of the same state."""
    bench, launch = task.bench, new_id(None)
    digest = bench.digest
    edited = not bench.project.tree.committed.keys().isdisjoint(bench.uncommitted)
    if not any(run.cases for run in runs):
        raise Refusal(
            " ".join(
                ["Nothing was measured: the results hold no cases.", *runs[0].casegate.problems]
            )
        )
    for run in runs:
        stamp = run.casegate
        if stamp.runs:
            raise Refusal("A baseline was given as the results. Give a run of this change.")
        moved_on = (
            edited
            or run.candidate.recipe_git_dirty
            or run.candidate.recipe_git_commit_sha != bench.project.tree.commit
        )
        if stamp.digest not in (None, digest) and moved_on:
            raise Refusal(
                f"Run {run.id} measured another commit or state, with other inputs. Run the suite again."
            )
        if stamp.digest is None:
            run.id, run.started_at = new_id(digest), run.started_at or now()
            stamp.launch, stamp.doubtful = launch, True
            bench.stamp(run)
    earlier = task.evidence
    if earlier and any(run.casegate.launch == runs[0].casegate.launch for run in earlier.first):
        return  # the same results again, perhaps mended since
    for run in runs:
        if run.id and not is_safe_id(run.id):
            run.id = new_id(digest)
    trials.save(bench, runs)
    launches = {run.casegate.launch for run in runs}
    pooled = earlier.runs if earlier and not runs[0].casegate.doubtful else []
    task.evidence = Evidence(runs, [run for run in pooled if run.casegate.launch not in launches])
    task.handed_over = True
    bench.wallet.pay(total_cost(case for run in runs for case in run.cases))
