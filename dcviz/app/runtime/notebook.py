"""What a page needs from the notebook that it is shown in."""

import sys

import panel as pn
from bokeh.model import Model
from bokeh.models import UIElement
from panel.io.notebook import patch_inline_stylesheets

from dcviz.app.runtime.sessions import prepare_sessions

_loading_cells: set[str | None] = set()


def load_scripts() -> None:
    """In a notebook, put Panel's scripts in the output, so that no network is needed.

    That is done once, and again if the same cell is rerun, since rerunning clears its output.
    The page may be served as well, so its server's sessions are prepared too.
    """
    prepare_sessions()
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if not hasattr(shell, "kernel") or pn.state.served:
        return
    cell = shell.get_parent().get("metadata", {}).get("cellId")  # type: ignore[union-attr]
    if not pn.extension._loaded or (cell is not None and cell in _loading_cells):
        _loading_cells.add(cell)
        pn.extension(inline=True)


def keep_styles_inline(layout: pn.viewable.Viewable) -> pn.viewable.Viewable:
    """Have the parts that are added to a widget later bring their styles, and return `layout`.

    Panel does that in a cell's output, but in a widget it would fetch them from its CDN.
    """

    def inline(_layout: pn.viewable.Viewable, root: Model) -> None:
        for model in root.select({"type": UIElement}):
            patch_inline_stylesheets(model)

    layout._hooks.append(inline)
    return layout
