"""Figures, Bokeh's layouts and the views' panes as blocks, and those on a sheet."""

from collections.abc import Sequence
from functools import cache
from itertools import groupby
from typing import Any

import numpy as np
from bokeh import models

from dcviz.core.types import Floats
from dcviz.export.figures import html
from dcviz.export.figures.flow import Flow
from dcviz.export.figures.paper import LONGEST, Box, CrampedError, Paper, UndrawableError
from dcviz.export.figures.plot import PlotBlock, ReflowedBlock
from dcviz.export.figures.sheet import Block, Sheet
from dcviz.export.figures.tables import TableBlock
from dcviz.plots import markup
from dcviz.plots.base import Pane
from dcviz.plots.reflow import can_reflow

# In pixels: around everything, between neighbours, under a caption, and within a key.
_MARGIN, _GAP, _UNDER_CAPTION, _BETWEEN_ENTRIES = 3, 14, 5, 2
# Neighbours go below each other before they get narrower than this, or than their own width.
_NARROWEST = 280


class Stack:
    """Blocks below each other. Those that stretch share any height that is lacking or spare."""

    def __init__(self, blocks: list[Block], gap: float = _GAP) -> None:
        self._blocks, self._gap = blocks, gap
        self.stretches = any(block.stretches for block in blocks)
        self._heights = cache(lambda width: np.array([own.height(width) for own in blocks]))

    def height(self, width: float) -> float:
        """Return the blocks' usual heights, with the gaps."""
        return self._heights(width).sum() + self._gap * max(len(self._blocks) - 1, 0)

    def draw(self, box: Box) -> None:
        """Draw them from the top."""
        heights, top = self._heights(box.width), box.top
        spare = box.height - self.height(box.width)
        giving = heights * [block.stretches for block in self._blocks]
        if spare < -giving.sum() - 0.01:
            raise CrampedError("height")
        if giving.any():
            heights = heights + spare * giving / giving.sum()
        for block, height in zip(self._blocks, heights, strict=True):
            block.draw(Box(box.left, top, box.right, top + height))
            top += height + self._gap


class Beside:
    """Blocks side by side by their `shares`, or stacked if they would be narrower than `least`."""

    def __init__(self, blocks: list[Block], shares: Sequence[float], least: float) -> None:
        self._blocks, self._shares, self._least = blocks, np.divide(shares, sum(shares)), least
        self._stack = Stack(blocks)
        self.stretches = self._stack.stretches

    def height(self, width: float) -> float:
        """Return that of the tallest."""
        if (widths := self._widths(width)) is None:
            return self._stack.height(width)
        return max(block.height(own) for block, own in zip(self._blocks, widths, strict=True))

    def draw(self, box: Box) -> None:
        """Draw them from the left."""
        if (widths := self._widths(box.width)) is None:
            self._stack.draw(box)
            return
        lefts = box.left + np.cumsum(widths + _GAP) - widths - _GAP
        for block, left, width in zip(self._blocks, lefts, widths, strict=True):
            Stack([block]).draw(Box(left, box.top, left + width, box.bottom))

    def _widths(self, width: float) -> Floats | None:
        widths = self._shares * (width - _GAP * (len(self._blocks) - 1))
        return widths if widths.mean() >= self._least else None


class Columns:
    """The entries of a key, in as many columns as fit."""

    stretches = False

    def __init__(self, entries: list[Flow]) -> None:
        self._entries = entries

    def height(self, width: float) -> float:
        """Return that of the tallest column."""
        return self._columns(width).height(width)

    def draw(self, box: Box) -> None:
        """Draw them down each column in turn."""
        self._columns(box.width).draw(box)

    def _columns(self, width: float) -> Beside:
        entries = self._entries
        for length in range(1, len(entries) + 1):
            columns = [entries[start : start + length] for start in range(0, len(entries), length)]
            widths = [max(entry.widest() for entry in own) for own in columns]
            if sum(widths) + _GAP * (len(columns) - 1) <= width:
                break
        return Beside([Stack([*own], _BETWEEN_ENTRIES) for own in columns], widths, least=0)


