"""accept."""

from math import isfinite
from typing import TYPE_CHECKING

import click

from gate.cli import shared
from gate.support.errors import Refusal

if TYPE_CHECKING:
    from gate.model.acceptance import Kind

_KINDS = click.Choice(["regressed", "removed", "redefined"])


@click.command()
@click.argument("cases", nargs=-1, metavar="[CASE]...")
@click.option(
    "--reason",
    required=True,
    metavar="TEXT",
    help="Why the change is deliberate. It stays on record.",
)
@shared.suite_option
@click.option("--all", "every", type=_KINDS, help="Every blocking change of this kind.")
@click.option("--suite-drop", is_flag=True, help="A drop in the suite as a whole.")
@click.option("--cost", is_flag=True, help="A rise in cost.")
@click.option("--drift", metavar="TAG", help="The baseline's drift since this release.")
@click.option("--rename", is_flag=True, help="The two CASEs are one case's old and new id.")
@click.option("--rename-suite", metavar="OLD", help="The suite named by -p was called OLD.")
@click.option("--method", metavar="NAME", help="A switch to another way of measuring.")
@click.option("--as", "kind", type=_KINDS, help="The kind of change, when no local run shows it.")
@click.option("--from", "start", type=click.FloatRange(0), help="The value in the baseline.")
@click.option("--to", type=click.FloatRange(0), help="The accepted value.")
@click.option(
    "--definition", metavar="DIGEST", help="What a redefined case has become, from the report."
)
@click.option("--matching", metavar="DIGEST", help="With --all: which changes, from the report.")
@click.option("--encoded", is_flag=True, help="The CASEs are percent-encoded.")
@shared.base_option
def accept(
    cases: tuple[str, ...],
    reason: str,
    choice: str | None,
    every: "Kind | None",
    suite_drop: bool,
    cost: bool,
    drift: str | None,
    rename: bool,
    rename_suite: str | None,
    method: str | None,
    kind: "Kind | None",
    start: float | None,
    to: float | None,
    definition: str | None,
    matching: str | None,
    encoded: bool,
    base: str | None,
) -> None:
    """Accept a deliberate change, in a file that you commit.

    The values come from the latest run, or from the flags of the command that the report prints.
    """
    from urllib.parse import unquote

    from gate.flows.accept import Request
    from gate.model.acceptance import Grant, save

    if not reason.strip():
        raise Refusal("The reason is empty. Say in a few words why the change is deliberate.")
    if sum(map(bool, (cases, every, suite_drop, cost, drift, rename_suite, method))) != 1:
        raise Refusal(
            "Name the cases, or give one of --all, --suite-drop, --cost, --drift, --rename-suite, --method."
        )
    if not all(isfinite(value) for value in (start, to) if value is not None):
        raise Refusal("--from and --to take a number. Copy them from the report.")
    request = Request(shared.project(), choice, base)
    names = [unquote(case) if encoded else case for case in cases]
    whole: Kind | None = "suite-drop" if suite_drop else "cost" if cost else None
    if rename:
        if len(names) != 2:
            raise Refusal("--rename takes two cases: the old id, then the new one.")
        request.stated(Grant("rename", names[1], was=names[0]))
    elif rename_suite:
        request.stated(Grant("suite-rename", request.suite_name(), was=rename_suite))
    elif method:
        request.stated(Grant("method", definition=method))
    elif drift:
        request.drift(drift)
    elif every and matching:
        request.stated(Grant(every, matching=matching))
    elif every:
        request.every(every)
    elif whole and to is not None:
        request.stated(Grant(whole, base=start, to=to))
    elif whole:
        request.whole_suite(whole)
    for name in () if rename else names:
        if kind or to is not None:
            request.stated(Grant(kind or "regressed", name, start, to, definition))
        else:
            request.case(name)
    for acceptance in request.acceptances(reason):
        save(request.project.root, acceptance)
        click.echo(f"Wrote {acceptance.path}. Commit it with your change.")
