"""Progress and the suite's own output, on standard error, safe for a terminal and a workflow."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from gate.support.secrets import Redactor
from gate.support.text import inert

if TYPE_CHECKING:
    from rich.console import Console

PROGRESS_SECONDS = 10


class Log:
    def __init__(self, redactor: Redactor) -> None:
        self.redactor = redactor
        self._lock = threading.Lock()
        self._console: Console | None = None

    def say(self, text: str) -> None:
        line = inert(self.redactor.text(text))
        with self._lock:
            if self._console:
                self._console.out(line, highlight=False)
            else:
                print(line, file=sys.stderr, flush=True)

    @contextmanager
    def progress(self, describe: Callable[[], str] | None) -> Iterator[Callable[[], None]]:
        """Yield a function to call often while something runs.

        A terminal gets a live line. Any other log gets a plain line every few seconds.
        """
        if describe is None:
            yield lambda: None
            return
        started = reported = time.monotonic()
        with self._live_line() as show:

            def tick() -> None:
                nonlocal reported
                now = time.monotonic()
                if now - reported > (1 if show else PROGRESS_SECONDS):
                    reported = now
                    (show or self.say)(f"{describe()} ({now - started:.0f} s)")

            yield tick

    @contextmanager
    def _live_line(self) -> Iterator[Callable[[str], None] | None]:
        if not sys.stderr.isatty():
            yield None
            return
        from rich.console import Console  # slow to load, and only a terminal needs it
        from rich.text import Text

        with self._lock:
            console = self._console = self._console or Console(stderr=True)
        with console.status("") as status:
            yield lambda text: status.update(Text(inert(self.redactor.text(text))))
