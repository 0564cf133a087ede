"""`casegate compare`."""

from typing import TYPE_CHECKING

import click

from gate.cli import shared
from gate.support.errors import Refusal
from gate.support.memory import long_lived
from gate.support.paths import CONFIG

if TYPE_CHECKING:
    from gate.flows.compare import Terms
    from gate.model.run import Run


@click.command()
@click.argument("runs", nargs=-1, metavar="[BASE] [CANDIDATE]")
@click.option(
    "--baseline",
    "to_baseline",
    is_flag=True,
    help="Compare with the suite's baseline; leave BASE out.",
)
@shared.suite_option
@shared.only_option
@click.option(
    "--query",
    metavar="JMESPATH",
    help="Print only this part of the JSON (as JSON, unless -o table).",
)
@shared.format_option
@long_lived()  # all that it does is parse two runs and line them up
def compare(
    runs: tuple[str, ...],
    to_baseline: bool,
    choice: str | None,
    only: tuple[str, ...],
    query: str | None,
    form: str | None,
) -> None:
    """Compare two runs case by case, with nothing run.

    Each is a run id, a run.json, a baseline.json, or a runner's own results. CANDIDATE defaults
    to the latest run of the files as they are now. A run of `casegate run --trials N` stands
    for all N, and several trials are weighed against their noise.
    """
    from gate.flows.compare import compare_runs
    from gate.repo.run_store import RunStore
    from gate.report.formats import render

    sides = len(runs) + to_baseline
    if sides not in (1, 2):
        raise Refusal("Give BASE [CANDIDATE], or --baseline [CANDIDATE].")
    candidate = runs[-1] if sides == 2 else None
    redactor = shared.log().redactor
    if to_baseline:
        from gate.flows.view import compare_with_baseline

        report = compare_with_baseline(shared.project(), candidate, choice, only)
    else:
        store = RunStore(shared.root(), redactor)
        report = compare_runs(store, runs[0], candidate or _latest, _terms(choice, only))
    if query is None:
        click.echo(render(report, form or "table", redactor), nl=False)
    else:
        from gate.report.query import answer

        click.echo(answer(report, query, form or "json", redactor), nl=False)


def _latest(suite: str | None) -> list["Run"]:
    from gate.flows.latest import latest_of_these_files

    return latest_of_these_files(shared.project(), suite)


def _terms(choice: str | None, only: tuple[str, ...]) -> "Terms":
    """Return what the config says. Two files need none, and start faster without."""
    from gate.flows.compare import Terms

    if not choice and not (shared.root() / CONFIG).exists():
        return Terms([], False, {}, only)
    project = shared.project()
    suites = project.suites(choice) if choice else list(project.config.suites.values())
    return Terms(suites, bool(choice), project.config.prices, only)
