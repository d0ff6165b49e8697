"""The pass over row blocks: cache-sized slices, spread over one shared thread pool."""

import os
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, nullcontext
from functools import cache
from typing import TypeVar

from joblib import cpu_count
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

# A float32 array of this many cells stays inside a 1 MiB level-2 cache.
BLOCK_CELLS = 200_000
_MIN_BLOCK_ROWS = 256


class _SharedLimit:
    """Holds BLAS to one thread while anyone is inside, since the pool supplies the parallelism.

    The limit is process-wide, and two overlapping ``threadpool_limits`` would restore each
    other's value. So it is set when the first enters and restored when the last leaves. Both
    happen on a separate thread, as threadpoolctl ignores all but the thread that set a limit.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._holders = 0
        self._limit = ExitStack()

    def _apply(self) -> None:
        self._limit.enter_context(_controller().limit(limits=1))

    def __enter__(self) -> None:
        with self._lock:
            if self._holders == 0:
                _pool(os.getpid(), "limits").submit(self._apply).result()
            self._holders += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._holders -= 1
            if self._holders == 0:
                _pool(os.getpid(), "limits").submit(self._limit.close).result()


_shared_limit = _SharedLimit()
_state = threading.local()


@contextmanager
def single_blas_thread() -> Iterator[None]:
    """Run a block with BLAS on one thread."""
    with _shared_limit:
        # If the caller has set a limit itself, only its thread can change that.
        ignored = any(library.num_threads > 1 for library in _controller().lib_controllers)
        with _controller().limit(limits=1) if ignored else nullcontext():
            yield


@cache
def _controller() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  (SciPy ships a second BLAS, which must be loaded to be found)

    return ThreadpoolController().select(user_api="blas")


@cache
def _n_cores() -> int:
    return int(cpu_count())


@cache
def _pool(_process: int, job: str) -> ThreadPoolExecutor:
    """One pool per process id, because a forked child inherits the object without its threads."""
    size = max(_n_cores() - 1, 1) if job == "blocks" else 1
    return ThreadPoolExecutor(size, thread_name_prefix=f"dcviz-{job}")


def row_slices(n_rows: int, width: int) -> list[slice]:
    """Cut `n_rows` into even blocks, for work that needs `width` cells per row.

    The cuts do not depend on the number of cores, so neither do the sums.
    """
    count = -(-n_rows // max(BLOCK_CELLS // max(width, 1), _MIN_BLOCK_ROWS))
    count = count + count % 2 if count > 1 else 1
    return [slice(n_rows * i // count, n_rows * (i + 1) // count) for i in range(count)]


def map_blocks(function: Callable[[Item], Result], blocks: Sequence[Item]) -> list[Result]:
    """Apply `function` to each block on all cores, and return the results in order."""
    if len(blocks) == 1 or getattr(_state, "inside", False):  # the cores are taken already
        return [function(block) for block in blocks]
    results: dict[int, Result] = {}
    tickets = iter(range(len(blocks)))
    lock = threading.Lock()

    def work() -> None:
        while True:
            with lock:
                index = next(tickets, None)
            if index is None:
                return
            _state.inside = True
            try:
                results[index] = function(blocks[index])
            finally:
                _state.inside = False

    with single_blas_thread():
        n_helpers = min(_n_cores(), len(blocks)) - 1
        helpers = [_pool(os.getpid(), "blocks").submit(work) for _ in range(n_helpers)]
        work()
        # A helper that another fit has kept busy never started, and is not waited for.
        for helper in helpers:
            if not helper.cancel():
                helper.result()
    return [results[index] for index in range(len(blocks))]


def on_one_blas_thread(steps: Generator[Item, None, None]) -> Iterator[Item]:
    """Run each step under the BLAS limit, and lift it whenever the consumer has control."""
    with closing(steps):
        while True:
            with single_blas_thread():
                step = next(steps, None)
            if step is None:
                return
            yield step
