"""How a page is shown in a notebook: live from the kernel, or else as a still summary."""

import sys
from typing import Any

import panel as pn

from dcviz.app.runtime.sessions import prepare_sessions

_loading_cells: set[str | None] = set()

# The saved summary is an output of its own, after the widget's, since JupyterLab puts an error in
# place of a widget whose kernel has gone. Each hides the other. An untrusted notebook drops both
# the widget and these styles.
_SAVED_CSS = """
.jp-OutputArea-child:has(+ .jp-OutputArea-child .dcviz-saved):not(:has(.dcviz-output))
  { display: none; }
"""


class NotebookViewer(pn.viewable.Viewer):
    """Shows itself in a notebook, with a `new_page` for each cell and each reload."""

    def ipywidget(self) -> Any:
        """Return the page as a widget, to place in an ipywidgets layout.

        Returns
        -------
        ipywidgets.Widget

        Examples
        --------
        >>> import ipywidgets
        >>> import dcviz
        >>> explorer = dcviz.explore(dcviz.datasets.load("vowels"), n_clusters=2)
        >>> box = ipywidgets.VBox([ipywidgets.Label("Vowels"), explorer.ipywidget()])
        """
        from dcviz.app.runtime.comm import PageWidget  # a server has no use for IPython

        if not _is_attended():
            self._finish()
        return PageWidget(self.__panel__, self.summary_html)

    def summary_html(self, final: bool) -> str | None:
        """Return what to show with no kernel. If it must be `final`, None until it is."""
        return ""

    def new_page(self) -> pn.viewable.Viewable:
        """Return a page of the present state."""
        raise NotImplementedError

    def __panel__(self) -> pn.viewable.Viewable:
        load_scripts()
        if pn.state.curdoc is None:  # it may be saved as a still page
            self._finish()
        return self.new_page()

    def _finish(self) -> None:
        """Wait for any work in the background."""

    def _ipython_display_(self) -> None:
        from IPython.display import display

        if _kernel_shell() is None:
            print(repr(self))
            return
        widget = self.ipywidget()
        bundle, metadata = widget._repr_mimebundle_()
        display(bundle | {"text/plain": repr(self)}, metadata=metadata, raw=True)
        saved = display(_saved(widget), raw=True, display_id=True)
        widget.observe(lambda _: saved.update(_saved(widget), raw=True), "summary")


def _saved(widget: Any) -> dict[str, str]:
    """Return the output that stays in the notebook's file."""
    note = "<p><i>This is a still picture. Run the cell for the live page.</i></p>"
    content = f'<div class="dcviz-saved {widget.saved_class}">{note}{widget.summary}</div>'
    return {"text/html": f"<style>{_SAVED_CSS}</style>{content}"}


def _kernel_shell() -> Any:
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return shell if hasattr(shell, "kernel") and not pn.state.served else None


def _is_attended() -> bool:
    """Tell whether someone is at the notebook. A program that runs one keeps only what it sees."""
    shell = _kernel_shell()
    return shell is not None and bool(shell.get_parent().get("content", {}).get("allow_stdin"))


def load_scripts() -> None:
    """In a notebook, give Panel's own outputs their scripts, so that no network is needed.

    That is done once, and again if the same cell is rerun, since rerunning clears its output.
    The page may be served as well, so its server's sessions are prepared too.
    """
    prepare_sessions()
    shell = _kernel_shell()
    if shell is None or pn.state.curdoc is not None:
        return
    cell = shell.get_parent().get("metadata", {}).get("cellId")
    if not pn.extension._loaded or (cell is not None and cell in _loading_cells):
        _loading_cells.add(cell)
        pn.extension(inline=True)
