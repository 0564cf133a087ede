"""Options and steps that several commands have in common."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from gate.support.errors import Refusal
from gate.support.paths import find_root

if TYPE_CHECKING:
    from gate.measure.conditions import Conditions
    from gate.model.report import Report
    from gate.repo.project import Project
    from gate.support.log import Log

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
    "--base",
    metavar="REF",
    help="The commit to compare with. Default: the merge base with the default branch.",
)
given_option = click.option(
    "--run",
    "given",
    multiple=True,
    metavar="RUN",
    help="Judge these results in place of a new run. Repeat for shards.",
)
only_option = click.option(
    "--only",
    multiple=True,
    metavar="PATTERN",
    help="Only these cases: a glob of ids, or tag:NAME. Repeatable. The result is partial.",
)
fresh_option = click.option("--fresh", is_flag=True, help="Measure anew, and reuse no stored run.")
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
    "-o",
    "--output",
    "form",
    type=click.Choice(["table", "json"]),
    default="table",
    help="Default: table.",
)


def root() -> Path:
    return find_root(Path.cwd())


def log() -> "Log":
    from gate.repo.find_secrets import redactor_for
    from gate.support.log import Log

    return Log(redactor_for(root(), os.environ))


def project() -> "Project":
    from gate.repo.project import Project

    return Project(root(), log())


def conditions(
    project: "Project",
    agent: str | None = None,
    args: tuple[str, ...] = (),
    runner: str | None = None,
) -> "Conditions":
    from gate.measure.cancellation import Cancellation
    from gate.measure.conditions import Conditions
    from gate.repo.run_sources import LocalRuns

    return Conditions(
        os.environ, Cancellation.on_signals(), LocalRuns(project), agent, args, runner
    )


def print_verdict(project: "Project", judge: Callable[[], "Report"], form: str | None) -> int:
    """Print the report, and return the exit code. A program gets a document even on an error."""
    from gate.model.report import EXIT_CODES, Report
    from gate.report.formats import render

    try:
        report = judge()
    except Refusal as refusal:
        report = Report(error=str(refusal))
    errors = list(filter(None, (report.error, *(suite.error for suite in report.suites))))
    for error in errors:
        project.log.say(f"Error: {error}")
    says_more = len(errors) < max(len(report.suites), 1)
    if form not in (None, "table") or says_more:
        click.echo(render(report, form or "table", project.log.redactor), nl=False)
    return EXIT_CODES[report.verdict]
