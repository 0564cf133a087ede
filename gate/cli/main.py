"""The `casegate` command."""

import sys
from importlib import import_module

import click

from gate import __version__
from gate.cli import shared
from gate.support.errors import explain
from gate.support.streams import Outlet

COMMANDS = (
    *("accept", "action", "baseline", "check", "compare", "doctor", "history"),
    *("init", "measure", "release", "run", "runs", "view"),
)


class _Commands(click.Group):
    """Each command is in the module of its name, which is imported only when it is needed."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = getattr(import_module(f"gate.cli.{cmd_name}"), cmd_name)
        return command


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="casegate")
def cli() -> None:
    """Gate changes to an AI agent on its evals, case by case.

    Start with `casegate init`. `check`, `release` and `baseline update` exit with 0 for a pass, 1
    when blocked, and 2 when they could not judge.
    """


def main() -> None:
    output = Outlet(sys.stdout)
    sys.stdout, sys.stderr = output.as_text(), Outlet(sys.stderr).as_text()
    code = _run()
    sys.stdout.flush()
    # The action's standard output is only its log. Any other command's is its report.
    if output.failure and sys.argv[1:2] != ["action"]:
        code = _fail(
            f"Cannot write to standard output: {output.failure}. "
            "Free space, or send it to a program that reads all of it."
        )
    sys.exit(code)


def _run() -> int | None:
    try:
        code: int | None = cli(prog_name="casegate", standalone_mode=False)
    except click.ClickException as error:
        error.show()
        return 2
    except Exception as error:
        return _fail("Cancelled." if isinstance(error, click.Abort) else explain(error))
    return code


def _fail(message: str) -> int:
    try:
        shared.log().say(f"Error: {message}")
    except OSError as error:  # it looks for secrets in the current folder, which may be gone
        click.echo(f"Error: Cannot read this folder: {error.strerror}. Go to another.", err=True)
    return 2