def compose(content: Any, paper: Paper, title: str | None) -> tuple[Sheet, Box]:
    """Return a sheet with the content on it, and its page. Nothing reads the content after this."""
    sheet = Sheet(paper)
    heading = [_text(sheet, markup.caption(markup.text(title)))] if title else []
    whole = Stack([*heading, _block(sheet, content)], _UNDER_CAPTION)
    width = paper.width / paper.pixel
    if paper.height is None:
        height = whole.height(width - 2 * _MARGIN) + 2 * _MARGIN
    else:
        height = paper.height / paper.pixel
    if height * paper.pixel > LONGEST:
        raise CrampedError("width")
    page = Box(0, 0, width, height)
    whole.draw(page.inset(*[_MARGIN] * 4))
    if not sheet.marks:
        raise ValueError("The figure is empty.")
    return sheet, page


def _block(sheet: Sheet, part: Any) -> Block:
    match part:
        case models.LayoutDOM(visible=False) | models.Spacer() | None:
            return Stack([])
        case models.Plot():
            return (ReflowedBlock if can_reflow(part) else PlotBlock)(sheet, part)
        case Pane():
            return _pane(sheet, part)
        case list():
            return Stack([_block(sheet, own) for own in part])
        case models.Column():
            return _block(sheet, list(part.children))
        case tuple():
            return _beside(sheet, part)
        case models.Row():
            return _beside(sheet, [own for own in part.children if own.visible])
        case models.GridPlot() | models.GridBox():
            return _grid(sheet, part.children)
        case models.Div(render_as_text=False):
            return _text(sheet, part.text)
        case models.Div() | models.Paragraph():
            return _text(sheet, markup.text(part.text))
        case models.Model():
            raise UndrawableError.of(part)
    raise TypeError(
        "figure must be what a plot function of dcviz returns, a Bokeh figure or layout, or a list "
        f"of those, not {type(part).__name__}. For an explorer's views, use its export method."
    )


def _beside(sheet: Sheet, parts: Sequence[Any], least: float | None = None) -> Block:
    if not parts:
        return Stack([])
    widths = [_own_width(own) for own in parts]
    shares = widths if all(widths) else [getattr(own, "share", 1) for own in parts]
    if least is None:
        least = min(sum(widths) / len(widths), _NARROWEST) if all(widths) else _NARROWEST
    return Beside([_block(sheet, own) for own in parts], shares, least)


def _own_width(part: Any) -> float:
    """Return the width of a model that has a fixed one, or else 0."""
    is_fixed = isinstance(part, models.LayoutDOM) and part.sizing_mode in (None, "fixed")
    return (part.width or 0) if is_fixed else 0


def _grid(sheet: Sheet, children: list[Any]) -> Block:
    """Return a grid, whose cells keep their places at any width."""
    if any(span != 1 for child in children for span in child[3:]):
        raise UndrawableError.of("a grid with merged cells")
    cells = {(row, column): child for child, row, column, *_ in children}
    rows, columns = (sorted({place[side] for place in cells}) for side in (0, 1))
    lines = ([cells.get((row, column)) for column in columns] for row in rows)
    return Stack([_beside(sheet, line, least=0) for line in lines])


def _pane(sheet: Sheet, pane: Pane) -> Block:
    body = _text(sheet, pane.html) if pane.figure is None else _block(sheet, pane.figure)
    if not (pane.title or pane.note):
        return body
    caption = markup.caption(markup.text(pane.title or ""), markup.text(pane.note))
    return Stack([_text(sheet, caption), body], _UNDER_CAPTION)


def _set_apart(sheet: Sheet, element: html.Element) -> Block:
    if element.tag == "table":
        return TableBlock(sheet, element)
    entries = [own for own in element.children if isinstance(own, html.Element)]
    return Columns([Flow(sheet, html.pieces(own)) for own in entries]) if entries else Stack([])


def _text(sheet: Sheet, source: str) -> Block:
    """Return HTML's paragraphs and tables."""
    blocks: list[Block] = []
    found = html.pieces(html.parse(source))
    for is_table, run in groupby(found, lambda piece: isinstance(piece, html.Element)):
        if is_table:
            blocks += [_set_apart(sheet, own) for own in run if isinstance(own, html.Element)]
        elif (flow := Flow(sheet, run)).track is not None:
            raise UndrawableError.of("a chart in HTML outside a table")
        elif not flow.is_empty:
            blocks.append(flow)
    return Stack(blocks, _UNDER_CAPTION)
