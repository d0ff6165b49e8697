"""`save_figure` on Bokeh's models: what is drawn where, the files, and what is refused."""

import re
import sys

import matplotlib
import numpy as np
import pytest
from bokeh import models
from bokeh.layouts import gridplot, row
from bokeh.plotting import figure
from bokeh.transform import factor_cmap, linear_cmap, log_cmap
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.font_manager import fontManager
from PIL import Image

import dcviz
from dcviz.export.figures import saving
from dcviz.export.figures.fonts import Fonts, Type
from dcviz.export.figures.paper import Paper
from dcviz.export.figures.ticks import numeral
from dcviz.plots import markup
from dcviz.plots.base import Pane
from tests.export.figures import read_svg, squeezed, texts

RED, BLUE, WHITE = (255, 0, 0), (0, 0, 255), (255, 255, 255)
PRIVATE = "\U0010fff0"


@pytest.fixture(autouse=True)
def _without_pyplot(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.pyplot", None)


def square(**options):
    """A plot from 0 to 10 each way on yellow, with nothing around it."""
    ranges = {"x_range": (0, 10), "y_range": (0, 10)}
    plot = figure(width=300, height=300, background_fill_color="yellow", **ranges | options)
    plot.axis.visible = plot.grid.visible = False
    plot.outline_line_color = None
    return plot


@pytest.fixture
def painted(tmp_path):
    """Return a function that tells a `square`'s colour at a point, with its paper as white."""

    def paint(plot):
        dcviz.save_figure(plot, tmp_path / "plot.png", width="2in", dpi=100)
        pixels = np.array(Image.open(tmp_path / "plot.png").convert("RGB"))
        down, across = np.nonzero((pixels != 255).any(axis=2))
        pixels = pixels[down.min() : down.max() + 1, across.min() : across.max() + 1]
        pixels[(pixels == (255, 255, 0)).all(axis=2)] = WHITE
        height, width = pixels.shape[:2]
        return lambda x, y: tuple(pixels[int(height * (1 - y / 10)), int(width * x / 10)])

    return paint


THICK = {"line_width": 12}
# Each glyph's arguments, a point that it covers, and a nearby one that it does not.
GLYPHS = {
    "scatter": ({"x": [3], "y": [7], "size": 40}, (3, 7), (7, 3)),
    "circle": ({"x": [5], "y": [5], "radius": 2}, (6.8, 5), (6.6, 6.6)),
    "ellipse": ({"x": [5], "y": [5], "width": 8, "height": 2, "angle": 0.8}, (7, 7), (7, 3)),
    "rect": ({"x": [5], "y": [5], "width": 8, "height": 1, "angle": -0.8}, (7, 3), (7, 7)),
    "ngon": ({"x": [5], "y": [5], "radius": 4, "n": 3, "angle": np.pi / 2}, (1.6, 5), (7.6, 5)),
    "hex_tile": ({"q": [3], "r": [-2], "size": 1.5}, (5.2, 5.8), (6.7, 4.5)),
    "quad": ({"left": [1], "right": [4], "bottom": [6], "top": [8]}, (2, 7), (2, 5)),
    "block": ({"x": [1], "y": [6], "width": 3, "height": 2}, (3.7, 7.7), (0.7, 6.5)),
    "hbar": ({"y": [7], "height": 2, "right": [4]}, (0.3, 6.2), (4.3, 7)),
    "vbar": ({"x": [7], "width": 2, "top": [4]}, (6.2, 0.3), (7, 4.3)),
    "hstrip": ({"y0": [1], "y1": [2]}, (9, 1.5), (1.5, 9)),
    "vstrip": ({"x0": [1], "x1": [2]}, (1.5, 9), (9, 1.5)),
    "hspan": ({"y": [2], **THICK}, (9, 2), (2, 9)),
    "vspan": ({"x": [2], **THICK}, (2, 9), (9, 2)),
    "line": ({"x": [1, 4, np.nan, 6, 9], "y": [5] * 5, **THICK}, (3, 5), (5, 5)),
    "step": ({"x": [1, 9], "y": [2, 8], "mode": "after", **THICK}, (5, 2), (5, 8)),
    "multi_line": ({"xs": [[1, 9]], "ys": [[1, 9]], **THICK}, (7, 7), (7, 3)),
    "segment": ({"x0": [1], "y0": [9], "x1": [9], "y1": [1], **THICK}, (7, 3), (7, 7)),
    "quadratic": (dict(x0=[1], y0=[1], x1=[9], y1=[1], cx=[5], cy=[9], **THICK), (5, 5), (5, 1)),
    "patch": ({"x": [1, 9, 1], "y": [1, 1, 9]}, (3, 3), (7, 7)),
    "patches": (
        {"xs": [[1, 3, 1, np.nan, 7, 9, 9]], "ys": [[1, 1, 9, np.nan, 1, 1, 9]]},
        (8.5, 2),
        (5, 2),
    ),
    "multi_polygons": (
        {"xs": [[[[1, 9, 9, 1], [4, 6, 6, 4]]]], "ys": [[[[1, 1, 9, 9], [4, 4, 6, 6]]]]},
        (2, 2),
        (5, 5),
    ),
    "varea": ({"x": [1, 9], "y1": [1, 1], "y2": [2, 9]}, (8, 7), (2, 7)),
    "harea_step": ({"y": [1, 5, 9], "x1": [1] * 3, "x2": [2, 8, 3]}, (7, 2), (7, 6)),
    "wedge": (
        {"x": [5], "y": [5], "radius": 4, "start_angle": 0, "end_angle": 1.5},
        (7, 7),
        (7, 3),
    ),
    "annulus": ({"x": [5], "y": [5], "inner_radius": 2, "outer_radius": 4}, (8, 5), (5, 5)),
}


@pytest.mark.parametrize("name", GLYPHS)
def test_a_glyph_covers_what_its_geometry_says(painted, name):
    (arguments, inside, outside), plot = GLYPHS[name], square()
    getattr(plot, name)(**arguments, color="red")
    colour = painted(plot)
    assert (colour(*inside), colour(*outside)) == (RED, WHITE)


def test_mappers_filters_and_selections(painted):
    data = {"x": [1, 3, 5, 7, 9], "v": [1, 9, 11, 100, np.nan], "kind": list("ababa")}
    plot, source = square(), models.ColumnDataSource(data)
    pair, look = ["red", "blue"], {"width": 1.5, "height": 1.5, "line_color": None}
    fills = {
        9: linear_cmap("v", pair, 0, 20, high_color="black", nan_color="lime"),
        7: log_cmap("v", pair, 1, 64, nan_color="lime"),
        5: factor_cmap("kind", pair, ["a", "b"]),
    }
    for y, fill in fills.items():
        plot.rect("x", y, fill_color=fill, source=source, **look)
    view = models.CDSView(filter=~models.GroupFilter(column_name="kind", group="a"))
    plot.rect("x", 3, color="red", source=source, view=view, **look)
    chosen = plot.rect(data["x"], 1, color="red", nonselection_color="blue", **look)
    chosen.data_source.selected.indices, chosen.nonselection_glyph.fill_alpha = [1], 1
    colour = painted(plot)
    assert [[colour(x, y) for x in data["x"]] for y in (9, 7, 5, 3, 1)] == [
        [RED, RED, BLUE, (0, 0, 0), (0, 255, 0)],
        [RED, BLUE, BLUE, BLUE, (0, 255, 0)],
        [RED, BLUE, RED, BLUE, RED],
        [WHITE, RED, WHITE, RED, WHITE],
        [BLUE, RED, BLUE, BLUE, BLUE],
    ]


@pytest.mark.parametrize(("y_range", "low"), [((0, 10), 2), ((10, 0), 8)])
def test_an_image_has_its_first_row_at_its_y(painted, y_range, low):
    plot, mapper = square(y_range=y_range), models.LinearColorMapper(["red", "blue"])
    mapper.nan_color = "#00000000"
    plot.image([np.array([[0, 1], [1, np.nan]])], 1, 1, 8, 8, color_mapper=mapper)
    colour = painted(plot)
    corners = [colour(x, y) for y in (low, 10 - low) for x in (2, 8)]
    assert corners == [RED, BLUE, BLUE, WHITE]


def test_annotations_and_subplots(painted):
    plot, thick = square(), {"line_color": "red", **THICK}
    plot.add_layout(models.BoxAnnotation(top=1, fill_color="blue", fill_alpha=1))
    plot.add_layout(models.Span(location=9, dimension="width", **thick))
    head = models.NormalHead(size=40, fill_color="blue")
    plot.add_layout(models.Arrow(x_start=1, y_start=7, x_end=9, y_end=7, end=head, **thick))
    unit = {f"{side}_source": models.Range1d(0, 1) for side in "xy"}
    inner = plot.subplot(**unit, x_target=models.Range1d(6, 8), y_target=models.Range1d(2, 4))
    inner.quad(left=[0.5], right=[1], bottom=[0], top=[1], color="red")
    colour = painted(plot)
    places = (5, 0.5), (5, 9), (2, 7), (7.6, 7.5), (7.5, 3), (6.5, 3)
    assert [colour(*own) for own in places] == [BLUE, RED, RED, BLUE, RED, WHITE]


def test_a_range_frames_the_data_at_one_scale_or_keeps_its_zoom(tmp_path):
    plot, path = figure(match_aspect=True, sizing_mode="stretch_width"), tmp_path / "plot.svg"
    plot.text([0, 30, 0, 20], [0, 0, 10, 5], list("oxnz"), text_align="center")
    dcviz.save_figure(plot, path)
    at = {line.text: line for line in read_svg(path)[2]}
    assert at["x"].x - at["o"].x == pytest.approx(3 * (at["o"].y - at["n"].y), rel=0.01)
    plot.x_range.update(start=15, end=25)
    plot.y_range.update(start=2, end=8)
    dcviz.save_figure(plot, path)
    assert set(texts(path)) & set("oxnz") == {"z"}


def test_axes_of_categories_dates_and_logarithms_with_a_legend_and_a_colour_bar(tmp_path):
    bars = figure(x_range=["north", "south"], y_axis_type="log", title="Sales", width=300)
    drawn = bars.scatter(["north", "south"], [2, 3000], legend_label="this year")
    drawn.glyph.fill_color = linear_cmap("y", ["red", "blue"], None, None)
    bars.add_layout(drawn.construct_color_bar(title="units"), "right")
    course = figure(x_axis_type="datetime", width=300)
    course.line(np.array(["2001-06", "2004-06"], "datetime64[ms]"), [0.1, 0.4])
    course.yaxis.formatter = models.NumeralTickFormatter(format="0%")
    wanted = {"Sales", "north", "this year", "units", "10", "1000", "2000", "2003", "20%"}
    for layout in (row(bars, course), gridplot([[bars], [course]]), [bars, course]):
        dcviz.save_figure(layout, tmp_path / "plot.svg")
        assert wanted <= set(texts(tmp_path / "plot.svg"))


@pytest.mark.parametrize(
    ("value", "pattern", "text"),
    [
        (0.125, "0.[0]%", "12.5%"),
        (0.5, "0.[0]%", "50%"),
        (1500, "0.[0]a", "1.5k"),
        (100, "0.[0]a", "100"),
        (-1234.5, "$0,0.00", "−$1,234.50"),
        (-0.001, "+0.0", "0.0"),
    ],
)
def test_numerals(value, pattern, text):
    assert numeral(value, pattern) == text


@pytest.mark.parametrize("names", ["ABCDEFGHIJKLMNOPQRSTUVWXYZ", [f"class {n}" for n in range(20)]])
def test_no_name_on_an_axis_is_lost_in_a_column(tmp_path, names):
    plot = figure(x_range=list(names))
    plot.vbar(list(names), 0.5, 1)
    dcviz.save_figure(plot, tmp_path / "plot.svg", width="column")
    assert set(names) <= set(texts(tmp_path / "plot.svg"))


def test_crowded_labels_shrink_and_only_then_give_way_with_a_warning(tmp_path):
    def save(gap):
        plot = square()
        plot.text([1, 1 + gap], [5, 5], ["first label", "second"], text_font_size="14px")
        dcviz.save_figure(plot, tmp_path / "plot.svg", width="column")
        return read_svg(tmp_path / "plot.svg")[2]

    roomy, tight = save(5), save(1.4)
    assert len(tight) == 2
    assert 5 <= tight[0].size < roomy[0].size
    with pytest.warns(dcviz.FigureWarning, match="1 label was left out"):
        assert [line.text for line in save(0.1)] == ["first label"]


def test_long_text_beside_a_disc_is_brought_within_the_paper(tmp_path):
    plot, words = square(), "a long description " * 6
    source = models.ColumnDataSource({"x": [1], "y": [5], "number": ["0"], "words": [words]})
    plot.scatter("x", "y", size=22, source=source)
    plot.text("x", "y", "number", source=source, text_align="center")
    plot.text("x", "y", "words", source=source, x_offset=20)
    dcviz.save_figure(plot, tmp_path / "plot.svg", width="column")
    number, *lines = read_svg(tmp_path / "plot.svg")[2]
    assert len(lines) > 1
    assert all(line.x > number.x for line in lines)
    assert squeezed("".join(line.text for line in lines)) == squeezed(words)


def test_discs_on_leaders_stand_apart(tmp_path):
    plot, places = square(), dict.fromkeys(("x", "y", "x0", "y0"), [5] * 4)
    source = models.ColumnDataSource(places | {"number": list("0123")})
    plot.scatter("x", "y", size=22, source=source)
    plot.text("x", "y", "number", source=source, text_align="center")
    dcviz.save_figure(plot, tmp_path / "plot.svg", font_size=11)
    spots = np.array([line[1:3] for line in read_svg(tmp_path / "plot.svg")[2]])
    assert np.sort(np.linalg.norm(spots - spots[:, None], axis=2), axis=None)[4] > 22


def test_a_pdf_has_the_chosen_size_and_real_text_whatever_matplotlibs_settings(tmp_path):
    plot, path = figure(title="Доход $x^2$ \\alpha <b>"), tmp_path / "plot.pdf"
    plot.scatter([1, 2], [1, 2])
    own = {"text.usetex": True, "savefig.bbox": "tight", "pdf.fonttype": 3, "svg.fonttype": "path"}
    with matplotlib.rc_context(own):
        for suffix in (".pdf", ".svg", ".png"):
            dcviz.save_figure(plot, path.with_suffix(suffix), width="3in", height=50.8, dpi=50)
        assert {name: matplotlib.rcParams[name] for name in own} == own
    pdf = path.read_bytes()
    box = re.search(rb"/MediaBox \[(.*?)\]", pdf)[1].split()
    assert list(map(float, box)) == pytest.approx([0, 0, 216, 144])
    assert b"/FontFile2" in pdf
    assert b"/Subtype /Image" not in pdf
    assert Image.open(path.with_suffix(".png")).size == (150, 100)
    assert plot.title.text in texts(path.with_suffix(".svg"))


def test_a_character_takes_any_font_that_has_it_and_is_named_if_none_does(tmp_path, monkeypatch):
    title = models.Div(text=f"name {PRIVATE}\x00")
    with pytest.warns(dcviz.FigureWarning, match=f"{PRIVATE}.*boxes") as caught:
        dcviz.save_figure(title, tmp_path / "plot.png")
    assert len(caught) == 1
    dcviz.save_figure(title, tmp_path / "plot.svg")
    assert texts(tmp_path / "plot.svg") == [f"name {PRIVATE}"]

    pen, builder = TTGlyphPen(None), FontBuilder(1000)
    pen.moveTo((0, 0)), pen.lineTo((500, 700)), pen.lineTo((900, 0)), pen.closePath()
    builder.setupGlyphOrder([".notdef", "sign"])
    builder.setupCharacterMap({ord(PRIVATE): "sign"})
    builder.setupGlyf({".notdef": TTGlyphPen(None).glyph(), "sign": pen.glyph()})
    builder.setupHorizontalMetrics(dict.fromkeys((".notdef", "sign"), (900, 0)))
    builder.setupHorizontalHeader(ascent=800, descent=-200)
    builder.setupNameTable({"familyName": "Rare", "styleName": "Regular", "psName": "Rare"})
    builder.setupOS2(), builder.setupPost(), builder.save(tmp_path / "rare.ttf")
    monkeypatch.setattr(fontManager, "ttflist", list(fontManager.ttflist))
    monkeypatch.setattr("matplotlib.font_manager.findSystemFonts", lambda: [tmp_path / "rare.ttf"])
    dcviz.save_figure(title, tmp_path / "plot.pdf")
    assert b"+Rare" in (tmp_path / "plot.pdf").read_bytes()


@given(st.text("ab_ W", max_size=60), st.floats(15, 200))
def test_wrapping_keeps_every_letter_within_the_width(text, width):
    fonts, look = Fonts(None), Type(11, (0, 0, 0, 1))
    wrapped = fonts.wrapped(text, look, width)
    assert squeezed(wrapped) == squeezed(text)
    assert fonts.width(wrapped, look) <= width


def test_a_wide_table_is_set_in_parts_that_repeat_its_rows_names(tmp_path):
    head = "".join(markup.heading(f"column{n}") for n in range(21))
    line = "<tr><th>name</th>" + "".join(f"<td>{n}.5</td>" for n in range(20)) + "</tr>"
    pane, path = Pane(html=markup.table("any", "", head, [line])), tmp_path / "table.svg"
    saving.prepare(pane, path, Paper.of("column"))()
    width, _, lines = read_svg(path)
    assert [own.text for own in lines if ".5" in own.text] == [f"{n}.5" for n in range(20)]
    assert texts(path).count("name") == len({own.y for own in lines}) / 2 > 2
    assert max(own.x for own in lines) < width


SCRIPT = models.CustomJSTransform(v_func="return xs")


@pytest.mark.parametrize(
    ("add", "words"),
    [
        (lambda plot: plot.image_url(["a.png"], 0, 0, 1, 1), "ImageURL"),
        (lambda plot: plot.tex([1], [1], ["x"]), "TeXGlyph"),
        (lambda plot: plot.add_layout(models.PolyAnnotation()), "PolyAnnotation"),
        (lambda plot: plot.add_tile(models.WMTSTileSource(url="/{z}/{x}/{y}")), "basemap"),
        (
            lambda plot: plot.scatter([1], [1], size={"field": "x", "transform": SCRIPT}),
            "CustomJSTransform",
        ),
    ],
)
def test_what_only_a_browser_can_draw_is_refused_and_the_old_file_stays(tmp_path, add, words):
    plot, path = square(), tmp_path / "plot.pdf"
    path.write_text("old")
    add(plot)
    with pytest.raises(ValueError, match=words):
        dcviz.save_figure(plot, path)
    assert [own.read_text() for own in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"path": "plot.jpg"}, ValueError, r"must end in \.pdf"),
        ({"path": "nowhere/plot.pdf"}, FileNotFoundError, "folder"),
        ({"width": 3.5}, ValueError, "millimetres"),
        ({"width": "wide"}, ValueError, "'column'"),
        ({"font_size": 2}, ValueError, "font_size must be"),
        ({"font": "No Such Sans"}, ValueError, "No font"),
        ({"path": "plot.png", "width": "100in", "dpi": 2400}, ValueError, "too large"),
        ({"height": 20, "font_size": 40}, ValueError, "does not fit"),
        ({"figure": "map"}, TypeError, "not str"),
        ({"figure": models.Div(text="<svg></svg>")}, ValueError, "<svg>"),
        ({"figure": models.Div(text="a<br>" * 20), "height": 20}, ValueError, "larger height"),
        ({"figure": []}, ValueError, "empty"),
    ],
)
def test_bad_options(tmp_path, monkeypatch, options, error, words):
    monkeypatch.chdir(tmp_path)
    plot = figure()
    plot.scatter([1], [1])
    with pytest.raises(error, match=words):
        dcviz.save_figure(**{"figure": plot, "path": "plot.pdf"} | options)


def test_without_matplotlib_the_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(ImportError, match=r"dcviz\[figures\]"):
        dcviz.save_figure(square(), tmp_path / "plot.pdf")
