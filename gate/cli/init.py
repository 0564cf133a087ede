"""`casegate init`."""

import sys

import click

from gate.cli import shared
from gate.support.errors import Refusal


@click.command()
@click.option("-y", "--yes", is_flag=True, help="Adopt every suite found, and ask nothing.")
@click.option(
    "-p", "--path", "choice", metavar="PATH", help="A suite's folder or eval file. Default: search."
)
@click.option(
    "--shards", type=click.IntRange(1, 256), default=1, help="Split each run over this many jobs."
)
@click.option(
    "--require-review/--no-require-review",
    default=None,
    help="Acceptances need another writer's approval.",
)
@click.option(
    "--report-only/--no-report-only",
    default=None,
    help="Start with a trial period that blocks nothing.",
)
@click.option(
    "--action",
    "reference",
    metavar="OWNER/REPO@REF",
    help="Where GitHub finds casegate. Default: where this one was installed from.",
)
def init(
    yes: bool,
    choice: str | None,
    shards: int,
    require_review: bool | None,
    report_only: bool | None,
    reference: str | None,
) -> None:
    """Find the eval suites, and write the config and workflows.

    It runs nothing and overwrites nothing.
    """
    from gate.init.scaffold import Answers, scaffold

    def ask(question: str, default: bool) -> bool:
        try:
            return default if yes else click.confirm(question, default=default, err=True)
        except click.Abort as error:
            if sys.stdin.isatty():
                raise
            raise Refusal(
                "init asks before it adopts a suite, and got no answer. In a script, pass --yes."
            ) from error

    click.echo(
        scaffold(
            shared.project(), choice, Answers(ask, shards, require_review, report_only, reference)
        ),
        nl=False,
    )
