"""`casegate check`."""

import click

from gate.cli import shared
from gate.support.errors import Refusal


@click.command()
@shared.suite_option
@shared.base_option
@shared.given_option
@shared.agent_option
@click.option(
    "--more-trials", is_flag=True, help="Add trials of what blocks, pooled with the earlier ones."
)
@shared.only_option
@shared.fresh_option
@shared.jobs_option
@shared.format_option
def check(
    choice: str | None,
    base: str | None,
    given: tuple[str, ...],
    agent: str | None,
    more_trials: bool,
    only: tuple[str, ...],
    fresh: bool,
    jobs: int,
    form: str | None,
) -> int:
    """Measure this change and pass or block it.

    The baseline and the policy come from the base commit.
    """
    from gate.flows.check import judge
    from gate.measure.session import Plan
    from gate.model.report import Report

    project = shared.project()
    conditions = shared.conditions(project, agent)
    plan = Plan(choice, given, jobs, fresh="drift" if fresh else None, only=only)

    def report() -> Report:
        if only and given:
            raise Refusal("--run is judged whole. For a part, use `compare --baseline RUN --only`.")
        tree = project.base(base)
        return judge.check(project, tree, conditions, plan, more_trials=more_trials).report

    return shared.print_verdict(project, report, form)
