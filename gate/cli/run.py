"""`casegate run`."""

import click

from gate.cli import shared
from gate.support.errors import Refusal


@click.command()
@shared.suite_option
@click.option("--runner", metavar="R", help="The eval framework. Default: inferred from the path.")
@shared.agent_option
@click.option(
    "--trials",
    type=click.IntRange(1),
    default=1,
    help="Run this many times. `compare` weighs them all.",
)
@click.option(
    "--retry-errors",
    type=click.IntRange(0),
    help="Reruns of infrastructure failures. Default: the config's.",
)
@shared.only_option
@shared.fresh_option
@click.option(
    "--shard", metavar="I/N", help="Run one share of the suite; `check --run` joins them."
)
# Introspection's own options. They are passed on, as they would be after `--`.
@click.option("--fresh-steps", is_flag=True, hidden=True)
@click.option("--from-conversation", hidden=True)
@click.option("--turn", hidden=True)
@click.option("--prompt", hidden=True)
@click.option("--commit-sha", hidden=True)
@click.option("--runtime-version", hidden=True)
@shared.plain_format_option
@click.argument("args", nargs=-1, metavar="[-- RUNNER ARGS]")
def run(
    choice: str | None,
    runner: str | None,
    agent: str | None,
    trials: int,
    retry_errors: int | None,
    only: tuple[str, ...],
    fresh: bool,
    shard: str | None,
    form: str,
    args: tuple[str, ...],
    **passed_on: str | bool | None,
) -> None:
    """Run a suite and store its record, whatever the scores.

    If the latest run of the same files is incomplete, it measures only what that run lacks.
    """
    from gate.flows.run import RunRequest, earlier_series, run_suites
    from gate.measure.session import Plan
    from gate.model.shards import parse_shard
    from gate.report.run_summary import render

    if only and shard:
        raise Refusal("--only and --shard each choose the cases. Leave one out.")
    project = shared.project()
    if words := _as_words(passed_on):
        names = {runner or project.runner_of(suite) for suite in project.suites(choice)}
        if names != {"introspection"}:
            raise Refusal(
                f"{words[0]} is for the introspection runner. "
                "Put another runner's arguments after `--`."
            )
    conditions = shared.conditions(project, agent, (*args, *words), runner)
    plan = Plan(choice, fresh="drift" if fresh else None, shard=parse_shard(shard), only=only)
    runs = run_suites(project, conditions, plan, RunRequest(trials, retry_errors))
    earlier = {suite.name: earlier_series(project, own[0]) for suite, own in runs}
    click.echo(render(runs, earlier, project.store.path, form, project.log.redactor), nl=False)


def _as_words(options: dict[str, str | bool | None]) -> list[str]:
    words = []
    for name, value in options.items():
        if value:
            words.append(f"--{name.replace('_', '-')}")
        if value and isinstance(value, str):
            words.append(value)
    return words
