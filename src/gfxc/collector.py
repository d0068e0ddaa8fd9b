"""Keeps Python's garbage collector out of a compile."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collector_paused() -> Iterator[None]:
    """A compile makes many objects and frees few, so collections would only cost time.

    Whoever turns the collector off turns it on again, so threads need no lock and cannot keep it off for good.
    """
    if not gc.isenabled():
        yield
        return
    try:
        gc.disable()
        yield
    finally:
        gc.enable()
