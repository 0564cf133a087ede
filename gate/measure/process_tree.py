"""Ends a suite's process and all that it started, even when casegate itself is killed.

The watcher runs this file as a script, so it imports nothing of casegate's.
"""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import psutil

MARK = "CASEGATE_PROCESS"  # a variable that the suite's processes inherit
GRACE_SECONDS = 3  # GitHub kills a cancelled step after ten

# The end of its input, without a second line, means that casegate is gone. It pauses the suite
# at once, so that nothing is spent while Python starts.
_WATCHER = """
read -r pid
read -r finished && exit
kill -s STOP -- "-$pid"
"$@" $pid
kill -s KILL -- "-$pid"
"""


@contextmanager
def watched(mark: str) -> Iterator[Callable[[int], None]]:
    """End the marked processes if the block is never finished. Yield a way to name their leader."""
    if os.name != "posix":
        yield lambda pid: None
        return
    with subprocess.Popen(
        ["/bin/sh", "-c", _WATCHER, "casegate-watcher", sys.executable, "-P", __file__, mark],
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,  # so that it outlives a kill of casegate's whole group
    ) as watcher:

        def tell(line: object) -> None:
            assert watcher.stdin
            with suppress(OSError):  # the suite's results are good without a watcher
                watcher.stdin.write(f"{line}\n".encode())

        yield tell
        tell("finished")


def end_tree(mark: str, pid: int | None = None) -> None:
    """Ask the process, its descendants and the marked processes to end, then kill what is left."""
    family = _marked(mark)
    if pid:
        with suppress(psutil.Error):
            family |= {psutil.Process(pid), *psutil.Process(pid).children(recursive=True)}
    if not family:
        return
    for member in family:
        with suppress(psutil.Error):
            member.terminate()
            member.resume()
    # Not psutil.wait_procs: it waits out zombies, which stay for good where PID 1 reaps none.
    deadline = time.monotonic() + GRACE_SECONDS
    for member in family:
        with suppress(psutil.Error):
            while member.status() != psutil.STATUS_ZOMBIE and time.monotonic() < deadline:
                time.sleep(0.02)
    for member in family | _marked(mark):  # with those that were started meanwhile
        with suppress(psutil.Error):
            member.kill()


def _marked(mark: str) -> set[psutil.Process]:
    """A daemon has left both the tree and the process group, but still carries the mark."""
    processes = psutil.process_iter(["environ"])
    return {one for one in processes if (one.info["environ"] or {}).get(MARK) == mark}


if __name__ == "__main__":
    end_tree(sys.argv[1], *map(int, sys.argv[2:]))
