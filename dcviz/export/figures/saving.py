"""`save_figure`."""

import os
import warnings
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from dcviz.export.figures.paper import FORMATS, Length, Paper
from dcviz.io.atomic import destination, replacing

_NAMED_CHARACTERS = 12


class FigureWarning(UserWarning):
    """A figure was saved without some of its labels or characters.

    Examples
    --------
    >>> import warnings
    >>> import dcviz
    >>> with warnings.catch_warnings():
    ...     warnings.simplefilter("error", dcviz.FigureWarning)  # to stop at one
    """


def is_figure(path: str | os.PathLike) -> bool:
    """Tell whether a file's suffix is that of a figure."""
    return Path(path).suffix.lower()[1:] in FORMATS


def check(path: str | os.PathLike) -> None:
    """Refuse a file that no figure could be written to, before any work is done."""
    if not is_figure(path):
        raise ValueError(
            f"A figure's file must end in .pdf, .svg or .png, not {Path(path).name!r}."
        )
    destination(path)
    if find_spec("matplotlib") is None:
        raise ImportError("Saving figures needs Matplotlib: pip install 'dcviz[figures]'.")


def prepare(
    content: Any, path: str | os.PathLike, paper: Paper, title: str | None = None
) -> Callable[[], list[str]]:
    """Read figures or panes, and return a function that writes them and tells what it left out.

    A list's parts go below each other, and a tuple's side by side.
    """
    check(path)
    from dcviz.export.figures import layouts, rendering

    kind = Path(path).suffix.lower()[1:]
    sheet, page = layouts.compose(content, paper, title)

    def write() -> list[str]:
        with replacing(path) as draft:
            rendering.write(sheet, page, paper, draft, kind)
        notes = []
        if sheet.fonts.missing and kind != "svg":  # whose reader brings its own fonts
            some = " ".join(sorted(sheet.fonts.missing)[:_NAMED_CHARACTERS])
            notes.append(
                f"No installed font has some characters ({some}), so they are drawn as boxes. "
                "Install a font that has them, such as one of Noto's, or save the figure as SVG."
            )
        if count := sheet.n_crowded:
            notes.append(
                f"{count:,} {'label was' if count == 1 else 'labels were'} left out for lack of "
                "room. A larger figure has room for more."
            )
        return notes

    return write


def warn(notes: list[str]) -> None:
    """Tell the caller of a public function what was left out."""
    for note in notes:
        warnings.warn(note, FigureWarning, stacklevel=3)


def save_figure(
    figure: Any,
    path: str | os.PathLike,
    *,
    width: Length = "page",
    height: Length | None = None,
    title: str | None = None,
    font_size: float | None = None,
    font: str | None = None,
    dpi: float = 300,
) -> None:
    """Write a figure as PDF, SVG or PNG, with no browser. It needs ``dcviz[figures]``.

    In PDF and SVG, shapes are vectors and text is text. The figure is laid out anew at the chosen
    size, so its type is as readable in a column as across a page.

    Parameters
    ----------
    figure : Bokeh figure or layout, or a list of them
        Such as any ``plot_*`` function returns. Those of a list go below each other.
    path : str or path
        Its suffix gives the format: ``.pdf``, ``.svg`` or ``.png``.
    width : str or float
        "column" (85 mm), "page" (170 mm), "slide" (300 mm), a length such as "89mm", "12cm",
        "3.5in" or "240pt", or a number of millimetres.
    height : str or float, optional
        A length. By default it suits the figure.
    title : str, optional
        Written above the figure.
    font_size : float, optional
        The points of the axes' labels, to which all else is in proportion. By default 7 in a
        column, 8 across a page and 13 on a slide.
    font : str, optional
        An installed family. By default Arial, Liberation Sans or DejaVu Sans.
    dpi : float
        The pixels per inch of a PNG.

    Returns
    -------
    None

    Raises
    ------
    ValueError
        If the figure does not fit, or has a part that only a browser can draw, such as a basemap.

    Warns
    -----
    FigureWarning
        If labels were left out for lack of room, or no installed font has some character.

    Examples
    --------
    >>> import dcviz
    >>> table = dcviz.datasets.load("vowels")
    >>> X, y = table.filter(like="feature"), table["vowel"]
    >>> model = dcviz.DiscriminativeClustering(4).fit(X, y)
    >>> dcviz.save_figure(dcviz.plot_partition(model, X, y), "clusters.pdf", width="column")
    """
    warn(prepare(figure, path, Paper.of(width, height, font_size, dpi, font), title)())
