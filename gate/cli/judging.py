"""check, compare and release."""

from typing import TYPE_CHECKING

import click

from gate.cli import shared
from gate.support.errors import Refusal

if TYPE_CHECKING:
    from gate.model.report import Report

given_option = click.option(
    "--run",
    "given",
    multiple=True,
    metavar="RUN",
    help="Judge these results in place of a new run. Repeat for shards.",
)


@click.command()
@shared.suite_option
@shared.base_option
@given_option
@shared.agent_option
@click.option(
    "--more-trials", is_flag=True, help="Add trials of what blocks, pooled with the earlier ones."
)
@shared.jobs_option
@shared.format_option
def check(
    choice: str | None,
    base: str | None,
    given: tuple[str, ...],
    agent: str | None,
    more_trials: bool,
    jobs: int,
    form: str | None,
) -> int:
    """Measure this change and pass or block it.

    The baseline and the policy come from the base commit.
    """
    from gate.flows.check.judge import Check
    from gate.measure.launcher import Conditions
    from gate.measure.suite_state import Options

    project = shared.project()
    options = Options(choice, given, jobs, more_trials, conditions=Conditions(agent))
    return shared.print_verdict(lambda: Check(project, project.base(base), options).run(), form)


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
def compare(
    runs: tuple[str, ...],
    to_baseline: bool,
    choice: str | None,
    query: str | None,
    form: str | None,
) -> None:
    """Compare two runs case by case, with nothing run.

    Each is a run id, a run.json, a baseline.json, or a runner's own results. CANDIDATE defaults to the latest run.
    """
    from gate.flows.compare import compare_runs, compare_with_baseline
    from gate.report.formats import render

    if not 1 <= len(runs) + to_baseline <= 2:
        raise Refusal("Give BASE [CANDIDATE], or --baseline [CANDIDATE].")
    candidate = runs[-1] if len(runs) + to_baseline == 2 else None
    if to_baseline:
        report = compare_with_baseline(shared.root(), candidate, choice)
    else:
        report = compare_runs(shared.root(), runs[0], candidate, choice)
    click.get_current_context().ensure_object(list).append(report)
    if query is None:
        click.echo(render(report, form or "table"), nl=False)
    else:
        from gate.report.query import answer

        click.echo(answer(report, query, form or "json"), nl=False)


@click.command()
@click.option("--since", metavar="TAG", help="Default: the last release that was not blocked.")
@shared.suite_option
@given_option
@shared.agent_option
@shared.jobs_option
@shared.format_option
def release(
    since: str | None,
    choice: str | None,
    given: tuple[str, ...],
    agent: str | None,
    jobs: int,
    form: str | None,
) -> int:
    """Measure this commit against the previous release.

    Writes a Markdown section for the release notes and a JSON record under eval-runs/releases/.
    """
    from gate.cli.release_files import keep, recorded_verdict
    from gate.flows.release.judge import gate_release
    from gate.measure.launcher import Conditions
    from gate.measure.suite_state import Options

    project = shared.project()

    def judge() -> "Report":
        options = Options(choice, given, jobs, conditions=Conditions(agent))
        report, _ = gate_release(
            project, options, since, lambda commit: recorded_verdict(project.store, commit)
        )
        keep(project.store, report)
        return report

    return shared.print_verdict(judge, form)


COMMANDS = (check, compare, release)
