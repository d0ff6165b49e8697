"""Which installed font has each character, and how wide text is."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple

from matplotlib import font_manager
from matplotlib.font_manager import FontProperties, fontManager
from matplotlib.ft2font import FT2Font

Colour = tuple[float, float, float, float]

LINE_HEIGHT = 1.2
# Journals ask for the first, whose widths the second has. Matplotlib brings the last.
_USUAL = ("Arial", "Liberation Sans", "DejaVu Sans")
# These have a sign for every character, or TeX's symbols in the places of letters.
_MISLEADING = re.compile(r"Last ?Resort|cm[a-z]+10$|STIX(NonUni|Size)|Adobe Blank")
_CONTROLS = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
# Of no width, and in few fonts. `style.plain` puts in the first.
_INVISIBLE = re.compile("[\u200b\ufe0e\ufe0f\ufeff]")


class Type(NamedTuple):
    """How text looks. Its `size` is in pixels."""

    size: float
    colour: Colour
    bold: bool = False
    italic: bool = False


def clean(text: str) -> str:
    """Return text without what an SVG file or a font cannot hold."""
    return _CONTROLS.sub(" ", _INVISIBLE.sub("", text))


def properties(families: list[str], bold: bool, italic: bool = False) -> FontProperties:
    """Describe a font in full, so that the user's settings of Matplotlib play no part."""
    look: dict[str, Any] = dict.fromkeys(("weight", "style", "variant", "stretch"), "normal")
    look |= {"weight": "bold"} if bold else {}
    look |= {"style": "italic"} if italic else {}
    return FontProperties(family=families, size=10, **look)


@cache
def _face(family: str, bold: bool) -> FT2Font | None:
    """Open a font, unless it has gone or only has bitmaps."""
    with suppress(OSError, RuntimeError, ValueError):
        path = font_manager.findfont(properties([family], bold), fallback_to_default=False)
        face = FT2Font(path)
        face.set_size(100, 72)
        return face if face.scalable else None
    return None


@cache
def _advance(family: str, bold: bool, character: str) -> float | None:
    """Return a character's width as a share of the type's size, if the font has it."""
    face = _face(family, bold)
    if face is None or not face.get_char_index(ord(character)):
        return None
    return face.load_char(ord(character)).linearHoriAdvance / 2**16 / 100


def _installed() -> list[str]:
    """List the families, plain sans-serif ones first."""
    names = {entry.name for entry in fontManager.ttflist if not _MISLEADING.match(entry.name)}
    return sorted(names, key=lambda name: ("Sans" not in name, len(name), name))


def _find_new_fonts() -> None:
    """Tell Matplotlib of fonts that were installed after it made its list."""
    known = {entry.fname for entry in fontManager.ttflist}
    for path in set(font_manager.findSystemFonts()) - known:
        with suppress(OSError, RuntimeError, ValueError):
            fontManager.addfont(path)


class Fonts:
    """A figure's font, and after it those that have the characters it lacks.

    Attributes
    ----------
    missing
        The characters that no installed font has.
    """

    def __init__(self, family: str | None) -> None:
        self._has_searched = False
        if family is not None and family not in _installed():
            self._search()
            if family not in _installed():
                some = ", ".join(map(repr, _installed()[:8]))
                raise ValueError(f"No font {family!r} is installed. Among those that are: {some}.")
        installed = _installed()
        self.families = [family or next(name for name in _USUAL if name in installed)]
        self.missing: set[str] = set()
        self._widths: dict[tuple[str, bool], float] = {}

    @property
    def are_truetype(self) -> bool:
        """Whether all have TrueType outlines, as a PDF's embedded fonts must."""
        faces = (_face(family, False) for family in self.families)
        tables = (face.get_sfnt_table("maxp") for face in faces if face is not None)
        return all(table is not None and table["version"][0] == 1 for table in tables)

    def width(self, text: str, look: Type) -> float:
        """Return the pixels of the longest line."""
        lines = clean(text).split("\n")
        return look.size * max(sum(self._width(own, look.bold) for own in line) for line in lines)

    def extent(self, text: str, look: Type) -> tuple[float, float]:
        """Return the width and the height of some lines."""
        return self.width(text, look), LINE_HEIGHT * look.size * (text.count("\n") + 1)

    def words(self, line: str, look: Type, width: float) -> Iterator[str]:
        """Split a line after spaces and underscores, and within words that exceed the `width`."""
        for word in re.findall(r"[^ _]+[ _]*|[ _]+", line):
            if self.width(word.rstrip(" "), look) > width:
                start = 0
                for end in range(2, len(word.rstrip(" ")) + 1):
                    if self.width(word[start:end], look) > width:
                        yield word[start : end - 1]
                        start = end - 1
                word = word[start:]
            yield word

    def wrapped(self, text: str, look: Type, width: float) -> str:
        """Return text whose lines are within a width. If they already are, they stay."""
        if self.width(text, look) <= width:
            return text
        lines = [""]
        for word in self.words(text.replace("_\n", "_").replace("\n", " "), look, width):
            if lines[-1] and self.width(lines[-1] + word.rstrip(), look) > width:
                lines.append("")
            lines[-1] += word
        return "\n".join(line.rstrip() for line in lines)

    def _width(self, character: str, bold: bool) -> float:
        if (character, bold) not in self._widths:
            family = self._family_of(character, bold)
            if family is None:
                self.missing.add(character)
            elif family not in self.families:
                self.families.append(family)
            self._widths[character, bold] = (
                1 if family is None else _advance(family, bold, character) or 0
            )
        return self._widths[character, bold]

    def _family_of(self, character: str, bold: bool) -> str | None:
        def first(families: list[str]) -> str | None:
            having = (own for own in families if _advance(own, bold, character) is not None)
            return next(having, None)

        family = first(self.families) or first(_installed())
        if family is None and not self._has_searched:
            self._search()
            return first(_installed())
        return family

    def _search(self) -> None:
        self._has_searched = True
        _find_new_fonts()
