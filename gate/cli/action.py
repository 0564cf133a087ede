"""`casegate action`."""

import click


@click.command()
def action() -> int:
    """The GitHub Action's entry point; reads INPUT_* and GITHUB_*."""
    from gate.action.main import main

    return main()
