"""Handing a departed visitor's memory back to the system."""

import ctypes
import gc
import sys
import threading

import pyarrow as pa

_due = threading.Lock()


def release_soon() -> None:
    """Collect once the server has dropped the page. Those who leave together share one sweep."""
    if _due.acquire(blocking=False):
        timer = threading.Timer(2, _sweep)
        timer.daemon = True
        timer.start()


def _sweep() -> None:
    _due.release()
    release()


def release() -> None:
    """Collect garbage, and return the freed memory to the system."""
    gc.collect()
    pa.default_memory_pool().release_unused()
    # glibc keeps what threads have freed, for their reuse.
    if sys.platform == "linux" and hasattr(library := ctypes.CDLL(None), "malloc_trim"):
        library.malloc_trim(0)
