"""A suite's process: what ends it, and what is passed on of its output."""

import os
import sys

from gate.measure.cancellation import Cancellation
from gate.measure.process import Executor
from gate.runners.protocol import Command
from gate.support.log import Log
from gate.support.secrets import Redactor


def execute(folder, script, **options):
    executor = Executor(folder, os.environ, Log(Redactor()), Cancellation(), timeout_minutes=1)
    return executor.execute(Command([sys.executable, "-c", script]), None, **options)


def test_a_reason_to_stop_ends_the_process(tmp_path):
    def should_stop():
        return "it spent the budget" if (tmp_path / "spent").exists() else None

    script = "import time; open('spent', 'w'); time.sleep(600)"
    ended = execute(tmp_path, script, should_stop=should_stop)
    assert ended.ended_by == ended.why_unfinished == "it spent the budget"


def test_a_process_with_no_reason_to_stop_runs_to_its_end(tmp_path):
    ended = execute(tmp_path, "import time; time.sleep(0.8); exit(7)", should_stop=lambda: None)
    assert (ended.code, ended.ended_by) == (7, None)
