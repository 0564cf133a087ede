"""`casegate baseline`: promote, calibrate and show."""

import sys
from typing import TYPE_CHECKING

import click

from gate.cli import shared

if TYPE_CHECKING:
    from gate.flows.result import Result
    from gate.repo.project import Project


@click.group()
def baseline() -> None:
    """Promote, calibrate or show a suite's baseline."""


@baseline.command()
@click.argument("name", required=False, metavar="[RUN]")
@shared.suite_option
@shared.agent_option
def promote(name: str | None, choice: str | None, agent: str | None) -> None:
    """Make a complete run from a clean commit the baseline.

    RUN must have measured this state, and defaults to the latest that did. A calibrated suite
    keeps its history, and runs more trials of new, improved and accepted cases.
    """
    from gate.flows.promote.by_hand import promote_by_hand

    project = shared.project()
    _write(project, promote_by_hand(project, shared.conditions(project, agent), name, choice))


@baseline.command()
@shared.suite_option
@click.option(
    "--trials", type=click.IntRange(2), default=10, show_default=True, help="Trials of every case."
)
@shared.agent_option
@click.option(
    "--max-cost-usd",
    type=click.FloatRange(0),
    help="Approve this much, in place of the config's limits.",
)
@shared.fresh_option
@click.option("-y", "--yes", is_flag=True, help="Do not ask before spending.")
def calibrate(
    choice: str | None,
    trials: int,
    agent: str | None,
    max_cost_usd: float | None,
    fresh: bool,
    yes: bool,
) -> None:
    """Measure the suite's noise, so that only real drops block.

    States its price, runs the trials on a clean commit, and writes the baseline with every score
    as history. Run it again to resume.
    """
    from gate.flows.calibrate import calibrate
    from gate.measure.session import Plan

    def agree() -> bool:
        return yes or not sys.stdin.isatty() or click.confirm("Go ahead?", err=True)

    project = shared.project()
    conditions = shared.conditions(project, agent)
    plan = Plan(choice, fresh="drift" if fresh else None)
    _write(project, calibrate(project, conditions, plan, trials, max_cost_usd, agree))


def _write(project: "Project", result: "Result") -> None:
    """Write the new baselines, and say what was done."""
    from gate.report.escape import Escaper
    from gate.support.files import write_whole
    from gate.support.text import inert

    line = Escaper(project.log.redactor).line
    for path, text in result.files.items():
        if text is not None:
            write_whole(project.root / path, text)
    for suite in result.report.suites:
        path = str(suite.baseline)
        done = "The baseline already holds that."
        if path in result.files:
            done = f"Wrote {path}. Commit it."
            if project.git and project.git.ask("check-ignore", "--", path):
                done = f"Wrote {path}, which git ignores. Commit it with `git add --force`."
        click.echo(inert(line(" ".join([*suite.notes, *suite.warnings, done]), 3000)))
    for path, text in result.files.items():
        if text is None:
            (project.root / path).unlink()
            click.echo(f"Deleted {path}, which the baseline now holds as spent.")


@baseline.command()
@shared.suite_option
@shared.plain_format_option
def show(choice: str | None, form: str) -> None:
    """Tell what the gate can see, and what a check costs."""
    from gate.flows.show import describe_baseline
    from gate.report.json import as_json
    from gate.report.templating import fill
    from gate.support.text import inert

    project = shared.project()
    redactor = project.log.redactor
    suites = [describe_baseline(project, suite) for suite in project.suites(choice)]
    if form == "json":
        click.echo(as_json({"suites": suites}, redactor), nl=False)
    else:
        click.echo(inert(fill("baseline.txt.j2", redactor, suites=suites)), nl=False)
