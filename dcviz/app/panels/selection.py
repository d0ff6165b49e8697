"""The bar that says how many rows are selected, and clears or saves them."""

from collections.abc import Callable

import panel as pn

from dcviz.analysis.result import Result
from dcviz.analysis.selection import Selection
from dcviz.app import text, theme, widgets
from dcviz.plots import style

# It floats at the foot of the window. Its place is always kept, so that a click moves no figure.
_STYLES = {
    "position": "sticky",
    "bottom": "8px",
    "z-index": "10",
    "gap": "8px",
    "padding": "3px 10px",
    "border": f"1px solid {theme.BORDER}",
    "border-radius": "6px",
    "background": style.CSS_PAPER,
    "box-shadow": "0 2px 8px rgb(0 0 0 / 20%)",
}


class SelectionBar:
    """Shows while something is selected."""

    def __init__(self, clear: Callable[[], None], save: pn.viewable.Viewable) -> None:
        self._count = widgets.html(sizing_mode=None, align="center")
        button = widgets.button("Clear (Esc)", lambda _: clear())
        button.width = 84
        save.param.update(align="center", css_classes=["dcviz-save-selection"])
        self.layout = pn.Row(
            self._count, button, save, align="end", css_classes=["dcviz-selection"]
        )

    def draw(self, result: Result, selection: Selection | None) -> None:
        """Count the selected rows."""
        self.layout.styles = _STYLES | {"visibility": "hidden" if selection is None else "visible"}
        if selection is not None:
            count = int(selection.mask(result).sum())
            among = "" if result.sampled is None else " in the preview"
            rows = "1 row" if count == 1 else f"{count:,} rows"
            self._count.value = text.caption(rows, f"selected{among}")
