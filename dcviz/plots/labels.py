"""Names written in a figure, each at the first of its places that is still free."""

from collections.abc import Iterable
from unicodedata import east_asian_width

import numpy as np
from bokeh.core.property.descriptors import UnsetValueError
from bokeh.plotting import figure

from dcviz.core.types import Floats
from dcviz.plots import style

# A row's name is cut to so many letters.
NAME_LETTERS = 26
# The width of an average letter, in font sizes, and the room around a label, in pixels.
LETTER_WIDTH, _PADDING = 0.58, 2
_SIZES = {True: 12, False: 10}
# Right, left, above, below, and the corners.
_SIDES = np.array([[1, 0], [-1, 0], [0, 1], [0, -1], [1, 1], [-1, 1], [1, -1], [-1, -1]])


def frame_size(plot: figure, width: float) -> Floats:
    """Return a figure's frame in pixels: as a browser has told, or else about this `width`."""
    try:
        told = plot.inner_width, plot.inner_height
    except UnsetValueError:
        told = 0, 0
    return np.array(told if min(told) > 0 else (width, plot.height), float)


class Labels:
    """Strong and faint labels on pale plates. What is written first has the first choice."""

    def __init__(self, plot: figure) -> None:
        self._sources = {is_strong: style.source("x", "y", "text") for is_strong in (False, True)}
        for is_strong, source in self._sources.items():
            plot.text(
                *source.data,
                source=source,
                text_align="center",
                text_baseline="middle",
                text_font_style="bold" if is_strong else "normal",
                background_fill_color="white",
                background_fill_alpha=0.8 if is_strong else 0.65,
                padding=(_PADDING, 0),
                border_radius=3,
                **style.text_style(size=_SIZES[is_strong], colour=style.INK),
            )
        self.begin(np.zeros(2), np.ones(2), np.ones(2))

    def begin(self, centre: Floats, scale: Floats | float, frame: Floats) -> None:
        """Start on an empty `frame` around a `centre`, with `scale` pixels to a unit of data."""
        self._centre, self._scale, self._reach = centre, scale, frame / 2
        # The middle and the half sides of all that is there, in pixels from the centre.
        self._taken: Floats = np.empty((0, 4))
        self._written: dict[bool, list[tuple[float, float, str]]] = {False: [], True: []}

    def avoid(self, points: Floats, radius: float) -> None:
        """Keep labels off marks of this radius in pixels."""
        boxes = np.c_[(points - self._centre) * self._scale, np.full((len(points), 2), radius)]
        self._taken = np.r_[self._taken, boxes]

    def write_on(self, text: str, points: Floats, is_strong: bool = False) -> bool:
        """Centre a label on the first of some points where there is room. Tell if there was."""
        return self._write(text, (points - self._centre) * self._scale, is_strong)

    def write_beside(self, text: str, point: Floats, gap: float, is_strong: bool = False) -> bool:
        """Put a label next to a point, `gap` pixels off. Tell if there was room."""
        offsets = _SIDES * (_half_size(text, is_strong) + gap)
        return self._write(text, (point - self._centre) * self._scale + offsets, is_strong)

    def write_all_beside(
        self, labels: Iterable[tuple[str, Floats]], gap: float, is_strong: bool = False
    ) -> None:
        """Do `write_beside` for pairs of a text and a point."""
        for text, point in labels:
            if text:
                self.write_beside(text, point, gap, is_strong)

    def _write(self, text: str, pixels: Floats, is_strong: bool) -> bool:
        half, taken = _half_size(text, is_strong), self._taken
        covers = np.abs(pixels[:, None] - taken[:, :2]) < half + taken[:, 2:]
        free = ~np.any(np.all(covers, axis=2), axis=1) & np.all(
            np.abs(pixels) + half <= self._reach, axis=1
        )
        if free.any():
            place = pixels[free.argmax()]
            self._taken = np.r_[taken, [[*place, *half]]]
            x, y = (place / self._scale + self._centre).tolist()
            self._written[is_strong].append((x, y, text))
        return bool(free.any())

    def show(self) -> None:
        """Put what has been written since `begin` in the figure."""
        for is_strong, source in self._sources.items():
            own = self._written[is_strong]
            style.fill(
                source, {name: [part[i] for part in own] for i, name in enumerate(source.data)}
            )


def _half_size(text: str, is_strong: bool) -> Floats:
    size = _SIZES[is_strong]
    letters = sum(1.8 if east_asian_width(c) in "WF" else 1.2 if c.isupper() else 1 for c in text)
    return np.array([letters * LETTER_WIDTH * size / 2 + _PADDING, size / 2 + 1])
