"""Standard output and error that a closed pipe or a full disk cannot break."""

import io
import select
from typing import Any, TextIO


class Outlet(io.RawIOBase):
    """Passes bytes on to a standard stream. What it cannot write it drops, and notes why."""

    def __init__(self, stream: TextIO | None) -> None:
        self._stream = stream  # kept, since Python closes the file with it
        self._file: Any = stream and getattr(stream.buffer, "raw", stream.buffer)
        self.failure: str | None = None

    def as_text(self) -> TextIO:
        buffer = io.BufferedWriter(self)
        return io.TextIOWrapper(buffer, "utf-8", errors="replace", line_buffering=True)

    def write(self, data: Any) -> int:
        if self._file is None:
            self.failure = "It is closed"
            return len(data)
        try:
            # None means that a pipe which its reader made non-blocking is full for now.
            while (written := self._file.write(data)) is None:
                select.select([], [self._file], [])
        except OSError as error:
            self.failure = error.strerror or str(error)
            return len(data)
        return int(written)

    def writable(self) -> bool:
        return True

    def isatty(self) -> bool:
        return bool(self._file and self._file.isatty())

    def fileno(self) -> int:
        return int(self._file.fileno()) if self._file else super().fileno()
