"""Every view of every kind of result as a figure, so that a new view is covered by its listing."""

import html
import re
from functools import cache, partial
from unittest.mock import Mock

import numpy as np
import pandas as pd
import panel as pn
import pytest
import xarray as xr
from bokeh import models

import dcviz
from dcviz.analysis.pipeline import analyse
from dcviz.export.figures import saving
from dcviz.export.figures.views import name_of
from dcviz.export.outputs import export
from dcviz.models.validation.cross_validation import CrossValidation
from dcviz.plots.views import VIEWS, views_of
from tests.export.figures import read_svg, squeezed, texts

ODD = "цена $a^b$ <i>"
MAP = {"method": "som", "settings": {"shape": (3, 4), "density": "logistic"}}
KINDS = {
    "classes": {"target": "kind", "features": [ODD, "noise"]},
    "two classes": {"target": "event", "features": [ODD, "noise"]},
    "map": {"target": "kind", "features": [ODD, "noise"], "names": "name", **MAP},
    "regions": {"coords": ("lon", "lat"), "paired": [ODD, "time"], "n_clusters": [3, 2]},
    "associative": {"features": [ODD], "paired": ["time"], "n_clusters": [3, 2]},
    "amounts": {"target": ["time", "lat"], "features": [ODD]},
    "survival": {"target": "time", "event": "event", "features": [ODD]},
}

# Their segment tables have other columns.
VARIED = ("two classes", "regions", "amounts", "survival")


@cache
def table():
    rng = np.random.default_rng(0)
    signal, noise = rng.uniform(0, 3, 150), rng.normal(size=(3, 150))
    columns = {
        ODD: signal,
        "name": [f"row {number}" for number in range(150)],
        "noise": noise[0],
        "kind": np.array(["low", "mid", "high"])[(signal + 0.3 * noise[1]).clip(0, 2).astype(int)],
        "time": np.exp(signal + 0.3 * noise[1]),
        "event": signal + noise[2] < 2,
        "lon": 24 + signal + 0.2 * noise[2],
        "lat": 60 + 0.3 * noise[0],
    }
    return pd.DataFrame(columns)


def waves(kind):
    """A wave whose phase tells the class: over a grid, or along a table's columns."""
    phase, classes = table()[ODD].to_numpy(), table()["kind"].to_numpy(str)
    values = np.sin(phase[:, None] + np.linspace(0, 6, 24))
    values += np.random.default_rng(0).normal(0, 0.1, values.shape)
    if kind == "profiles":
        return pd.DataFrame(values).add_prefix("t").assign(kind=classes)
    cube = {"z": (("time", "lat", "lon"), values.reshape(-1, 4, 6)), "kind": ("time", classes)}
    return xr.Dataset(cube, {"lat": np.arange(50.0, 54), "lon": np.arange(6.0)})


@pytest.fixture(autouse=True)
def _few_folds(monkeypatch):
    few = partial(CrossValidation, n_folds=2, repeat=False)
    monkeypatch.setattr("dcviz.analysis.prepared.CrossValidation", few)


@cache
def result_of(kind):
    if kind in ("fields", "profiles"):
        return analyse(waves(kind), target="kind", n_clusters=[3])
    return analyse(table(), **{"n_clusters": [3]} | KINDS[kind])


@cache
def walk():
    """Give each view to the first kind of result that has it, and the segment table to several."""
    found = {}
    for kind in [*KINDS, "fields", "profiles"]:
        for view in views_of(result_of(kind)):
            found.setdefault(
                (view, kind if view.title == "Segments" and kind in VARIED else None), kind
            )
    return [(view, kind) for (view, _), kind in found.items()]


def wanted_text(pane):
    """List what a pane says, without the adapter's help."""
    if pane.figure is None:
        seen = re.sub(r'<span class="unseen">.*?</span>', "", pane.html)
        return [pane.title or "", *map(html.unescape, re.split("<[^>]*>", seen))]
    found = [pane.title or ""]
    for renderer in pane.figure.select(models.GlyphRenderer):
        if renderer.visible and isinstance(renderer.glyph, models.Text):
            found += list(renderer.data_source.data[renderer.glyph.text])
    for axis in pane.figure.select(models.Axis):
        found += [axis.axis_label or ""] if axis.visible else []
    return found


