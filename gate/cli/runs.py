"""run, runs and view."""

import click

from gate.cli import shared
from gate.support.errors import Refusal


@click.command()
@shared.suite_option
@click.option("--runner", metavar="R", help="Default: inferred from the path.")
@shared.agent_option
@click.option(
    "--trials", type=click.IntRange(1), default=1, help="Run this many times, one record each."
)
@click.option(
    "--retry-errors",
    type=click.IntRange(0),
    help="Reruns of infrastructure failures. Default: the config's.",
)
@click.option(
    "--shard", metavar="I/N", help="Run one share of the suite; `check --run` joins them."
)
@click.option(
    "--fresh-steps", is_flag=True, help="Introspection: start a new conversation at every step."
)
@click.option(
    "--from-conversation", metavar="ID", help="Introspection: replay a production conversation."
)
@click.option("--turn", metavar="N", help="Introspection: the turn to replay.")
@click.option("--prompt", help="Introspection: replace that turn's prompt.")
@click.option(
    "--commit-sha", metavar="SHA", help="Introspection: a hosted run of this pushed commit."
)
@click.option(
    "--runtime-version", metavar="V", help="Introspection: a hosted run of this runtime version."
)
@shared.plain_format_option
@click.argument("args", nargs=-1, metavar="[-- RUNNER ARGS]")
def run(
    choice: str | None,
    runner: str | None,
    agent: str | None,
    trials: int,
    retry_errors: int | None,
    shard: str | None,
    form: str,
    args: tuple[str, ...],
    **passed_on: str | bool | None,
) -> None:
    """Run a suite and store its record, whatever the scores."""
    from gate.flows.run import open_for_running, parse_shard, require_budget, run_trials, summarise
    from gate.measure.launcher import Conditions
    from gate.measure.session import Inquiry
    from gate.measure.suite_state import Options

    flags = {f"--{name.replace('_', '-')}": value for name, value in passed_on.items() if value}
    args += tuple(
        word
        for flag, value in flags.items()
        for word in ([flag] if value is True else [flag, value])
    )
    project, share = shared.project(), parse_shard(shard)
    inquiry = Inquiry(
        project, Options(choice, conditions=Conditions(agent, args)), project.config.max_cost_usd
    )
    tasks = [open_for_running(inquiry, suite, runner, retry_errors) for suite in inquiry.suites()]
    if flags and any(task.bench.runner_name != "introspection" for task in tasks):
        raise Refusal(
            f"{', '.join(flags)} is for the introspection runner. Put another runner's arguments after `--`."
        )
    require_budget(inquiry, trials)
    summaries = [
        summarise(inquiry, task, run_trials(inquiry, task, trials, share)) for task in tasks
    ]
    shared.print_summaries("run.txt.j2", summaries, form)


@click.command()
@shared.suite_option
@click.option(
    "-n", "--limit", type=click.IntRange(1), default=30, show_default=True, help="How many to list."
)
@click.option("--all", "every_role", is_flag=True, help="Include the extra trials of chosen cases.")
@shared.plain_format_option
def runs(choice: str | None, limit: int, every_role: bool, form: str) -> None:
    """List the stored runs, latest first."""
    from gate.flows.runs import list_runs
    from gate.report.formats import as_json
    from gate.report.query import as_table

    rows = list_runs(shared.project(), choice, limit, every_role)
    empty = "No runs yet. Make one with `casegate run`.\n"
    click.echo(as_json(rows) if form == "json" else as_table(rows) or empty, nl=False)


@click.command()
@click.argument("name", required=False, metavar="[RUN]")
@shared.suite_option
@click.option("--native", is_flag=True, help="Open the runner's own viewer.")
def view(name: str | None, choice: str | None, native: bool) -> int:
    """Open a run, beside its baseline, in the browser."""
    import webbrowser

    from gate.flows import compare
    from gate.flows import runs as listing
    from gate.report.formats import render
    from gate.support.files import write_whole

    project = shared.project()
    if native:
        return listing.open_native_viewer(project, name, choice)
    report = compare.view(project.root, name, choice)
    page = project.store.folder("report") / "view.html"
    write_whole(page, render(report, "html"))
    click.echo(page)
    webbrowser.open(page.as_uri())
    return 0


COMMANDS = (run, runs, view)
