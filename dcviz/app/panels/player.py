"""`dcviz.show` and `dcviz.play`: figures in a notebook, and a fit's steps under a player."""

from collections.abc import Sequence
from html import escape
from typing import Any

import panel as pn
from bokeh.embed import components
from bokeh.models import LayoutDOM, Row, Widget
from bokeh.resources import Resources

from dcviz.analysis.describe import layout
from dcviz.analysis.result import Result
from dcviz.app import text, widgets
from dcviz.app.runtime.notebook import NotebookViewer, load_scripts
from dcviz.plots.base import STILL_HEIGHT
from dcviz.plots.scatter import ScatterPlot

# An untrusted notebook drops the style and the frame, which leaves the note.
_FRAME = """
<style>.dcviz-untrusted {{ display: none; }}</style>
<p class="dcviz-untrusted"><i>Run the cell, or trust the notebook, to see the figure.</i></p>
<iframe title="Figure" srcdoc="{page}" width="100%" height="440" style="border: none"></iframe>
"""
_FRAMED_PAGE = """<!DOCTYPE html>
<body style="margin: 0; overflow: hidden; background: white">
<script>{bokeh}</script>{element}{script}
<script>
new ResizeObserver(() => {{
  if (frameElement) frameElement.height = document.body.offsetHeight
}}).observe(document.body)
</script>
"""


def show(*figures: Any) -> pn.viewable.Viewable:
    """Return figures side by side, ready to be a notebook cell's value, with no network.

    Parameters
    ----------
    *figures
        What the ``plot_*`` functions return, or anything else that Panel can show.

    Returns
    -------
    panel.Column

    Examples
    --------
    >>> import dcviz
    >>> table = dcviz.datasets.load("vowels")
    >>> X, y = table.filter(like="feature"), table["vowel"]
    >>> model = dcviz.DiscriminativeClustering(4).fit(X, y)
    >>> both = dcviz.show(dcviz.plot_partition(model, X), dcviz.plot_contingency(model))
    """
    panes = (widgets.stack(pn.panel(own, sizing_mode="stretch_width")) for own in figures)
    look = {"sizing_mode": "stretch_width", "margin": 0, "styles": widgets.THEME}
    if all(isinstance(own, LayoutDOM) and not any(own.select(Widget)) for own in figures):
        return _Figures(figures, widgets.beside(*panes), **look)
    load_scripts()
    return pn.Column(widgets.beside(*panes), **look)


class _Figures(pn.Column):
    """Bokeh figures, whose output in a notebook needs no kernel and no other cell."""

    def __init__(self, figures: Sequence[LayoutDOM], *objects: Any, **params: Any) -> None:
        super().__init__(*objects, **params)
        self._figures = figures

    def _repr_mimebundle_(self, include: Any = None, exclude: Any = None) -> dict[str, str]:
        row = Row(children=list(self._figures), sizing_mode="stretch_width", spacing=10)
        script, element = components(row)
        bokeh = Resources("inline", components=["bokeh"]).js_raw[0]
        page = _FRAMED_PAGE.format(bokeh=bokeh, element=element, script=script)
        return {"text/html": _FRAME.format(page=escape(page)), "text/plain": "<figures>"}


def play(models: Sequence[Any], X: Any, y: Any) -> pn.viewable.Viewer:
    """Return the partitions of fitted models, such as ``model.frozen()`` at each step, to play.

    Rows keep the colour of their class, and cells are drawn where there are two features.

    Parameters
    ----------
    models : sequence of estimators
        Fitted clusterings, in the order of playing.
    X, y
        The rows to draw and to score, as for ``score``.

    Returns
    -------
    panel.viewable.Viewer
        A figure above a player, ready to be a notebook cell's value.

    Examples
    --------
    >>> import dcviz
    >>> table = dcviz.datasets.load("vowels")
    >>> X, y = table[["feature_0", "feature_1"]], table["vowel"]
    >>> model = dcviz.DiscriminativeClustering(4)
    >>> player = dcviz.play([model.frozen() for _ in model.iter_fit(X, y)], X, y)
    """
    return _Player(models, X, y)


class _Player(NotebookViewer):
    def __init__(self, models: Sequence[Any], X: Any, y: Any) -> None:
        super().__init__()
        self._models, self._X, self._y = models, X, y
        Result.of_model(models[0], X, y)  # so that an error in the rows reaches the caller

    def new_page(self) -> pn.viewable.Viewable:
        return _player_page(self._models, self._X, self._y)

    def __repr__(self) -> str:
        return f"<Player of {len(self._models)} steps>"


def _player_page(models: Sequence[Any], X: Any, y: Any) -> pn.viewable.Viewable:
    plot, words = ScatterPlot(STILL_HEIGHT), widgets.html(css_classes=["dcviz-step"])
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
        result = Result.of_model(models[step], X, y)
        kind = "auto" if layout.plane_features(result.rows) else "pca"
        plot.layout = layout.of_result(result, kind)
        plot.update(result, None, by_class=bool(plot.layout.cells))
        score = f"{models[step].score(X, y):.2f} bits per row"
        words.value = text.caption(f"Step {step} of {len(models) - 1}", score)

    draw(0)
    player.param.watch(lambda event: draw(event.new), "value")
    pane = pn.pane.Bokeh(plot.figure, sizing_mode="stretch_width")
    return widgets.column(words, pane, player, styles=widgets.THEME | {"max-width": "720px"})
