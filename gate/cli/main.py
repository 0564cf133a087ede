"""The `casegate` command."""

import gc
import io
import os
import sys
from contextlib import suppress

import click

from gate import __version__
from gate.cli import accept, action, baseline, init, judging, runs


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="casegate")
def cli() -> None:
    """Gate changes to an AI agent on its evals, case by case.

    Start with `casegate init`, then `casegate baseline calibrate`. check and release exit with 0 for a pass, 1 when
    blocked, and 2 when they could not judge.
    """


for command in (
    init.init,
    action.action,
    accept.accept,
    baseline.baseline,
    *judging.COMMANDS,
    *runs.COMMANDS,
):
    cli.add_command(command)


def main() -> None:
    # Records are large and hold no cycles, so the collector's passes over them only cost time.
    gc.set_threshold(2_000_000)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    kept_to_the_end: list[object] = []
    try:
        code = cli(prog_name="casegate", standalone_mode=False, obj=kept_to_the_end)
    except click.ClickException as error:
        error.show()
        code = 2
    except Exception as error:
        from gate.support.errors import explain
        from gate.support.log import say

        say(f"Error: {'Cancelled.' if isinstance(error, click.Abort) else explain(error)}")
        code = 2
    with suppress(OSError):
        sys.stdout.flush()
    os._exit(
        code or 0
    )  # every file is closed, and freeing a large run object by object takes a tenth of the time
