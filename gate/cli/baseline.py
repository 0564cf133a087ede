"""`casegate baseline`: update, promote, calibrate and show."""

import sys
from typing import TYPE_CHECKING

import click

from gate.cli import shared

if TYPE_CHECKING:
    from gate.flows.result import Result
    from gate.repo.project import Project


@click.group()
def baseline() -> None:
    """Update or show the scores that a change is held to."""


@baseline.command()
@shared.suite_option
@click.option(
    "--case",
    "cases",
    multiple=True,
    metavar="ID",
    help="Measure only this case, afresh. Repeatable.",
)
@click.option(
    "--controls",
    is_flag=True,
    help="With --case: if it fails, try a few steady cases too, to rule out an outage.",
)
@click.option("--push", is_flag=True, help="Fetch the history from origin first, and push it.")
@shared.given_option
@shared.agent_option
@shared.fresh_option
@shared.jobs_option
@shared.format_option
def update(
    choice: str | None,
    cases: tuple[str, ...],
    controls: bool,
    push: bool,
    given: tuple[str, ...],
    agent: str | None,
    fresh: bool,
    jobs: int,
    form: str | None,
) -> int:
    """Measure the default branch, and record it in the history.

    Run this after every merge, and weekly. It reuses what is measured already, records on the
    branch casegate/history, and rewrites baseline.json if that should change. It exits with 1
    while the default branch has a regression.
    """
    from gate.cli.recording import update_and_record
    from gate.flows.update.job import UpdateRequest
    from gate.measure.session import Plan
    from gate.model.report import Report

    if cases and (fresh or given):
        raise click.UsageError("--case measures afresh by itself. Leave out --fresh and --run.")
    project = shared.project()
    plan = Plan(choice, given, jobs, fresh="drift" if fresh else None)
    request = UpdateRequest(cases, controls or not cases)

    def report() -> Report:
        return update_and_record(project, shared.conditions(project, agent), plan, request, push)

    return shared.print_verdict(project, report, form)


@baseline.command()
@click.argument("name", required=False, metavar="[RUN]")
@shared.suite_option
@shared.agent_option
def promote(name: str | None, choice: str | None, agent: str | None) -> None:
    """Write baseline.json by hand, from a stored run.

    RUN must be complete, and of this commit's files. It defaults to the latest such run. Where
    the noise is measured, cases keep their history, and new, improved and accepted ones get more
    trials. After a merge, use `casegate baseline update` instead.
    """
    from gate.flows.promote import promote_by_hand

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
    """Measure the suite's noise now, sooner than merges would.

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
    from gate.cli.recording import record, write_files
    from gate.report.escape import Escaper
    from gate.support.text import inert

    line = Escaper(project.log.redactor).line
    said = write_files(project, result.files)
    record(project, result.records)
    for suite in result.report.suites:
        done = said.pop(str(suite.baseline), "The baseline already holds that.")
        click.echo(inert(line(" ".join([*suite.notes, *suite.warnings, done]), 3000)))
    for done in said.values():
        click.echo(inert(line(done, 3000)))


@baseline.command()
@shared.suite_option
@shared.plain_format_option
def show(choice: str | None, form: str) -> None:
    """Estimate what a check catches, and what it costs."""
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
