"""Reading the views' HTML, whose vocabulary is that of `plots.markup`, as pieces of text and marks.

It is no browser: a tag and a class say what something is, and `tables` finds it room on paper.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from html.parser import HTMLParser
from typing import NamedTuple

from dcviz.export.figures.colours import colour
from dcviz.export.figures.fonts import Colour, Type
from dcviz.export.figures.paper import UndrawableError
from dcviz.export.figures.sheet import CLEAR
from dcviz.plots import style

INK, MUTED = colour(style.INK), colour(style.MUTED)
BODY = Type(11, INK)
# The backgrounds that `plots.css` gives by class.
_BACKGROUNDS = {"condition": (*INK[:3], 0.08), "selected": (*colour(style.ACCENT)[:3], 0.11)}
_SMALL = 10

_VOID = {"br", "hr", "img", "input", "wbr", "col", "meta", "link"}
_HEADINGS = {"h1", "h2", "h3", "h4"}
_BOLD = {"b", "strong", *_HEADINGS}
_BLOCKS = {"div", "p", "small", "article", "section", "ul", "ol", "li", "br", "hr", *_HEADINGS}
_INLINE = {"", "span", "a", "i", "em", "code", "label", "button", "mark", "abbr", "wbr", "th", "td"}
# Controls and styles say nothing on paper.
_SILENT = {"input", "style"}


@dataclass
class Element:
    """A tag with what is in it."""

    tag: str
    attributes: dict[str, str] = field(default_factory=dict)
    children: list["Element | str"] = field(default_factory=list)

    @property
    def classes(self) -> list[str]:
        """Those of its attribute."""
        return self.attributes.get("class", "").split()

    @property
    def style(self) -> dict[str, str]:
        """The declarations in its attribute."""
        return dict(re.findall(r"([\w-]+)\s*:\s*([^;]+)", self.attributes.get("style", "")))

    @property
    def background(self) -> Colour:
        """Its own, or its class's."""
        given = self.style.get("background") or self.style.get("background-color")
        by_class = (_BACKGROUNDS[own] for own in self.classes if own in _BACKGROUNDS)
        return colour(given) if given else next(by_class, CLEAR)

    @property
    def text(self) -> str:
        """All that is written in it."""
        return "".join(own if isinstance(own, str) else own.text for own in self.children)

    def find(self, *tags: str) -> Iterator["Element"]:
        """Yield the outermost elements in it that have one of the tags."""
        for child in self.children:
            if isinstance(child, Element):
                yield from [child] if child.tag in tags else child.find(*tags)


class _Parser(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.open = [Element("")]

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        element = Element(tag, {name: value or "" for name, value in attrs})
        self.open[-1].children.append(element)
        if tag not in _VOID:
            self.open.append(element)

    def handle_endtag(self, tag: str) -> None:
        if any(own.tag == tag for own in self.open):
            while self.open.pop().tag != tag:
                pass

    def handle_data(self, data: str) -> None:
        self.open[-1].children.append(data)


def parse(html: str) -> Element:
    """Return the tree of some HTML."""
    parser = _Parser()
    parser.feed(html)
    parser.close()
    return parser.open[0]


class Run(NamedTuple):
    """Text of one look."""

    text: str
    look: Type
    background: Colour = CLEAR


class Badge(NamedTuple):
    """A numbered disc, or with no number a swatch."""

    number: str
    fill: Colour
    ink: Colour


class Track(NamedTuple):
    """A small chart: see `markup.track`."""

    marks: list[Element]


# None ends a line.
Piece = Run | Badge | Track | Element | None


def pieces(element: Element, look: Type = BODY, background: Colour = CLEAR) -> Iterator[Piece]:
    """Yield what an element shows, in order. A table or a key comes as its element."""
    tag, classes = element.tag, element.classes
    if tag in _SILENT or "hidden" in element.attributes or {"unseen", "rename"} & set(classes):
        return
    if tag == "table" or "key" in classes:
        yield element
    elif tag == "select":
        options = list(element.find("option"))
        chosen = [own for own in options if "selected" in own.attributes] or options
        yield Run(chosen[0].text, look)
    elif tag not in _BLOCKS | _BOLD | _INLINE:
        raise UndrawableError.of(f"the HTML element <{tag}>")
    elif "track" in classes:
        yield Track(list(element.find("i")))
    elif "badge" in classes or (tag in ("i", "span") and not element.children):
        yield Badge(element.text, element.background, colour(element.style.get("color", "white")))
    else:
        look = _look(element, look)
        if tag not in ("td", "th") and element.background[3]:
            background = element.background
        ends: list[Piece] = [None] if tag in _BLOCKS else []
        yield from ends
        yield from [Run("• ", look)] if tag == "li" else []
        for child in element.children:
            if isinstance(child, str):
                yield Run(re.sub(r"[ \t\r\n]+", " ", child), look, background)
            else:
                yield from pieces(child, look, background)
        yield from ends


def _look(element: Element, look: Type) -> Type:
    if element.tag in _BOLD or "target" in element.classes:
        look = look._replace(bold=True)
    if element.tag in ("i", "em"):
        look = look._replace(italic=True)
    if element.tag == "small":
        look = Type(_SMALL, MUTED)
    if "muted" in element.classes:
        look = look._replace(colour=MUTED, bold=False)
    if "color" in element.style:
        look = look._replace(colour=colour(element.style["color"]))
    return look
