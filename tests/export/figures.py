"""Reading back what a figure's file holds."""

import re
from typing import NamedTuple
from xml.etree import ElementTree

SVG = "{http://www.w3.org/2000/svg}"


class Written(NamedTuple):
    text: str
    x: float
    y: float
    size: float
    is_turned: bool


def read_svg(path):
    """Return an SVG's width and height in points, and its lines of text."""
    root, lines = ElementTree.parse(path).getroot(), []
    for own in root.iter(f"{SVG}text"):
        turn = own.get("transform", "")
        place = [own.get("x"), own.get("y")]
        if None in place:
            place = re.search(r"translate\(([-\d.]+) ([-\d.]+)", turn).groups()
        size = float(re.search(r"([\d.]+)px", own.get("style"))[1])
        is_turned = bool(re.search(r"rotate\(-?[1-9]", turn))
        lines.append(Written(own.text or "", *map(float, place), size, is_turned))
    return *(float(root.get(side).removesuffix("pt")) for side in ("width", "height")), lines


def texts(path):
    return [line.text for line in read_svg(path)[2]]


def squeezed(text):
    """Drop what depends on where lines break."""
    return re.sub(r"[\s\u200b]", "", text)
