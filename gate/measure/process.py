"""Runs a suite's process: in a scrubbed environment, with its output passed on, and timed."""

import os
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from shutil import which
from typing import IO

from gate.measure.cancellation import Cancellation
from gate.measure.process_tree import MARK, end_tree, watched
from gate.runners.protocol import BASH, Command
from gate.support.errors import Refusal
from gate.support.log import Log
from gate.support.secrets import PrivateKeyFilter

MAX_LOG_BYTES = 8 * 2**20
STOP_POLL_SECONDS = 0.5
_LEFT_OUT = "The rest of the suite's output is left out."
_SHELL_SIGNAL_CODES = (130, 134, 137, 139, 143)
_WITHHELD = {
    *(f"GITHUB_{name}" for name in ("OUTPUT", "ENV", "PATH", "STEP_SUMMARY", "STATE")),
    *(f"ACTIONS_ID_TOKEN_REQUEST_{name}" for name in ("TOKEN", "URL")),
    "ACTIONS_RUNTIME_TOKEN",
    *(f"CASEGATE_{name}" for name in ("OUTPUT", "TRIAL", "AGENT", "SHARD", "CASES", "FINISHED")),
}
Child = subprocess.Popen[bytes]
ShouldStop = Callable[[], str | None]


@dataclass(frozen=True)
class Exit:
    code: int
    ended_by: str | None = None  # why casegate ended it, if it did
    tail: str = ""  # its last output, redacted
    mark: str = ""  # by which `end_tree` finds the children that were kept

    @property
    def why_unfinished(self) -> str | None:
        """Say what cut the process short. Any other exit code may only mean that cases failed."""
        if self.ended_by:
            return self.ended_by
        if self.code < 0 or self.code in _SHELL_SIGNAL_CODES:
            return f"a signal ended it (exit code {self.code})"
        return None

    @property
    def last_words(self) -> str:
        tail = self.tail.strip()[-600:]
        if tail != self.tail.strip():
            tail = tail.partition("\n")[2] or tail  # from the start of a line
        return f"\nIts last output:\n{tail}" if tail else ""


@dataclass(frozen=True)
class Executor:
    root: Path
    environment: Mapping[str, str]
    log: Log
    cancellation: Cancellation
    timeout_minutes: float = float("inf")

    def execute(
        self,
        command: Command,
        describe: Callable[[], str] | None,
        *,
        stdout: IO[bytes] | None = None,
        keep_children: bool = False,
        should_stop: ShouldStop | None = None,
    ) -> Exit:
        """Run the command to its end.

        `describe` gives a line of progress. `should_stop` is asked twice a second, and a reason
        that it gives ends the process.
        """
        if self.cancellation.requested:
            raise Refusal("Cancelled. Run the command again to go on.")
        mark = os.urandom(8).hex()
        tail = bytearray()
        with self.cancellation.deferred(), watched(mark) as watch:
            child = self._start(command, mark, stdout)
            watch(child.pid)
            output = child.stderr or child.stdout
            pump = threading.Thread(target=self._pass_on, args=(output, tail), daemon=True)
            pump.start()
            ended_by = self._wait(child, describe, should_stop)
            if ended_by or not keep_children:
                end_tree(mark, child.pid if ended_by else None)
            if not keep_children and hasattr(os, "killpg"):
                with suppress(OSError):
                    os.killpg(child.pid, signal.SIGKILL)
            code = child.wait()
            pump.join(1)  # a process left in the background may hold the pipe open for good
        return Exit(code, ended_by, self.log.redactor.text(tail.decode(errors="replace")), mark)

    def _start(self, command: Command, mark: str, stdout: IO[bytes] | None) -> Child:
        inherited = {key: value for key, value in self.environment.items() if key not in _WITHHELD}
        env = {**inherited, **command.env, MARK: mark}
        program, *args = (
            [*BASH, "-c", command.argv] if isinstance(command.argv, str) else command.argv
        )
        try:
            return subprocess.Popen(
                # Windows finds npx.cmd only this way.
                [which(program, path=env.get("PATH")) or program, *args],
                cwd=command.cwd or self.root,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=stdout or subprocess.PIPE,
                stderr=subprocess.PIPE if stdout else subprocess.STDOUT,
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            raise Refusal(
                f"Cannot start {program}: {error}. Install it (in the action, with the suite's "
                "`setup`), or set the suite's `command`."
            ) from error

    def _wait(
        self, child: Child, describe: Callable[[], str] | None, should_stop: ShouldStop | None
    ) -> str | None:
        """Wait for the process. Return the reason to end it, if one comes up first."""
        waiter = threading.Thread(target=child.wait, daemon=True)
        waiter.start()
        deadline = time.monotonic() + self.timeout_minutes * 60
        next_poll = time.monotonic() + STOP_POLL_SECONDS
        with self.log.progress(describe) as show_progress:
            while True:
                waiter.join(0.1)
                if not waiter.is_alive():
                    return None
                if self.cancellation.requested:
                    return "it was cancelled"
                if time.monotonic() > deadline:
                    return f"it ran past timeout_minutes = {self.timeout_minutes:g}"
                if should_stop and time.monotonic() > next_poll:
                    if reason := should_stop():
                        return reason
                    next_poll = time.monotonic() + STOP_POLL_SECONDS
                show_progress()

    def _pass_on(self, stream: IO[bytes], tail: bytearray) -> None:
        """Log the output in whole lines only, since half of a secret might not be known for one."""
        total, keys = 0, PrivateKeyFilter()
        with stream:
            while line := stream.readline(MAX_LOG_BYTES):
                if total <= MAX_LOG_BYTES:
                    total += len(line) + 100  # so that a flood of short lines ends soon too
                    text = keys.line(line.decode(errors="replace").rstrip("\r\n"))
                    self.log.say(text if total <= MAX_LOG_BYTES else _LEFT_OUT)
                tail += line
                if len(tail) > 2**17:
                    del tail[: -(2**16)]
