"""The size of a figure and of its type, and boxes on it."""

import re
from dataclasses import dataclass
from numbers import Real
from typing import NamedTuple, Self

FORMATS = ("pdf", "svg", "png")
POINTS_PER_INCH = 72
POINTS_PER_MM = POINTS_PER_INCH / 25.4
# The usual widths in journals, and what a 16:9 slide holds within its margins.
WIDTHS = {"column": "85mm", "page": "170mm", "slide": "300mm"}
# Most journals accept no smaller type, in points.
SMALLEST_TYPE = 5.0

_UNITS = {"mm": POINTS_PER_MM, "cm": 10 * POINTS_PER_MM, "in": 72, "pt": 1, "px": 0.75}
# A PDF's page is at most 200 inches long.
_SHORTEST, LONGEST = 20 * POINTS_PER_MM, 200 * POINTS_PER_INCH
# The default size of type in points, from each width in millimetres up.
_TYPE_BY_WIDTH = {0: 7.0, 120: 8.0, 240: 13.0}
_LARGEST_TYPE, _DPI_RANGE = 72, (30, 2400)
# The pixels of the views' axis labels, which are given the chosen size. The rest is in proportion.
_LABEL_PIXELS = 11

Length = str | float


class UndrawableError(ValueError):
    """A part of a figure that only a browser can draw."""

    @classmethod
    def of(cls, part: object) -> Self:
        """Name a Bokeh model, or take words for the part."""
        name = part if isinstance(part, str) else f"Bokeh's {type(part).__name__}"
        return cls(f"The figure cannot be saved: it has {name}, which only a browser can draw.")


class CrampedError(ValueError):
    """The paper is too small for what is to go on it."""

    def __init__(self, side: str) -> None:
        super().__init__(
            f"The figure does not fit. Give it a larger {side}, or a smaller font_size."
        )


class Box(NamedTuple):
    """A rectangle in pixels, which count from the top left."""

    left: float
    top: float
    right: float
    bottom: float

    @property
    def width(self) -> float:
        """From left to right."""
        return self.right - self.left

    @property
    def height(self) -> float:
        """From top to bottom."""
        return self.bottom - self.top

    def inset(self, left: float, top: float, right: float, bottom: float) -> "Box":
        """Return the box within some margins."""
        return Box(self.left + left, self.top + top, self.right - right, self.bottom - bottom)

    def joined(self, other: "Box") -> "Box":
        """Return the box around this one and another."""
        return Box(*map(min, self[:2], other[:2]), *map(max, self[2:], other[2:]))

    def beyond(self, inner: "Box") -> tuple[float, float, float, float]:
        """Return how far this box sticks out of another on each side."""
        return (
            max(inner.left - self.left, 0),
            max(inner.top - self.top, 0),
            max(self.right - inner.right, 0),
            max(self.bottom - inner.bottom, 0),
        )


@dataclass(frozen=True)
class Paper:
    """The checked options of `save_figure`, in points. Without a `height`, the content decides."""

    width: float
    height: float | None
    font_size: float
    dpi: float
    font: str | None

    @classmethod
    def of(
        cls,
        width: Length = "page",
        height: Length | None = None,
        font_size: float | None = None,
        dpi: float = 300,
        font: str | None = None,
    ) -> Self:
        """Check the user's options, and fill in the size of type."""
        across = _points("width", WIDTHS.get(width, width) if isinstance(width, str) else width)
        if font_size is None:
            sizes = (own for mm, own in _TYPE_BY_WIDTH.items() if across >= mm * POINTS_PER_MM)
            font_size = max(sizes)
        _check("font_size", font_size, SMALLEST_TYPE, _LARGEST_TYPE)
        _check("dpi", dpi, *_DPI_RANGE)
        down = None if height is None else _points("height", height)
        return cls(across, down, font_size, dpi, font)

    @property
    def pixel(self) -> float:
        """The points that one of a view's pixels takes."""
        return self.font_size / _LABEL_PIXELS


def _check(name: str, value: float, low: float, high: float) -> None:
    if not (isinstance(value, Real) and low <= value <= high):
        raise ValueError(f"{name} must be a number from {low:g} to {high:g}, not {value!r}.")


def _points(name: str, length: Length) -> float:
    found = re.fullmatch(rf"(\d+\.?\d*|\.\d+) *({'|'.join(_UNITS)})?", str(length).strip().lower())
    if found is None:
        names = f", or one of {', '.join(map(repr, WIDTHS))}" if name == "width" else ""
        raise ValueError(
            f"{name} must be a length such as '85mm', '8.5cm', '3.3in' or '240pt'{names}, "
            f"not {length!r}."
        )
    points = float(found[1]) * _UNITS[found[2] or "mm"]
    if not _SHORTEST <= points <= LONGEST:
        hint = "" if found[2] else " A bare number is in millimetres; for inches, write '3.5in'."
        raise ValueError(f"{name} must be from 20 mm to 200 inches, not {length!r}.{hint}")
    return points
