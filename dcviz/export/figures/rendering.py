"""Writing a `Sheet` with Matplotlib, whatever the user's settings of it, and without pyplot."""

import threading
import warnings
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.patheffects import Stroke
from matplotlib.text import Text
from matplotlib.transforms import AffineDeltaTransform, Bbox, TransformedBbox

from dcviz.export.figures.fonts import Fonts, properties
from dcviz.export.figures.paper import POINTS_PER_INCH, Box, Paper
from dcviz.export.figures.sheet import Image, Line, Shapes, Sheet

_SETTINGS = {
    "svg.fonttype": "none",  # text stays text
    "svg.hashsalt": "dcviz",  # the same figure gives the same file
    "text.hinting": "none",  # so that text is as wide as it was measured
    "lines.scale_dashes": False,
    "image.composite_image": False,
    "path.snap": False,
}
_UNDATED: dict[str, Any] = {"pdf": {"CreationDate": None}, "svg": {"Date": None}, "png": {}}
# Matplotlib's settings are the process's, and its fonts are not for two threads at once.
_LOCK = threading.Lock()
# Some PDF readers blur a raster, so one with fewer pixels along a side has its own repeated.
_SHARP_PIXELS = 400
# A PNG of more would take over a gigabyte to draw.
_MOST_PIXELS = 250_000_000


def write(sheet: Sheet, page: Box, paper: Paper, path: Path, kind: str) -> None:
    """Write the part of a sheet that is on the `page`, as a `kind` of `FORMATS`."""
    inches = np.array([page.width, page.height]) * paper.pixel / POINTS_PER_INCH
    if kind == "png" and inches.prod() * paper.dpi**2 > _MOST_PIXELS:
        raise ValueError("This PNG would be too large. Lower its dpi, or save a PDF or an SVG.")
    settings = _SETTINGS | {
        "pdf.fonttype": 42 if sheet.fonts.are_truetype else 3,
        "font.sans-serif": sheet.fonts.families,
    }
    with _LOCK, matplotlib.style.context(["default", settings]), ExitStack() as stack:
        if sheet.fonts.missing:  # they are named once, by `saving`
            stack.enter_context(warnings.catch_warnings())
            warnings.filterwarnings("ignore", "Glyph|Matplotlib currently")
        figure = Figure(figsize=tuple(inches), facecolor="white")
        axes = figure.add_axes((0, 0, 1, 1), xlim=page[::2], ylim=page[:0:-2])
        axes.set_visible(False)  # they only lend their coordinates
        for order, (mark, clip) in enumerate(sheet.marks):
            for artist in _artists(mark, axes, paper.pixel, sheet.fonts):
                if not artist.is_transform_set():
                    artist.set_transform(axes.transData)
                if clip is not None:
                    artist.set_clip_box(TransformedBbox(Bbox.from_extents(*clip), axes.transData))
                artist.set_zorder(order)
                figure.add_artist(artist)
        figure.savefig(path, format=kind, dpi=paper.dpi, metadata=_UNDATED[kind])


def _artists(mark: Shapes | Line | Image, axes: Axes, pixel: float, fonts: Fonts) -> list[Artist]:
    if isinstance(mark, Shapes):
        return [_collection(mark, axes, pixel)]
    if isinstance(mark, Image):
        return [_image(mark, axes)]
    if mark.halo is None:
        return [_text(mark, pixel, fonts)]
    # An effect turns text into outlines, so the text itself is written again over its halo.
    halo, (colour, width) = _text(mark, pixel, fonts), mark.halo
    halo.set_path_effects([Stroke(linewidth=width * pixel, foreground=colour, joinstyle="round")])
    return [halo, _text(mark, pixel, fonts)]


def _collection(shapes: Shapes, axes: Axes, pixel: float) -> PathCollection:
    look = shapes.look
    collection = PathCollection(
        shapes.paths,
        facecolors=look.fill,
        edgecolors=look.line,
        linewidths=pixel * np.asarray(look.width) * (look.hatch is None),
        linestyles=[(0, [pixel * part for part in own] or None) for own in look.dashes],
        capstyle="projecting" if look.cap == "square" else look.cap,
        joinstyle=look.join,
        hatch=look.hatch,
    )
    if shapes.places is not None:
        collection.set(offsets=shapes.places, offset_transform=axes.transData)
        to_page: Any = axes.transData.get_affine()
        collection.set_transform(AffineDeltaTransform(to_page))
    return collection


def _image(image: Image, axes: Axes) -> AxesImage:
    colours, (left, top, right, bottom) = np.round(255 * image.colours).astype(np.uint8), image.box
    for axis in (0, 1):
        colours = colours.repeat(max(_SHARP_PIXELS // colours.shape[axis], 1), axis)
    drawn = AxesImage(axes, interpolation="none", origin="upper", extent=(left, right, bottom, top))
    drawn.set_data(colours)
    return drawn


def _text(line: Line, pixel: float, fonts: Fonts) -> Text:
    font = properties([*fonts.families, "sans-serif"], line.look.bold, line.look.italic)
    font.set_size(round(line.look.size * pixel, 2))
    return Text(
        line.x,
        line.y,
        line.text,
        color=line.look.colour,
        fontproperties=font,
        horizontalalignment=("left", "center", "right")[round(2 * line.along)],
        verticalalignment="baseline",
        rotation=np.degrees(line.angle),
        rotation_mode="anchor",
        usetex=False,
        parse_math=False,
    )
