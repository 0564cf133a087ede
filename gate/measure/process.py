"""Runs a suite's process: in a scrubbed environment, with its output passed on, and never past a timeout."""

import os
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from shutil import which
from typing import IO

from gate.measure.exit import Exit
from gate.runners.protocol import Command
from gate.support.errors import Refusal
from gate.support.log import say

MAX_LOG_BYTES = 8 * 2**20
PROGRESS_SECONDS = 10
GRACE_SECONDS = 3  # GitHub kills a cancelled step after ten
_MARK = "CASEGATE_PROCESS"
_WITHHELD = {
    *(f"GITHUB_{name}" for name in ("OUTPUT", "ENV", "PATH", "STEP_SUMMARY", "STATE")),
    *(
        f"ACTIONS_{name}"
        for name in ("RUNTIME_TOKEN", "ID_TOKEN_REQUEST_TOKEN", "ID_TOKEN_REQUEST_URL")
    ),
    *(f"CASEGATE_{name}" for name in ("OUTPUT", "TRIAL", "AGENT", "SHARD", "CASES")),
}

cancelled = threading.Event()
_running: set[int] = set()


def catch_cancellation() -> None:
    """While a suite runs, a signal ends the suite and leaves casegate to record what was measured."""

    def on_signal(number: int, frame: object) -> None:
        cancelled.set()
        if not _running:
            raise KeyboardInterrupt

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, on_signal)


def execute(
    command: Command,
    root: Path,
    environment: Mapping[str, str],
    *,
    timeout: float,
    progress: Callable[[], str] | None,
    stdout: IO[bytes] | None = None,
    keep_children: bool = False,
) -> Exit:
    if cancelled.is_set():
        raise Refusal("Cancelled. Run the command again to go on.")
    mark = os.urandom(8).hex()
    inherited = {name: value for name, value in environment.items() if name not in _WITHHELD}
    child = _start(command, root, {**inherited, **command.env, _MARK: mark}, stdout)
    _running.add(child.pid)
    tail = bytearray()
    pump = threading.Thread(target=_pass_on, args=(child.stderr or child.stdout, tail), daemon=True)
    pump.start()
    try:
        ended_by = _wait(child, timeout, progress)
        if ended_by:
            _end_tree(child.pid, mark)
        if not keep_children and hasattr(os, "killpg"):
            with suppress(OSError):
                os.killpg(child.pid, signal.SIGKILL)
        code = child.wait()
        pump.join(1)  # a process left in the background may hold the pipe open for good
    finally:
        _running.discard(child.pid)
    return Exit(code, ended_by, tail.decode(errors="replace"))


def _start(
    command: Command, root: Path, env: dict[str, str], stdout: IO[bytes] | None
) -> "subprocess.Popen[bytes]":
    argv = command.argv
    if not isinstance(argv, str):
        argv = [
            which(argv[0], path=env.get("PATH")) or argv[0],
            *argv[1:],
        ]  # Windows finds npx.cmd only this way
    try:
        return subprocess.Popen(
            argv,
            shell=isinstance(argv, str),
            cwd=command.cwd or root,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=stdout or subprocess.PIPE,
            stderr=subprocess.PIPE if stdout else subprocess.STDOUT,
            start_new_session=True,
        )
    except (OSError, ValueError) as error:
        raise Refusal(
            f"Cannot start {argv if isinstance(argv, str) else argv[0]}: {error}. "
            "Install it (in the action, with the suite's `setup`), or set the suite's `command`."
        ) from error


def _wait(
    child: "subprocess.Popen[bytes]", timeout: float, progress: Callable[[], str] | None
) -> str | None:
    waiter = threading.Thread(target=child.wait, daemon=True)
    waiter.start()
    started = reported = time.monotonic()
    while True:
        waiter.join(0.1)
        now = time.monotonic()
        if not waiter.is_alive():
            return None
        if cancelled.is_set():
            return "it was cancelled"
        if now - started > timeout:
            return f"it ran past timeout_minutes = {timeout / 60:g}"
        if progress and now - reported > PROGRESS_SECONDS:
            reported = now
            say(f"{progress()} ({now - started:.0f} s)")


def _pass_on(stream: IO[bytes], tail: bytearray) -> None:
    total = 0
    with stream:
        while line := stream.readline(2**16):
            if total <= MAX_LOG_BYTES:
                total += (
                    len(line) + 100
                )  # a line has a price of its own, so a flood of short ones ends soon too
                with suppress(OSError):  # a closed log must not stall the suite
                    say(line.decode(errors="replace").rstrip("\r\n"))
                    if total > MAX_LOG_BYTES:
                        say("The rest of the suite's output is left out.")
            tail += line
            if len(tail) > 2**17:
                del tail[: -(2**16)]


def _end_tree(pid: int, mark: str) -> None:
    import psutil

    family = set()
    with suppress(psutil.Error):
        family = {psutil.Process(pid), *psutil.Process(pid).children(recursive=True)}
    # A daemon has left both the tree and the process group, but still carries the mark.
    family |= {
        found
        for found in psutil.process_iter(["environ"])
        if (found.info["environ"] or {}).get(_MARK) == mark
    }
    for member in family:
        with suppress(psutil.Error):
            member.terminate()
    deadline = time.monotonic() + GRACE_SECONDS
    for member in family:
        with suppress(psutil.Error):
            while member.status() != psutil.STATUS_ZOMBIE and time.monotonic() < deadline:
                time.sleep(0.02)
            member.kill()
