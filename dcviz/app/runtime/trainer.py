"""Training in the background, where the newest request wins."""

import atexit
import logging
import threading
from collections.abc import Callable, Iterator
from typing import Generic, TypeVar

from dcviz.app.runtime.progress import checkpoint

Settings = TypeVar("Settings")
Result = TypeVar("Result")

_log = logging.getLogger("dcviz")
_turn = threading.Lock()
_LONGEST_WAIT = 2
_NAME = "dcviz-trainer"
# Far longer than a fit takes from one result to the next.
_WAIT_AT_EXIT = 10
# Python's thread pools refuse work up to so many seconds before its main thread has stopped.
_EXIT_LAG = 0.3


@atexit.register
def _let_fits_stop() -> None:
    """Wait for fits to reach their next result: a thread that is ended inside C++ aborts Python."""
    for thread in threading.enumerate():
        if thread.name == _NAME:
            thread.join(_WAIT_AT_EXIT)


def _is_exiting() -> bool:
    """Tell whether Python is ending. A fit then fails through no fault of its own."""
    threading.main_thread().join(_EXIT_LAG)
    return not threading.main_thread().is_alive()


def in_turns(results: Iterator[Result]) -> Iterator[Result]:
    """Work out each result while no other trainer does, unless that one takes very long.

    One fit already uses all cores, and many threads at once starve the one that serves the pages.
    Within a task that has been cancelled, this raises `Cancelled`.
    """
    while True:
        has_turn = _turn.acquire(timeout=_LONGEST_WAIT)
        try:
            checkpoint()
            result = next(results, None)
        finally:
            if has_turn:
                _turn.release()
        if result is None:
            return
        yield result


class LiveTrainer(Generic[Settings, Result]):
    """Runs one fit at a time on a thread that lives only while there is work.

    A request replaces any that is waiting, and ends the running fit at its next result. That
    result is still published, or nothing would be drawn for as long as a slider moves.
    """

    def __init__(
        self,
        run: Callable[[Settings], Iterator[Result]],
        publish: Callable[[Result], None],
        fail: Callable[[Exception], None],
    ) -> None:
        self._run, self._publish, self._fail = run, publish, fail
        self._lock = threading.Lock()
        self._waiting: Settings | None = None
        self._interrupted = False
        self._idle = threading.Event()
        self._idle.set()

    @property
    def busy(self) -> bool:
        """Whether a fit is running or waiting."""
        return not self._idle.is_set()

    @property
    def superseded(self) -> bool:
        """Whether newer settings are waiting than those of the running fit."""
        return self._waiting is not None

    def request(self, settings: Settings) -> None:
        """Train with these settings as soon as possible."""
        with self._lock:
            self._waiting, self._interrupted = settings, True
            if self._idle.is_set():
                self._idle.clear()
                threading.Thread(target=self._work, name=_NAME, daemon=True).start()

    def stop(self) -> None:
        """Drop the waiting request, and end the running fit at its next result."""
        with self._lock:
            self._waiting, self._interrupted = None, True

    def wait(self, timeout: float | None = None) -> bool:
        """Block until there is no more to do. Return False if the time ran out first."""
        return self._idle.wait(timeout)

    def _work(self) -> None:
        while True:
            with self._lock:
                settings, self._waiting, self._interrupted = self._waiting, None, False
                if settings is None or not threading.main_thread().is_alive():
                    self._idle.set()
                    return
            try:
                for result in in_turns(self._run(settings)):
                    self._publish(result)
                    if self._interrupted or not threading.main_thread().is_alive():
                        break
            except Exception as error:  # on this thread it would reach nobody
                if not (isinstance(error, ValueError) or _is_exiting()):
                    _log.exception("Training failed")
                self._fail(error)
