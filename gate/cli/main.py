"""The `casegate` command."""

import io
import sys

import click

from gate import __version__
from gate.cli import (
    accept,
    action,
    baseline,
    check,
    compare,
    init,
    release,
    run,
    runs,
    shared,
    view,
)
from gate.support.errors import explain


@click.group(
    commands=[
        accept.accept,
        action.action,
        baseline.baseline,
        check.check,
        compare.compare,
        init.init,
        release.release,
        run.run,
        runs.runs,
        view.view,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="casegate")
def cli() -> None:
    """Gate changes to an AI agent on its evals, case by case.

    Start with `casegate init`. check and release exit with 0 for a pass, 1 when blocked, and 2
    when they could not judge.
    """


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    try:
        code = cli(prog_name="casegate", standalone_mode=False)
    except click.ClickException as error:
        error.show()
        code = 2
    except Exception as error:
        message = "Cancelled." if isinstance(error, click.Abort) else explain(error)
        shared.log().say(f"Error: {message}")
        code = 2
    sys.exit(code)
