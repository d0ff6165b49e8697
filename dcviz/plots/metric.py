"""The Fisher metric of two features, as ellipses over the density."""

from typing import Any

import numpy as np
from bokeh.models import ColumnDataSource, HoverTool, LinearColorMapper, NumeralTickFormatter
from bokeh.plotting import figure

from dcviz.analysis.describe import layout
from dcviz.analysis.describe.profiles import shorten
from dcviz.plots import style
from dcviz.plots.base import one_of
from dcviz.plots.scatter import label_axes

_PIXELS, _ELLIPSES = 160, 13
# The frame is at most so wide in pixels, and so many times as long one way as the other.
_FRAME_WIDTH, _WIDEST = 560, 4
# What the title and the axis take from the height.
_MARGINS = 80


def plot_metric(
    model: Any, X: Any, y: Any = None, *, category: Any = None, height: int = 440
) -> figure:
    """Draw a learning metric of two numeric features over p(`category` | x), and the rows.

    Every ellipse holds the points within one and the same mixed distance of its centre. It is
    short along the directions in which the target changes.

    Parameters
    ----------
    model : LearningMetric, LearningMetricSOM or FisherKMeans
        A model that was fitted to two numeric features.
    X, y
        The rows to draw, as for ``fit``. With `y`, those of the `category` are dark.
    category : optional
        The class whose probability is drawn; by default the last.
    height : int
        In pixels, at most.

    Returns
    -------
    bokeh.plotting.figure

    Examples
    --------
    >>> import dcviz
    >>> table = dcviz.datasets.load("vowels")
    >>> X, y = table[["feature_0", "feature_1"]], table["vowel"]
    >>> dcviz.plot_metric(dcviz.LearningMetric().fit(X, y), X, y, category="hAd")
    figure(...)
    """
    encoded = model._new_rows(model._new_table(X, y))
    space = getattr(model, "_space", None)
    if space is None or space.metric.density is None or encoded.encoder.roles != ["number"] * 2:
        raise ValueError("plot_metric needs a learning metric of exactly two numeric features.")
    metric = space.metric
    names = [str(name) for name in model.result_["category"].values]
    chosen = names.index(names[-1] if category is None else one_of("category", category, names))
    low, high = encoded.points.min(axis=0), encoded.points.max(axis=0)
    axes, maps = zip(*(layout.feature_axis(encoded, index) for index in (0, 1)), strict=True)

    def grid(count: int) -> np.ndarray:
        steps = (np.arange(count) + 0.5) / count
        return space.inward(
            low + (high - low) * np.dstack(np.meshgrid(steps, steps)).reshape(-1, 2)
        )

    def shown(scaled: np.ndarray) -> list[np.ndarray]:
        return [maps[index](scaled[..., index]) for index in (0, 1)]

    plot = style.blank_figure(
        height, "metric", title=style.plain(f"p({shorten(names[chosen], 40)} | x)")
    )
    # The frame has the shape of the scaled space, so that a circle there is round on screen.
    aspect = float(np.clip((high - low)[0] / (high - low)[1], 1 / _WIDEST, _WIDEST))
    frame_height = min(height - _MARGINS, round(_FRAME_WIDTH / aspect))
    plot.update(sizing_mode=None, width=None, height=None)
    plot.update(frame_height=frame_height, frame_width=round(aspect * frame_height))
    plot.title.update(**style.text_style(size=12) | {"text_font": style.FONT})
    (left, right), (bottom, top) = shown(np.array([low, high]))
    plot.x_range.update(start=left, end=right)
    plot.y_range.update(start=bottom, end=top)
    mapper = LinearColorMapper(style.SEQUENTIAL[:40], low=0, high=1)
    shares = metric.density.probabilities(grid(_PIXELS))[:, chosen].reshape(_PIXELS, -1)
    image = plot.image(
        [shares.astype(np.float32)], left, bottom, right - left, top - bottom, color_mapper=mapper
    )
    plot.add_tools(HoverTool(renderers=[image], tooltips="@image{0%}"))
    style.colour_bar(plot, mapper, formatter=NumeralTickFormatter(format="0%"))
    rows = dict(zip("xy", shown(encoded.points[encoded.shown]), strict=True))
    rows["colour"] = np.where(encoded.classes[encoded.shown] == chosen, "#08306b", "#7b8794")
    plot.scatter(
        "x",
        "y",
        color="colour",
        size=6 if len(encoded.shown) < 500 else 3,
        alpha=0.7,
        line_color=None,
        source=ColumnDataSource(rows),
    )

    centres = grid(_ELLIPSES)
    values, vectors = np.linalg.eigh(
        metric.euclidean * np.eye(2) + metric.fisher * metric.matrices(centres)
    )
    radii = 0.45 * (high - low).min() / _ELLIPSES * np.sqrt(values.min() / values)
    turns = np.linspace(0, 2 * np.pi, 32)
    rings = np.c_[np.cos(turns), np.sin(turns)] * radii[:, None] @ vectors.mT
    xs, ys = shown((centres * space.unit + space.centre)[:, None] + rings)
    plot.multi_line(xs.tolist(), ys.tolist(), color="#d55e00", line_width=1.5)
    label_axes(plot, axes)
    return plot
