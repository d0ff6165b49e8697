"""What an explorer's pages show: the latest result, the selection, and any failure."""

import threading
from collections.abc import Callable, Iterator
from typing import Any

from dcviz.analysis.result import Result
from dcviz.analysis.selection import Selection
from dcviz.app.runtime.screen import Screen
from dcviz.app.runtime.trainer import LiveTrainer, in_turns

# After a fit's first result and its last, training pauses this long at most for the page to draw.
_PAINT_SECONDS = 0.1
# A change with no result after this long is announced. Sooner, that would delay the result's frame.
_SILENT_SECONDS = 0.4


class State:
    """Follows the results that `run` yields for the newest settings, and has `screens` redrawn.

    The first run goes on at once until a result is `enough`, so that its errors reach the caller
    and there is always a result. The rest of it waits for `resume`.

    Attributes
    ----------
    is_behind
        Whether the newest settings have neither a result nor a failure yet.
    """

    result: Result

    def __init__(
        self,
        run: Callable[[dict[str, Any]], Iterator[Result]],
        settings: dict[str, Any],
        enough: Callable[[Result], bool],
    ) -> None:
        self.selection: Selection | None = None
        self._selecting = threading.Lock()
        self.failure: str | None = None
        self.is_behind = False
        self.screens: list[Screen] = []
        self.followers: list[Callable[[Result], None]] = []
        self.selection_listeners: list[Callable[[], None]] = []
        self._run, results = run, run(settings)
        self.result = next(filter(enough, in_turns(results)))
        self._wanted, self._stopped = settings, not self.result.done
        self._begun: tuple[dict[str, Any], Iterator[Result]] | None = settings, results
        self._chosen_in: tuple[Selection | None, Result] = None, self.result
        self.trainer = LiveTrainer(self._results, self._publish, self._fail)

    def request(self, settings: dict[str, Any]) -> None:
        """Train with these settings as soon as possible."""
        self._wanted, self._stopped = settings, False
        if not self.is_behind:
            self.is_behind = True
            timer = threading.Timer(_SILENT_SECONDS, self._announce_delay)
            timer.daemon = True
            timer.start()
        self.trainer.request(settings)

    def stop(self) -> None:
        """End the training that is under way, until `resume`."""
        self._stopped |= self.trainer.busy
        self.trainer.stop()

    def resume(self) -> None:
        """Go on with the first run, or begin again the training that `stop` cut short."""
        if self._stopped:
            self.request(self._wanted)

    def settled(self, timeout: float | None = None) -> Result:
        """Wait until training has caught up with the settings, and return its result."""
        self.resume()
        if not self.trainer.wait(timeout):
            raise TimeoutError(f"Training has not finished after {timeout} seconds.")
        return self.result

    def select(self, selection: Selection | None) -> None:
        """Set the selection, and show it everywhere."""
        with self._selecting:
            self.selection, self._chosen_in = selection, (selection, self.result)
        self._announce_selection()
        self._redraw()

    def _results(self, settings: dict[str, Any]) -> Iterator[Result]:
        begun, self._begun = self._begun, None
        return begun[1] if begun is not None and begun[0] is settings else self._run(settings)

    def _publish(self, result: Result) -> None:
        # Like a colour, a selection goes from one settled result to the next, whatever is between.
        with self._selecting:
            shown, (selection, earlier) = self.selection, self._chosen_in
            self.selection = None if selection is None else selection.carried(earlier, result)
            if result.settled:
                self._chosen_in = self.selection, result
            is_awaited = result.status.number == 0 or result.settled > self.result.settled
            self.result, self.failure = result, None
        self.is_behind = self.trainer.superseded and result.done
        for follower in self.followers:
            follower(result)
        if self.selection is not shown:
            self._announce_selection()
        self._redraw()
        watched = [screen for screen in self.screens if screen.watched]
        if watched and is_awaited:
            watched[-1].painted.wait(_PAINT_SECONDS)

    def _fail(self, error: Exception) -> None:
        self.failure = str(error) if isinstance(error, ValueError) else repr(error)
        self.is_behind = self.trainer.superseded
        self._redraw()

    def _announce_delay(self) -> None:
        if self.is_behind:
            self._redraw()

    def _announce_selection(self) -> None:
        for listener in list(self.selection_listeners):
            listener()

    def _redraw(self) -> None:
        for screen in list(self.screens):
            screen.invalidate()
