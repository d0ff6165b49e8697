"""Handing a departed visitor's memory back to the system."""

import ctypes
import gc
import sys
import threading
import time
import weakref

import pyarrow as pa

# Long enough for the server to drop a page, and for those who leave together to share a sweep.
_SECONDS_BETWEEN_SWEEPS = 2
# What is still alive after this many sweeps is kept on purpose, or by work that asks again.
_MAX_SWEEPS = 8

_lock = threading.Lock()
_sweeps_left = 0
_awaited: weakref.WeakSet[object] = weakref.WeakSet()


def release_soon(*dropped: object) -> None:
    """Call `release` shortly, and again for as long as any of the `dropped` objects lives.

    A fit's last step, an export or a page's timer may hold them for some seconds more.
    """
    global _sweeps_left
    with _lock:
        if _sweeps_left == 0:
            threading.Thread(target=_sweep, name="dcviz-memory", daemon=True).start()
        _sweeps_left = _MAX_SWEEPS
        _awaited.update(dropped)


def _sweep() -> None:
    global _sweeps_left
    while True:
        time.sleep(_SECONDS_BETWEEN_SWEEPS)
        with _lock:
            _sweeps_left -= 1
            last = _sweeps_left == 0 or not _awaited
            if last:
                _sweeps_left = 0
                _awaited.clear()
        release()
        if last:
            return


def release() -> None:
    """Collect garbage, and return the freed memory to the system."""
    gc.collect()
    pa.default_memory_pool().release_unused()
    # glibc keeps what threads have freed, for their reuse.
    if sys.platform == "linux" and hasattr(library := ctypes.CDLL(None), "malloc_trim"):
        library.malloc_trim(0)
