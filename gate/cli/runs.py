"""`casegate runs`."""

import click

from gate.cli import shared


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
    from gate.report.data_table import as_table
    from gate.report.json import as_json

    project = shared.project()
    rows = list_runs(project, choice, limit, every_role)
    if form == "json":
        click.echo(as_json(rows, project.log.redactor), nl=False)
    elif rows:
        click.echo(as_table(rows, project.log.redactor), nl=False)
    else:
        click.echo("No runs yet. Make one with `casegate run`.")
