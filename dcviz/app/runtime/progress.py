"""Work in the background that can be watched and cancelled.

Slow code calls `checkpoint` now and then, and need not know whether a `TaskQueue` runs it.
"""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from dcviz.app.runtime.memory import release_soon

_log = logging.getLogger("dcviz")
# A fit takes hundreds of steps a second, and each report is a message to the browser.
_SECONDS_BETWEEN_REPORTS = 0.2


class Progress(NamedTuple):
    """What is being done, and the share of it that is done if that is known."""

    stage: str
    share: float | None = None


class Cancelled(BaseException):
    """Unwinds a cancelled task. Like KeyboardInterrupt, it passes handlers of ordinary errors."""


@dataclass(eq=False)
class _Task:
    run: Callable[[], None]
    notify: Callable[[], None]
    progress: Progress
    cancelled: bool = False
    reported_at: float = 0


# Not a context variable: the callbacks that a task schedules would inherit it, and keep it alive.
_running = threading.local()


def is_task() -> bool:
    """Tell whether this code runs as a task, which a page is waiting for."""
    return getattr(_running, "task", None) is not None


def checkpoint(stage: str | None = None, share: float | None = None) -> None:
    """Report progress, and raise `Cancelled` if it is time to stop. Outside a task, do nothing."""
    task: _Task | None = getattr(_running, "task", None)
    if task is None:
        return
    if task.cancelled:
        raise Cancelled
    if stage is None:
        return
    task.progress, now = Progress(stage, share), time.monotonic()
    # A stage with no share may be long, and say nothing more.
    if share is None or now - task.reported_at > _SECONDS_BETWEEN_REPORTS:
        task.reported_at = now
        task.notify()


class TaskQueue:
    """Runs functions one at a time, in order, on a thread that lives only while there is work.

    Parameters
    ----------
    notify
        Called on that thread when a task makes progress or ends.
    fail
        Called on that thread with a task's error.
    """

    def __init__(self, notify: Callable[[], None], fail: Callable[[Exception], None]) -> None:
        self._notify, self._fail = notify, fail
        self._lock = threading.Lock()
        self._tasks: deque[_Task] = deque()  # the first is running

    @property
    def progress(self) -> Progress | None:
        """That of the first task that is still wanted, if there is one."""
        with self._lock:
            return next((task.progress for task in self._tasks if not task.cancelled), None)

    @property
    def busy(self) -> bool:
        """Whether a task that is still wanted is running or waiting."""
        return self.progress is not None

    def submit(self, run: Callable[[], None]) -> None:
        """Add a task."""
        with self._lock:
            self._tasks.append(_Task(run, self._notify, Progress("working")))
            if len(self._tasks) == 1:
                threading.Thread(target=self._work, name="dcviz-tasks", daemon=True).start()

    def cancel(self) -> None:
        """Drop the waiting tasks, and end the running one at its next checkpoint."""
        with self._lock:
            for task in self._tasks:
                task.cancelled = True

    def _work(self) -> None:
        more = True
        while more:
            task = self._tasks[0]
            with suppress(Cancelled):
                self._run(task)
            if task.cancelled:
                release_soon()
            with self._lock:
                self._tasks.popleft()
                more = bool(self._tasks)
            self._notify()

    def _run(self, task: _Task) -> None:
        _running.task = task
        try:
            checkpoint()
            task.run()
        except Exception as error:  # on this thread it would reach nobody
            if not isinstance(error, ValueError):
                _log.exception("A task failed")
            self._fail(error)
        finally:
            _running.task = None
