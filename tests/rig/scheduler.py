"""Decides when a queued run plays, by its workflow's `concurrency`.

In a group, the oldest unfinished run counts as in progress and one more may be pending. A newer run
cancels the pending one, and with `cancel-in-progress` the one in progress too.
"""

from collections.abc import Callable

from tests.rig.workflows import Run


class Scheduler:
    def __init__(self, finished: Callable[[Run], None]) -> None:
        self.holding = False
        self._finished = finished
        self._unfinished: list[Run] = []
        self._released: list[Run] = []

    def queue(self, run: Run) -> None:
        """Add a run to its group. Unless runs are being held, it plays as soon as it can."""
        earlier = self._in_group_of(run)
        _, cancels_in_progress = run.concurrency
        self._unfinished.append(run)
        run.set_status("queued")
        cancelled = earlier if cancels_in_progress else earlier[1:]
        for other in cancelled:
            assert other.status == "queued", "the rig cannot cancel a run in the middle of a job"
            self._unfinished.remove(other)
            other.cancel(started=other is earlier[0])
        for other in cancelled:
            self._finished(other)
        if not self.holding:
            self.release(run)

    def release(self, run: Run) -> None:
        """Let a queued run play: now, or when the run before it in its group has finished."""
        if run.status == "queued":
            self._released.append(run)
        while ready := self._next_ready():
            self._released.remove(ready)
            ready.play()
            self._unfinished.remove(ready)
            self._finished(ready)

    def _next_ready(self) -> Run | None:
        self._released = [run for run in self._released if run.status == "queued"]
        for run in self._released:
            group = self._in_group_of(run)
            if not group or group[0] is run:
                return run
        return None

    def _in_group_of(self, run: Run) -> list[Run]:
        group, _ = run.concurrency
        return [other for other in self._unfinished if group and other.concurrency[0] == group]
