"""What a page needs from the notebook that it is shown in."""

import sys

import panel as pn

_loading_cells: set[str | None] = set()


def load_scripts() -> None:
    """In a notebook, put Panel's scripts in the output, so that no network is needed.

    That is done once, and again if the same cell is rerun, since rerunning clears its output.
    """
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if not hasattr(shell, "kernel") or pn.state.served:
        return
    cell = shell.get_parent().get("metadata", {}).get("cellId")  # type: ignore[union-attr]
    if not pn.extension._loaded or (cell is not None and cell in _loading_cells):
        _loading_cells.add(cell)
        pn.extension(inline=True)
