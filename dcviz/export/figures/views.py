"""Any view of a result as a figure file: as a page shows it, or else as it would first show."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from bokeh.core.property.descriptors import UnsetValueError
from bokeh.models import PanTool, Plot

from dcviz.analysis.describe import segments
from dcviz.analysis.evaluation.analyses import with_quick_analyses
from dcviz.analysis.result import Result
from dcviz.analysis.selection import Selection
from dcviz.export.figures import saving
from dcviz.export.figures.paper import Paper
from dcviz.export.figures.widths import frame_width
from dcviz.plots import markup
from dcviz.plots.base import STILL_HEIGHT, Menu, Pane, View, one_of
from dcviz.plots.contingency import ContingencyView
from dcviz.plots.distribution import DistributionView
from dcviz.plots.segments import SegmentsView
from dcviz.plots.views import views_of

# With more groups than this, their names would take more room than the figure.
_MOST_IN_KEY = 12
# A view's height as a share of its width, and its least pixels.
_LANDSCAPE, _LOWEST = 0.85, 280
# Labels that were placed for a screen would collide in less than this share of its width.
_SQUEEZED = 0.85
# On a page these drop the groups' numbers when they are many. Paper has no hover, so they grow:
# by so many pixels for each group, and so many for their axis.
_LINE_PER_GROUP, _LINE, _AXIS = (ContingencyView, DistributionView), 16, 60


class OnScreen(NamedTuple):
    """A page's view, which `is_current` if it shows the result and selection that are saved."""

    view: View
    is_current: bool


def name_of(kind: type[View]) -> str:
    """Return what a view is called in `Explorer.export`: the first word of its title."""
    return kind.title.split()[0].lower()


def view_named(result: Result, name: str | None) -> type[View]:
    """Return one of a result's views, by default its first picture."""
    kinds = views_of(result)
    if name is None:
        return next(kind for kind in kinds if kind is not SegmentsView)
    named = {name_of(kind): kind for kind in kinds}
    by_title = {kind.title.lower(): own for own, kind in named.items()}
    return named[one_of("The view", by_title.get(str(name).lower(), name), list(named))]


def prepare(
    result: Result,
    path: str | os.PathLike,
    name: str | None = None,
    selection: Selection | None = None,
    on_screen: Sequence[OnScreen] = (),
    *,
    title: str | None = None,
    menus: Mapping[str, Any] | None = None,
    **size: Any,
) -> Callable[[], list[str]]:
    """Read a view, and return the function that writes it: see `saving.prepare`.

    A `title` takes the place of its captions, and `menus` set its menus by their names.
    """
    saving.check(path)
    paper, kind = Paper.of(**size), view_named(result, name)
    shown = next((own for own in on_screen if type(own.view) is kind), None)
    panes = _panes(kind, result, selection, shown, menus or {}, paper.width / paper.pixel)
    if title is not None:
        panes = [replace(pane, title=None, note="") for pane in panes]
    key = _key(result, panes[0]) if title != "" else []
    return saving.prepare([tuple(panes), *key], path, paper, title)


def _height(kind: type[View], result: Result, width: float) -> int:
    """Return the pixels of height that a view is built for."""
    height = min(round(_LANDSCAPE * width), STILL_HEIGHT)
    if kind in _LINE_PER_GROUP:
        return max(height, _LINE * result.n_clusters + _AXIS)
    return max(height, _LOWEST)


def _panes(
    kind: type[View],
    result: Result,
    selection: Selection | None,
    shown: OnScreen | None,
    choices: Mapping[str, Any],
    width: float,
) -> list[Pane]:
    """Return a still view's captions and tables, which have no controls, and the page's figures."""
    if kind.follows_training and shown is None:
        result = with_quick_analyses(result)
    values = {} if shown is None else {menu.name: menu.value for menu in _menus(shown.view)}
    view = kind.still(result, _height(kind, result, width), **values)
    plots = [pane.figure for pane in view.panes if isinstance(pane.figure, Plot)]
    for plot in plots:  # as a browser would, for the views that arrange themselves by their size
        plot.set_from_json("inner_width", frame_width(plot, width))
        plot.set_from_json("inner_height", plot.height)
    for name, choice in choices.items():  # one at a time, as a choice can fill another menu
        menus = {menu.name: menu for menu in _menus(view)}
        if not menus:
            raise ValueError(f"The view {name_of(kind)!r} has no menus.")
        _choose(menus[one_of("A menu", name, list(menus))], choice)
        view.update(result, selection)
    if not choices and (plots or selection is not None):
        view.update(result, selection)
    panes = view.panes
    if shown is not None and shown.is_current and not choices and _suits(shown.view, width):
        panes = list(map(_with_figure, panes, shown.view.panes))
    if kind.follows_training and not any(pane.figure is not None or pane.html for pane in panes):
        raise ValueError(f"{kind.title} has nothing to show yet. Run it on the page first.")
    return panes


def _suits(view: View, width: float) -> bool:
    """Tell whether to take a page's own figures, or else to have them arranged for the paper."""
    plots = [pane.figure for pane in view.panes if isinstance(pane.figure, Plot)]
    if any(plot.select(PanTool) for plot in plots) or view.follows_training:
        return True  # their zoom or their analysis is the page's alone
    is_squeezed = any(width < _SQUEEZED * _shown_width(plot) for plot in plots)
    return not (is_squeezed or isinstance(view, _LINE_PER_GROUP))


def _shown_width(plot: Plot) -> float:
    """Return the pixels of a frame on screen, or infinity if no browser has drawn it."""
    try:
        return float(plot.inner_width or "inf")
    except UnsetValueError:
        return float("inf")


def _with_figure(still: Pane, live: Pane) -> Pane:
    if live.figure is None:
        return still
    return live if still.figure is None else replace(still, figure=live.figure)


def _menus(view: View) -> list[Menu]:
    return [menu for pane in view.panes for menu in pane.menus]


def _choose(menu: Menu, choice: Any) -> None:
    """Set a menu by the label that the page shows, or by its value."""
    if menu.choices is None or choice in menu.choices.values():
        menu.value = choice
    else:
        labelled = {label.strip(): value for label, value in menu.choices.items()}
        menu.value = labelled[one_of(menu.name, choice, list(labelled))]


def _key(result: Result, pane: Pane) -> list[Pane]:
    """Name the groups whose numbers are on a figure, as the table above it does on the page."""
    renderers = pane.figure.renderers if isinstance(pane.figure, Plot) else []
    sources = (own.data_source.data for own in renderers if hasattr(own, "data_source"))
    numbers = {number for data in sources for number in data.get("number", ())}
    groups = [group for group in range(result.n_clusters) if str(group) in numbers]
    if not 0 < len(groups) <= _MOST_IN_KEY:
        return []
    names = segments.names(result)
    entries = (
        f"<p>{markup.badge(k, result.colours[k])}{markup.text(names[k])}</p>" for k in groups
    )
    return [Pane(html=f'<div class="key">{"".join(entries)}</div>')]
