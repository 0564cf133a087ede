"""`casegate release`."""

from functools import partial

import click

from gate.cli import shared


@click.command()
@click.option(
    "--since",
    metavar="TAG",
    help="The release to compare with. Default: the last that was not blocked.",
)
@shared.suite_option
@shared.given_option
@shared.agent_option
@shared.jobs_option
@shared.format_option
def release(
    since: str | None,
    choice: str | None,
    given: tuple[str, ...],
    agent: str | None,
    jobs: int,
    form: str | None,
) -> int:
    """Measure this commit against the previous release.

    Writes a Markdown section for the release notes and a JSON record under eval-runs/releases/.
    """
    from gate.cli.release_files import keep, recorded_verdict
    from gate.flows.release.judge import gate_release
    from gate.measure.session import Plan
    from gate.model.report import Report

    project = shared.project()
    conditions, plan = shared.conditions(project, agent), Plan(choice, given, jobs)

    def report() -> Report:
        result = gate_release(project, conditions, plan, since, partial(recorded_verdict, project))
        keep(project, result.report)
        return result.report

    return shared.print_verdict(project, report, form)
