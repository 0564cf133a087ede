"""`casegate measure`."""

import click

from gate.cli import shared


@click.command()
@click.argument("number", type=click.IntRange(1))
@click.argument("commit")
@click.option(
    "--remote", default="origin", show_default=True, help="The pull request's repository."
)
def measure(number: int, commit: str, remote: str) -> None:
    """Have a fork's pull request measured, with your secrets.

    Read the change first: its code will get the secrets. COMMIT is the commit that you read.
    """
    from gate.flows.measure_pull import push_for_measuring
    from gate.repo.git import Git

    branch = push_for_measuring(Git(shared.root()), remote, number, commit)
    click.echo(f"Pushed {branch}. Its run will update the pull request's comment and check.")
