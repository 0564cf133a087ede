"""`casegate compare`."""

from typing import TYPE_CHECKING

import click

from gate.cli import shared
from gate.support.errors import Refusal
from gate.support.memory import long_lived
from gate.support.paths import CONFIG

if TYPE_CHECKING:
    from gate.model.config import Suite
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
    query: str | None,
    form: str | None,
) -> None:
    """Compare two runs case by case, with nothing run.

    Each is a run id, a run.json, a baseline.json, or a runner's own results. CANDIDATE defaults
    to the latest run of the files as they are now.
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

        report = compare_with_baseline(shared.project(), candidate, choice)
    else:
        store = RunStore(shared.root(), redactor)
        report = compare_runs(store, runs[0], candidate or _latest, _suites(choice), bool(choice))
    if query is None:
        click.echo(render(report, form or "table", redactor), nl=False)
    else:
        from gate.report.query import answer

        click.echo(answer(report, query, form or "json", redactor), nl=False)


def _latest(suite: str | None) -> list["Run"]:
    from gate.flows.latest import latest_of_these_files

    return latest_of_these_files(shared.project(), suite)


def _suites(choice: str | None) -> list["Suite"]:
    """Return the suites whose policy may apply. Two files need none, and start faster without."""
    if choice:
        return shared.project().suites(choice)
    if (shared.root() / CONFIG).exists():
        return list(shared.project().config.suites.values())
    return []
