"""`dcviz.explore`."""

import sys
from typing import Any

import panel as pn

from dcviz.app.associative import AssociationExplorer
from dcviz.app.clustering import ClusteringExplorer
from dcviz.app.explorer import Explorer
from dcviz.app.som import MapExplorer
from dcviz.data.geography import geometry_of

_EXPLORERS: dict[str, type[Explorer]] = {
    "dc": ClusteringExplorer,
    "som": MapExplorer,
    "ac": AssociationExplorer,
}
_loading_cells: set[str | None] = set()


def explore(
    table: Any,
    target: Any = None,
    *,
    features: Any = None,
    paired: Any = None,
    coords: Any = None,
    boundary: Any = None,
    method: str | None = None,
    weights: Any = None,
    groups: Any = None,
    **settings: Any,
) -> Explorer:
    """Show the structure in `table` that matters to `target`, retraining as the controls move.

    Parameters
    ----------
    table : DataFrame
    target : column name
        The variable that you care about. A bundled table suggests its own.
    features : list of column names, optional
        By default every other column, except identifiers and free text.
    paired : list of column names, optional
        Instead of a target, a second set of columns to cluster. By default the remaining numeric
        ones, except identifiers and those that restate the location.
    coords : (longitude, latitude) column names, optional
        Find regions on a map. A GeoDataFrame's geometry serves unless `features` are named.
    boundary : GeoDataFrame, GeoSeries or shapely polygon, optional
        Cut the regions to this, and not to the data's footprint.
    method : "dc", "som" or "ac"
        Discriminative clustering, a self-organizing map in the learning metric, or associative
        clustering, which is the default where there are `coords` or `paired` but no `target`.
    weights, groups : column name, optional
        The rows' weights, and groups of rows that stay on one side of any split.
    **settings
        The estimator's parameters, such as ``n_clusters`` and ``vq_weight``. They are attributes
        of the explorer too, and setting one retrains.

    Returns
    -------
    Explorer
        It shows itself in a notebook, and has ``model``, ``labels``, ``selection``,
        ``servable()`` and ``ipywidget()``.
    """
    geometry = geometry_of(table)
    if geometry is not None and coords is None and features is None and method != "som":
        coords = geometry.name
    if method is None:
        method = "ac" if paired is not None or (coords is not None and target is None) else "dc"
    if coords is not None and (features is not None or method == "som"):
        raise ValueError(
            "coords= are the features of a map of regions. Leave out features= and 'som'."
        )
    if coords is None and boundary is not None:
        raise ValueError("boundary= needs a map: give coords=, or a GeoDataFrame.")
    if coords is not None:
        settings |= {"coords": coords, "boundary": boundary}
    if paired is not None:
        settings["paired"] = paired
    if method not in _EXPLORERS:
        raise ValueError(f"method must be {' or '.join(map(repr, _EXPLORERS))}, not {method!r}.")
    explorer = _EXPLORERS[method](
        table, target=target, features=features, weights=weights, groups=groups, **settings
    )
    _load_scripts()
    return explorer


def _load_scripts() -> None:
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
