"""Lets a signal end the suite, while casegate lives on to record what was measured."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


class Cancellation:
    def __init__(self) -> None:
        self._event = threading.Event()
        self._running: list[object] = []

    @classmethod
    def on_signals(cls) -> "Cancellation":
        """Return a cancellation that this process's signals set off."""
        cancellation = cls()
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, cancellation._on_signal)
        # nohup ignores a hang-up on purpose, and Windows has none.
        if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
            signal.signal(signal.SIGHUP, cancellation._on_signal)
        return cancellation

    def _on_signal(self, number: int, frame: object) -> None:
        self._event.set()
        if not self._running:
            raise KeyboardInterrupt

    @property
    def requested(self) -> bool:
        return self._event.is_set()

    def wait(self, seconds: float) -> None:
        """Sleep that long, or until a signal comes."""
        self._event.wait(seconds)

    @contextmanager
    def deferred(self) -> Iterator[None]:
        """Keep a signal from interrupting casegate itself, while it looks after a process."""
        self._running.append(None)
        try:
            yield
        finally:
            self._running.pop()
