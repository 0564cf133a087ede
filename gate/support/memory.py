"""Keeps Python's cycle collector away from data that has no cycles."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def long_lived() -> Iterator[None]:
    """Never search what is made in this block for cycles. On large runs that is half the time."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
