"""What a page needs from the notebook that it is shown in."""

import sys
from typing import Any

import panel as pn
from bokeh.document import Document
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


class OfflineColumn(pn.Column):
    """A column whose parts bring their style sheets along, also if they are added later.

    Panel sees to that in a cell's output. In an ipywidget it would fetch them from its CDN.
    """

    def _get_objects(
        self, model: Model, old_objects: list[Any], doc: Document, root: Model, comm: Any = None
    ) -> tuple[list[Model], list[Model]]:
        models, old_models = super()._get_objects(model, old_objects, doc, root, comm)
        if comm is None and doc.session_context is None:
            for part in models:
                for element in part.select({"type": UIElement}):
                    patch_inline_stylesheets(element)
        return models, old_models
