"""The Suspects view's cross-validation, which runs in the background once its tab is open."""

from collections.abc import Generator, Iterator
from typing import Any

from dcviz.analysis.evaluation import suspects
from dcviz.analysis.result import Result
from dcviz.analysis.selection import Selection
from dcviz.app.panels.view import ViewPanel
from dcviz.app.runtime.trainer import LiveTrainer
from dcviz.core.kernel.blocks import on_one_blas_thread
from dcviz.plots.suspects import SuspectsView


class SuspectsPanel(ViewPanel):
    """Ranks the rows of each new table and target. Other changes leave the ranking as it is."""

    view: SuspectsView

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._trainer = LiveTrainer(self._run, self._say, lambda error: self._say(str(error)))
        self._asked: Result | None = None

    def draw(self, result: Result, selection: Selection | None) -> None:
        """Begin the work that a settled result needs, unless it is under way or has failed."""
        asked = self._asked
        is_running = asked is not None and asked.rows is result.rows and self._trainer.busy
        is_needed = result.done and suspects.known_ranking(result) is None
        if is_needed and not (is_running or result.same_partition(asked)):
            self._asked = result
            self._trainer.request(result)
        super().draw(result, selection)

    def stop(self) -> None:
        """End the work."""
        self._trainer.stop()

    def _run(self, result: Result) -> Iterator[str]:
        def work() -> Generator[str, None, None]:
            for share in suspects.ranking(result.rows, result.model):
                yield f"cross-validating… {round(share, 1):.0%}"
            yield "cross-validating…"

        return on_one_blas_thread(work())

    def _say(self, status: str) -> None:
        if status != self.view.status:
            self.view.status = status
            self.refresh()
