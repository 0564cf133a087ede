"""`casegate accept`."""

import sys
from functools import cached_property
from math import isfinite
from typing import TYPE_CHECKING, Any

import click

from gate.cli import shared
from gate.support.errors import Refusal

if TYPE_CHECKING:
    from gate.verdict.rules.rule import Rule

_KINDS = click.Choice(["regressed", "removed", "redefined"])


def _acceptable_rules() -> dict[str, "Rule"]:
    """Return the rules that can be accepted, by the name of their option's parameter."""
    from gate.verdict.rules import RULES

    return {rule.kind.replace("-", "_"): rule for rule in RULES if rule.allows}


class _AcceptCommand(click.Command):
    """Has an option for each rule that can be accepted. The rules are loaded only if needed."""

    @cached_property
    def _rule_options(self) -> list[click.Parameter]:
        return [
            click.Option([f"--{rule.kind}"], is_flag=True, help=f"Accept that {rule.title}.")
            for rule in _acceptable_rules().values()
        ]

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        *own, help_option = super().get_params(ctx)
        return [*own, *self._rule_options, help_option]


@click.command(cls=_AcceptCommand)
@click.argument("cases", nargs=-1, metavar="[CASE]...")
@click.option(
    "--reason",
    metavar="TEXT",
    help="Why the change is deliberate. It stays on record. Default: ask at the terminal.",
)
@shared.suite_option
@shared.base_option
@shared.agent_option
@click.option(
    "--to", type=click.FloatRange(0), help="The accepted value. Default: the latest run's."
)
@click.option("--all", "every", type=_KINDS, help="Every blocking change of this kind.")
@click.option("--drift", metavar="TAG", help="The baseline's drift since this release.")
@click.option("--rename", is_flag=True, help="The two CASEs are one case's old and new id.")
@click.option("--rename-suite", metavar="OLD", help="The suite named by -p was called OLD.")
@click.option("--method", metavar="NAME", help="A switch to another way of measuring.")
# The command in a report carries these, so that it needs no local run.
@click.option("--as", "kind", type=_KINDS, hidden=True)
@click.option("--from", "start", type=click.FloatRange(0), hidden=True)
@click.option("--changes", hidden=True)
@click.option("--definition", hidden=True)
@click.option("--failing", type=(str, click.FloatRange(0, 1)), multiple=True, hidden=True)
@click.option("--matching", hidden=True)
@click.option("--encoded", is_flag=True, hidden=True)
def accept(
    cases: tuple[str, ...], encoded: bool, agent: str | None, reason: str | None, **options: Any
) -> None:
    """Accept a deliberate change, in a file that you commit.

    The values come from the latest run of the same files, or from the flags of the command that the
    report prints.
    """
    from urllib.parse import unquote

    from gate.flows import accept as flow
    from gate.model.acceptance import dump_acceptance
    from gate.report.escape import Escaper
    from gate.support.files import write_whole
    from gate.support.text import inert, one_form
    from gate.verdict.acceptances import describe

    if not all(isfinite(options[key] or 0) for key in ("start", "to")):
        raise Refusal("--from and --to take a number. Copy them from the report.")
    decode = unquote if encoded else str
    cases = tuple(one_form(decode(name)) for name in cases)
    options["failing"] = {decode(name): share for name, share in options["failing"]}
    rules = tuple(rule.kind for name, rule in _acceptable_rules().items() if options.pop(name))
    request = flow.AcceptRequest(cases=cases, rules=rules, **options)
    project = shared.project()
    conditions = shared.conditions(project, agent)
    parts = flow.accept(project, conditions, request, lambda: _given_or_asked(reason))
    write_whole(project.root / parts[0].path, dump_acceptance(*parts))
    name = Escaper(project.log.redactor).name
    for part in parts:
        lines = [f"  {name(describe(change))}" for change in part.changes]
        click.echo(inert("\n".join([f"Accepted in {name(part.suite)}:", *lines])))
    click.echo(f"Wrote {parts[0].path}. Commit it with your change.")


def _given_or_asked(reason: str | None) -> str:
    if reason is not None:
        return reason
    if not sys.stdin.isatty():
        raise Refusal('Say why the change is deliberate: add --reason "..." to the command.')
    return str(click.prompt("Why is this change deliberate?", prompt_suffix=" "))
