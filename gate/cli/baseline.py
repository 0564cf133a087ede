"""baseline promote, calibrate and show."""

import sys

import click

from gate.cli import shared


@click.group()
def baseline() -> None:
    """Promote, calibrate or show a suite's baseline."""


@baseline.command()
@click.argument("name", required=False, metavar="[RUN]")
@shared.suite_option
def promote(name: str | None, choice: str | None) -> None:
    """Make a complete run from a clean commit the baseline.

    RUN defaults to the latest. A calibrated suite keeps its history, and runs more trials of new, improved
    and accepted cases.
    """
    from gate.flows.promote import promote_by_hand

    for suite, promoted in promote_by_hand(shared.project(), name, choice):
        click.echo(f"Wrote {suite.baseline} with {len(promoted.cases)} cases. Commit it.")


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
@click.option("--fresh", is_flag=True, help="Count none of the runs already made.")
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

    States its price, runs the trials on a clean commit, and writes the baseline with every score as history.
    Run it again to resume.
    """
    from gate.flows.calibrate import calibrate
    from gate.measure.launcher import Conditions
    from gate.measure.suite_state import Options
    from gate.support.files import write_whole

    def agree() -> bool:
        return yes or not sys.stdin.isatty() or click.confirm("Go ahead?", err=True)

    project = shared.project()
    options = Options(choice, fresh="drift" if fresh else None, conditions=Conditions(agent))
    proposal = calibrate(project, options, trials, max_cost_usd, agree)
    for suite in proposal.report.suites:
        if text := proposal.files.get(str(suite.baseline)):
            write_whole(project.root / str(suite.baseline), text)
        done = (
            f"Wrote {suite.baseline}. Commit it."
            if text
            else "The baseline already holds that; --fresh measures anew."
        )
        click.echo(f"{' '.join(suite.notes)} {done}")


@baseline.command()
@shared.suite_option
@shared.plain_format_option
def show(choice: str | None, form: str) -> None:
    """Tell what the gate can see, and what a check costs."""
    from gate.flows.show import describe_baseline

    project = shared.project()
    shared.print_summaries(
        "baseline.txt.j2", [describe_baseline(project, one) for one in project.suites(choice)], form
    )
