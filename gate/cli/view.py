"""`casegate view`."""

import click

from gate.cli import shared


@click.command()
@click.argument("name", required=False, metavar="[RUN]")
@shared.suite_option
@click.option("--native", is_flag=True, help="Open the runner's own viewer.")
def view(name: str | None, choice: str | None, native: bool) -> int:
    """Open a run, beside its baseline, in the browser."""
    import webbrowser

    from gate.flows import view as flow
    from gate.report.formats import render
    from gate.support.files import write_whole

    project = shared.project()
    if native:
        return (
            0 if flow.open_native_viewer(project, shared.conditions(project), name, choice) else 2
        )
    page = project.store.folder("report") / "view.html"
    report = flow.view(project, shared.conditions(project), name, choice)
    write_whole(page, render(report, "html", project.log.redactor))
    click.echo(page)
    webbrowser.open(page.as_uri())
    return 0
