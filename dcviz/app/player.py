"""`dcviz.show` and `dcviz.play`: figures in a notebook, and a fit's steps under a player."""

from collections.abc import Sequence
from typing import Any

import panel as pn

from dcviz.analysis.describe import layout
from dcviz.analysis.fit import Fit
from dcviz.app import text, widgets
from dcviz.app.runtime.notebook import load_scripts
from dcviz.plots.partition import PartitionPlot


def show(*figures: Any) -> pn.viewable.Viewable:
    """Return figures side by side, ready to be a notebook cell's value, with no network."""
    load_scripts()
    panes = (widgets.stack(pn.panel(own, sizing_mode="stretch_width")) for own in figures)
    return widgets.column(widgets.beside(*panes), styles=widgets.THEME)


def play(models: Sequence[Any], X: Any, y: Any) -> pn.viewable.Viewable:
    """Return the partitions of fitted models, such as ``model.frozen()`` at each step, to play.

    Rows keep the colour of their class, and cells are drawn where there are two features.
    """
    load_scripts()
    plot, words = PartitionPlot(420), widgets.html(css_classes=["dcviz-step"])
    player = pn.widgets.Player(
        start=0,
        end=len(models) - 1,
        interval=200,
        show_loop_controls=False,
        visible_buttons=["first", "previous", "pause", "play", "next", "last"],
        sizing_mode="stretch_width",
        height=60,
    )

    def draw(step: int) -> None:
        fit = Fit.of_model(models[step], X, y)
        laid = layout.of_fit(fit, "auto" if layout.plane_features(fit.study) else "pca")
        plot.update(laid.to_dataset(fit.study, fit.labels), fit.colours, by_class=bool(laid.cells))
        score = f"{models[step].score(X, y):.2f} bits per row"
        words.value = text.caption(f"Step {step} of {len(models) - 1}", score)

    draw(0)
    player.param.watch(lambda event: draw(event.new), "value")
    pane = pn.pane.Bokeh(plot.figure, sizing_mode="stretch_width")
    return widgets.column(words, pane, player, styles=widgets.THEME | {"max-width": "720px"})
