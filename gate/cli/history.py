"""`casegate history`."""

import click

from gate.cli import shared


@click.command()
@click.argument("case", required=False)
@shared.suite_option
@click.option(
    "-n", "--limit", type=click.IntRange(1), help="Show only so many of the latest updates."
)
@click.option(
    "-o",
    "--output",
    "form",
    type=click.Choice(["table", "json", "markdown", "html"]),
    default="table",
    help="Default: table.",
)
def history(case: str | None, choice: str | None, limit: int | None, form: str) -> None:
    """Show how suites and cases have scored on the default branch.

    With CASE, show that case's trials by commit, and its latest passing and failing sample.
    Nothing is run: this reads the branch casegate/history, so `git fetch` first.
    """
    from gate.flows.trend import trends
    from gate.report.history_formats import render
    from gate.support.memory import long_lived

    project = shared.project()
    with long_lived():
        found = trends(project, choice, case, limit)
        click.echo(render(found, form, project.log.redactor), nl=False)
