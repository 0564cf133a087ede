"""Options and steps that several commands have in common."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from gate.support.errors import Refusal
from gate.support.paths import find_root

if TYPE_CHECKING:
    from gate.model.report import Report
    from gate.repo.project import Project

suite_option = click.option(
    "-p",
    "--path",
    "choice",
    metavar="SUITE",
    help="A configured name, a suite folder or one eval file. Default: all.",
)
agent_option = click.option(
    "--agent", metavar="NAME", help="The agent to measure, for runners that take one."
)
base_option = click.option(
    "--base", metavar="REF", help="Default: the merge base with the default branch."
)
jobs_option = click.option(
    "-j", "--jobs", type=click.IntRange(1), default=1, help="Suites to run side by side."
)
format_option = click.option(
    "-o",
    "--output",
    "form",
    type=click.Choice(["table", "json", "markdown", "junit", "html"]),
    help="Default: table.",
)
plain_format_option = click.option(
    "-o", "--output", "form", type=click.Choice(["table", "json"]), default="table"
)


def root() -> Path:
    return find_root(Path.cwd())


def project() -> "Project":
    from gate.measure.process import catch_cancellation
    from gate.repo.project import Project

    catch_cancellation()
    return Project(root())


def print_verdict(judge: Callable[[], "Report"], form: str | None) -> int:
    """A program that reads the output gets a document even when there is no verdict."""
    from gate.model.report import EXIT_CODES
    from gate.report.formats import refused, render
    from gate.support.log import say

    try:
        report = judge()
    except Refusal as refusal:
        report = refused(str(refusal))
    errors = [error for error in (report.error, *(suite.error for suite in report.suites)) if error]
    for error in errors:
        say(f"Error: {error}")
    if form not in (None, "table") or len(errors) < max(len(report.suites), 1):
        click.echo(render(report, form or "table"), nl=False)
    return EXIT_CODES[report.verdict]


def print_summaries(template: str, suites: list[dict[str, object]], form: str) -> None:
    from gate.report.formats import as_json
    from gate.report.templating import fill
    from gate.support.log import inert

    click.echo(
        as_json({"suites": suites}) if form == "json" else inert(fill(template, suites=suites)),
        nl=False,
    )
