"""The Evidence tab: analyses that run in the background, and can be cancelled."""

from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr
from bokeh.plotting import figure
from sklearn.base import clone

from dcviz.analysis.evaluation import baselines, comparison, resampling
from dcviz.analysis.evaluation.n_clusters import selecting
from dcviz.app import panels, text, widgets
from dcviz.app.frames import Choice, Frame
from dcviz.app.runtime.trainer import LiveTrainer
from dcviz.core.kernel.blocks import on_one_blas_thread
from dcviz.models.discriminative import DiscriminativeClustering
from dcviz.plots import evidence

if TYPE_CHECKING:
    from dcviz.app.explorer import Explorer

Work = Generator[float, None, xr.Dataset]
_MOST_ROWS = 30_000


def _training_rows(frame: Frame) -> Any:
    """The scoring rows stay out, or a choice made here would flatter the headline."""
    return frame.rows.take(~frame.study.scoring).at_most(_MOST_ROWS)


def _compare(frame: Frame) -> Work:
    model = frame.fit.model
    settings = {name: getattr(model, name) for name in ("scale", "bins", "random_state")}
    settings |= {"n_clusters": max(model.n_clusters, 2)} | (
        {"geographic": True} if model.geographic else {}
    )
    methods = baselines.standard(model.geometry, **settings)
    plain = DiscriminativeClustering(geometry=model.geometry, **settings)
    return comparison.comparing(_training_rows(frame), methods, plain, 5)


def _select(frame: Frame) -> Work:
    rows, model = _training_rows(frame), clone(frame.fit.model)
    most = min(max(20, model.n_clusters), max(len(rows) // 10, 2))
    return selecting(rows, model, range(2, most + 1, most // 21 + 1), 5)


@dataclass(frozen=True)
class _Analysis:
    about: str
    start: Callable[[Frame], Work]
    plot: Callable[..., figure]
    ignores: tuple[str, ...] = ()


_ANALYSES = {
    "Is it chance?": _Analysis(
        "Shuffles the labels of the unseen rows, and sees how often the score is as high.",
        lambda frame: resampling.permuting(frame.fit, 999, 0),
        evidence.plot_permutation_test,
    ),
    "Is it stable?": _Analysis(
        "Refits to 20 resamples of the rows, and sees which groups come back.",
        lambda frame: resampling.bootstrapping(frame.fit, 20, 0),
        evidence.plot_stability,
    ),
    "How many?": _Analysis(
        "Cross-validates each number of clusters.",
        _select,
        evidence.plot_n_clusters,
        ("n_clusters",),
    ),
    "Other methods": _Analysis(
        "Cross-validates DC and its rivals on the same five folds.",
        _compare,
        evidence.plot_comparison,
        ("vq_weight", "fisher_mix", "algorithm"),
    ),
}


class EvidencePanel:
    """Runs one analysis at a time on the settled fit, and says when a result is out of date."""

    live = True
    redraw: Callable[[], None]

    def __init__(self, explorer: "Explorer") -> None:
        self._explorer = explorer
        names = list(_ANALYSES)[: 4 if explorer.method == "dc" else 2]
        self._kind = widgets.switch("analysis", dict(zip(names, names, strict=True)))
        self._button = widgets.button("Run", self._clicked)
        self._words = widgets.html(margin=(4, 6), css_classes=["dcviz-evidence"])
        self._stage = widgets.column(height=panels.TAB_HEIGHT)
        self._kind.param.update(orientation="vertical", height=24 * len(names), width=150)
        side = widgets.column(widgets.beside(self._kind, self._button), self._words)
        side.param.update(width=290, sizing_mode="fixed", height=panels.TAB_HEIGHT)
        self.layout = widgets.beside(side, widgets.stack(self._stage))
        self._trainer = LiveTrainer(self._run, self._publish, self._fail)
        self._running: tuple[str, float] | None = None
        self._results: dict[str, tuple[Frame, xr.Dataset | str]] = {}
        self._drawn: Any = None
        self._kind.param.watch(lambda _: self.redraw(), "value")

    def stop(self) -> None:
        """Cancel the analysis that is running."""
        self._running = None
        self._trainer.stop()

    def _clicked(self, _event: Any) -> None:
        if self._running is None:
            self._running = self._kind.value, 0
            self._trainer.request(self._kind.value)
        else:
            self.stop()
        self.redraw()

    def _run(self, name: str) -> Iterator[tuple[str, float]]:
        frame = self._explorer.wait().frame

        def work() -> Generator[float, None, None]:
            self._results[name] = frame, (yield from _ANALYSES[name].start(frame))
            yield np.inf

        return ((name, share) for share in on_one_blas_thread(work()))

    def _publish(self, state: tuple[str, float]) -> None:
        if self._running is not None and self._running[0] == state[0]:
            self._running = state if state[1] <= 1 else None
            self.redraw()

    def _fail(self, error: Exception) -> None:
        if self._running is not None:
            self._results[self._running[0]] = self._explorer.frame, str(error)
        self._running = None
        self.redraw()

    def draw(self, frame: Frame, choice: Choice | None) -> None:
        """Show the chosen analysis."""
        name, running = self._kind.value, self._running
        analysis, (made_for, result) = _ANALYSES[name], self._results.get(name, (frame, None))
        self._button.label = "Run" if running is None else "Cancel"
        ignored = dict.fromkeys(analysis.ignores)
        stale = made_for.settings | ignored != frame.settings | ignored
        words = text.text(
            analysis.about if result is None else getattr(result, "summary", result), 400
        )
        if running is not None:
            words = text.text(_ANALYSES[running[0]].about, 200)
            words += f'<br><progress value="{running[1]:.2f}"></progress>'
        elif stale:
            words = text.warning("The settings have changed. Run it again.") + words
        self._words.value = words
        if result is not self._drawn:
            self._drawn, height = result, panels.TAB_HEIGHT
            shown = (
                [widgets.plot(analysis.plot(result, height=height))]
                if isinstance(result, xr.Dataset)
                else []
            )
            self._stage.objects = shown
        self._stage.styles = {"opacity": "0.35" if stale else "1"}
