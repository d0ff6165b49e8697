"""The Evidence view's Run button: analyses run in the background, and can be cancelled."""

from collections.abc import Callable, Generator, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from dcviz.analysis.evaluation.analyses import ANALYSES
from dcviz.analysis.result import WORDING_SETTINGS, Result
from dcviz.analysis.selection import Selection
from dcviz.app import text, widgets
from dcviz.app.panels.view import TAB_HEIGHT
from dcviz.app.runtime.state import State
from dcviz.app.runtime.trainer import LiveTrainer
from dcviz.core.kernel.blocks import on_one_blas_thread
from dcviz.plots.evidence import EvidenceView

_STAGE = {"flex": "1 1 340px"}


class EvidencePanel:
    """Runs one analysis at a time on the settled result, and says when an answer is out of date."""

    def __init__(self, state: State, redraw: Callable[[], None]) -> None:
        self._state, self._redraw = state, redraw
        self.view = EvidenceView(state.result, TAB_HEIGHT)
        questions = self.view.analysis.choices or {}
        self._switch = widgets.switch("analysis", questions)
        self._switch.param.update(orientation="vertical", height=24 * len(questions), width=150)
        self._switch.param.watch(lambda _: redraw(), "value")
        self._button = widgets.button("Run", self._clicked)
        self._words = widgets.html(margin=(4, 6), css_classes=["dcviz-evidence"])
        self._stage = widgets.column(min_height=TAB_HEIGHT)
        side = widgets.column(widgets.beside(self._switch, self._button), self._words)
        side.param.update(width=290, sizing_mode=None)
        self.columns = [side, widgets.enlargeable(widgets.stack(self._stage, styles=_STAGE))]
        self._trainer = LiveTrainer(self._run, self._publish, self._fail)
        self._holds_for: Result | None = None
        self._running: tuple[str, float] | None = None
        # For each analysis, the result that it was last run on, and why it failed if it did.
        self._last_run: dict[str, tuple[Result, str | None]] = {}

    def shows(self, result: Result, selection: Selection | None) -> bool:
        """Tell whether the chosen analysis's figure, if any, holds for a result."""
        return result is self._holds_for

    def draw(self, result: Result, selection: Selection | None) -> None:
        """Show the chosen analysis, dimmed if the settings have changed since it was run.

        One that is about single clusters goes as soon as they do.
        """
        name = self.view.analysis.value = self._switch.value
        analysed, failure = self._last_run.get(name, (result, None))
        ignored = (*ANALYSES[name].ignores, *WORDING_SETTINGS)
        stale = not analysed.differs_only_in(result.settings, *ignored)
        if name == "stability" and not _same_clusters(analysed, result):
            analysed, stale = replace(result, analyses={}), True
        (pane,) = self.view.panes
        before, running = pane.figure, self._running
        self.view.update(analysed, selection)
        if pane.figure is not before:
            self._stage.objects = [] if pane.figure is None else [widgets.plot(pane.figure)]
        self._holds_for = None if stale else result
        self._stage.styles = {"opacity": "0.35" if stale else "1"}

        words = text.text(failure or pane.note, 400)
        if running is not None:
            words = text.text(ANALYSES[running[0]].about, 200)
            words += f'<br><progress value="{running[1]:.2f}"></progress>'
        elif stale:
            words = text.warning("The settings have changed. Run it again.") + words
        self._words.value = words
        self._button.label = "Run" if running is None else "Cancel"

    def stop(self) -> None:
        """Cancel the analysis that is running."""
        self._running = None
        self._trainer.stop()

    def _clicked(self, _event: Any) -> None:
        if self._running is None:
            self._running = self._switch.value, 0
            self._trainer.request(self._switch.value)
        else:
            self.stop()
        self._redraw()

    def _run(self, name: str) -> Iterator[tuple[str, float]]:
        result = self._state.settled()

        def work() -> Generator[float, None, None]:
            result.analyses[name] = yield from ANALYSES[name].run(result)
            self._last_run[name] = result, None
            yield np.inf

        return ((name, share) for share in on_one_blas_thread(work()))

    def _publish(self, progress: tuple[str, float]) -> None:
        name, share = progress
        if self._running is not None and self._running[0] == name:
            self._running = progress if share <= 1 else None
            self._redraw()

    def _fail(self, error: Exception) -> None:
        if self._running is not None:
            self._last_run[self._running[0]] = self._state.result, str(error)
        self._running = None
        self._redraw()


def _same_clusters(first: Result, second: Result) -> bool:
    """Tell whether two results have the same clusters, under the same numbers and colours."""
    same_rows = first.labels is second.labels or np.array_equal(first.labels, second.labels)
    return same_rows and np.array_equal(first.colours, second.colours)