@pytest.mark.parametrize("view", VIEWS, ids=name_of)
def test_a_view_says_all_that_it_does_on_screen_in_a_column(view, tmp_path, recwarn, monkeypatch):
    monkeypatch.setattr(saving, "prepare", prepare := Mock(wraps=saving.prepare))
    kinds = [kind for own, kind in walk() if own is view]
    assert kinds, "Add a kind of result that has this view to KINDS."
    for kind in kinds:
        result, path = result_of(kind), tmp_path / "view.svg"
        export(result, path, name_of(view), width="column")
        width, height, lines = read_svg(path)
        assert width == pytest.approx(85 / 25.4 * 72)
        assert all(0 < own.x < width and 0 < own.y < height and own.size >= 5 for own in lines)
        written = squeezed("".join(own.text for own in lines))
        wanted = [text for pane in prepare.call_args.args[0][0] for text in wanted_text(pane)]
        assert any(wanted)
        assert [text for text in wanted if squeezed(text) not in written] == []
    assert not [own for own in recwarn if own.category is dcviz.FigureWarning]


def test_a_view_is_chosen_with_its_menus_and_its_title(tmp_path):
    result, path = result_of("map"), tmp_path / "view.svg"
    export(result, path, menus={"map": "class probability", "category": "low"})
    assert any(text.endswith("%") for text in texts(path))
    export(result, path, "Contingency table", menus={"measure": "counts"}, title="Figure 2")
    assert texts(path)[0] == "Figure 2"
    assert str(int(result.table().max())) in texts(path)
    for arguments, words in [
        ({"what": "partition"}, "one of 'segments', 'map'"),
        ({"menus": {"layer": "hits"}}, "A menu must be one of"),
        ({"menus": {"map": "heat"}}, "map must be one of"),
        ({"what": "evidence", "menus": {"analysis": "stability"}}, "nothing to show"),
    ]:
        with pytest.raises(ValueError, match=words):
            export(result, path, **arguments)
    with pytest.raises(ValueError, match=r"Only a \.pdf, \.svg or \.png file takes width"):
        export(result, tmp_path / "rows.csv", width=85)


def test_the_plot_functions_that_are_no_view(tmp_path):
    X, y = table()[[ODD, "noise"]], table()["kind"]
    model = result_of("classes").model
    figures = [
        dcviz.plot_profiles(model, X),
        dcviz.plot_profiles(model, X, y, cluster=0),
        dcviz.plot_metric(result_of("map").model, X, y, category="low"),
        dcviz.plot_stability(dcviz.stability(model, X, y, n_resamples=2)),
        dcviz.plot_comparison(dcviz.compare(X, y, 3, methods=["K-means"], n_folds=2)),
    ]
    dcviz.save_figure(figures, tmp_path / "all.svg", width="column")
    written = squeezed("".join(texts(tmp_path / "all.svg")))
    for text in (ODD, "standard deviations", "p(low | x)", "stable 0.75", "K-means"):
        assert squeezed(text) in written


def test_an_explorer_saves_a_view_with_the_pages_menus_zoom_and_selection(tmp_path):
    explorer = dcviz.explore(table(), "kind", features=[ODD, "noise"], n_clusters=3)
    path, layout = tmp_path / "view.svg", explorer.wait().__panel__()
    menus = layout.select(pn.widgets.Select)
    next(own for own in menus if "dcviz-projection" in own.css_classes).value = "columns"
    plots = [own.object for own in layout.select(pn.pane.Bokeh)]
    next(own for own in plots if own.name == "partition").y_range.update(start=100, end=200)
    explorer.export(path)
    assert {ODD, "noise", "200"} <= set(texts(path))
    explorer.select(rows=table()["kind"] == "low")
    explorer.export(path, "profiles")
    assert f"{(table()['kind'] == 'low').sum()} selected rows" in texts(path)
    explorer.export(path, "segments")
    assert not any("click" in text for text in texts(path))
