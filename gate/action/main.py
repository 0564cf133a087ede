"""The action's entry point: reads the event, chooses a job and runs its handler."""

import os
import sys
import time
from collections.abc import Callable
from contextlib import redirect_stderr
from dataclasses import replace
from functools import partial
from pathlib import Path

from gate.action import gating, judging, relay
from gate.action.context import Context
from gate.action.event import read_event
from gate.action.inputs import Inputs, read_inputs
from gate.action.jobs import Job, job_for
from gate.action.ownership import return_files
from gate.measure.cancellation import Cancellation
from gate.repo.find_secrets import redactor_for
from gate.repo.project import Project
from gate.support.errors import Refusal
from gate.support.log import Log


def _nothing(context: Context) -> int:
    merged = context.event.fact("pull_request.merged")
    context.project.log.say("The pull request is merged." if merged else "Nothing to publish here.")
    return 0


HANDLERS: dict[Job, Callable[[Context], int]] = {
    "check": partial(gating.gate, judging.check, None),
    "watch": partial(gating.gate, judging.watch, "promotion"),
    "ask": partial(gating.gate, judging.answer, None),
    "release": partial(gating.gate, judging.release, None),
    "promote": partial(gating.gate, judging.promote, "promotion"),
    "calibrate": partial(gating.gate, judging.calibrate, "calibration"),
    "rebaseline": partial(gating.gate, judging.rebaseline, "rebaseline"),
    "publish": relay.publish,
    "report": relay.report,
    "renew": relay.renew,
    "nothing": _nothing,
}


def main() -> int:
    event = read_event(os.environ)
    started = time.time() - 2  # File times can be coarser than the clock.
    workspace = Path(os.environ.get("GITHUB_WORKSPACE") or ".").resolve()
    os.chdir(workspace)
    log = Log(redactor_for(workspace, os.environ))
    project = Project(workspace, log, trust_owner=True, tracked_only=True)
    # Until the inputs have been read, it is not known that publishing is wanted.
    inputs = Inputs(publish=False)
    context = Context(event, inputs, dict(os.environ), project, Cancellation.on_signals())
    try:
        with redirect_stderr(sys.stdout):  # One stream keeps the log in order.
            return _run(context)
    finally:
        return_files(workspace, started)


def _run(context: Context) -> int:
    try:
        context = replace(context, inputs=read_inputs(context.environment))
        job = job_for(context.event, context.inputs.mode)
    except Refusal as refusal:
        return gating.fail(context, refusal)
    return HANDLERS[job](context)
