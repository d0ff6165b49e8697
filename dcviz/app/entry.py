"""`dcviz.explore`."""

import os
from typing import Any

from dcviz.analysis.cubes import as_asked
from dcviz.analysis.plan import choose_method
from dcviz.app.methods import EXPLORERS
from dcviz.app.runtime.sessions import prepare_sessions
from dcviz.app.tables import Roles
from dcviz.app.workbench import Workbench, sheet_of
from dcviz.data.schema import kinds
from dcviz.data.schema.roles import find_columns
from dcviz.data.table import as_table
from dcviz.io.reading.netcdf import reading_for


def explore(
    table: Any = None,
    target: Any = None,
    *,
    event: Any = None,
    exposure: Any = None,
    features: Any = None,
    text: Any = None,
    paired: Any = None,
    coords: Any = None,
    boundary: Any = None,
    method: str | None = None,
    weights: Any = None,
    groups: Any = None,
    time: Any = None,
    ahead: int | None = None,
    names: Any = None,
    **settings: Any,
) -> Any:
    """Show the structure in `table` that matters to `target`, retraining as the controls move.

    Parameters
    ----------
    table : DataFrame, Polars frame, xarray Dataset or DataArray, or path, optional
        With a path or nothing, the workbench opens, where tables and methods can be changed.
        Of a cube, the target's dimensions are the rows, or without a target the time.
    target : column name, or a list of numeric ones
        The variable that you care about. A bundled table suggests its own.
    event : column name, optional
        Makes the target a time, and says whether it ended in the event. Where the column's codes
        are not yes and no, name the event's, as in ``"status=Dead"``.
    exposure : column name, optional
        Makes the target counts per this, such as claims per year insured.
    features : list of column names, optional
        By default every other column, except identifiers, free text and recodings of the target.
    text : column name, optional
        Cluster by this column's words, in place of `features`.
    paired : list of column names, optional
        Instead of a target, a second set of columns to cluster. By default the remaining numeric
        ones, except identifiers and those that restate the location.
    coords : (longitude, latitude) column names, optional
        Find regions on a map. A GeoDataFrame's geometry serves unless `features` are named.
    boundary : GeoDataFrame, GeoSeries or shapely polygon, optional
        Cut the regions to this, and not to the data's footprint.
    method : "dc", "som", "topographic" or "ac"
        Discriminative clustering, a self-organizing map in the learning metric, DC on such a map,
        or associative clustering, which is the default where there are `coords` or `paired` but
        no `target`.
    weights : column name, optional
        The rows' weights.
    groups, time : column name, optional
        Rows of a group stay on one side of any split, and later rows validate earlier ones. With
        neither, both are looked for in the table, unless `groups` is False.
    ahead : int, optional
        Take the target from so many steps of `time` later in each row's group.
    names : column name, optional
        What the rows are called. By default an index of text, or the first identifier.
    **settings
        The estimator's parameters, such as ``n_clusters``, ``outcome`` and ``missing``. They
        are attributes of the explorer too, and setting one retrains. Unless it is given, the
        number of discriminative clusters is chosen from the data.

    Returns
    -------
    Explorer or Workbench
        It shows itself in a notebook, and has ``model``, ``labels``, ``selection``, ``export()``,
        ``servable()`` and ``ipywidget()``.

    Examples
    --------
    >>> import dcviz
    >>> table = dcviz.datasets.load("vowels")
    >>> dcviz.explore(table, target="vowel", n_clusters=4)
    <ClusteringExplorer of 990 rows>
    """
    if text is not None:
        if features is not None:
            raise ValueError("Give text= or features=, not both.")
        if method not in (None, "dc"):
            raise ValueError("text= needs the method 'dc'.")
        features = [text]
        if not (table is None or isinstance(table, str | os.PathLike)):
            frame = as_table(table).frame
            column = frame[find_columns(frame, [str(text)], "the text")[0]]
            if kinds.kind_of(column) != "category":
                raise ValueError(f"The column {text!r} is not text.")
            # Sentences are recognized as such, which leaves other features their own geometry.
            settings = settings if kinds.is_free_text(column) else {"geometry": "sphere"} | settings
    beside = {"event": event, "exposure": exposure, "ahead": ahead, "names": names}
    settings |= {role: name for role, name in beside.items() if name is not None}
    if table is None or isinstance(table, str | os.PathLike):
        if boundary is not None:
            raise TypeError("boundary needs a DataFrame: see dcviz.read_table.")
        of_rows = {"weights": weights, "groups": groups, "time": time}
        settings |= {role: name for role, name in of_rows.items() if name is not None}
        given = {"target": target, "features": features, "paired": paired, "coords": coords}
        wishes = {role: value for role, value in given.items() if value is not None} | settings
        if given != dict.fromkeys(given) or method is not None:
            wishes["method"] = choose_method(None, method, target, features, paired, coords)[0]
        wishes |= {} if coords is None else {"on_map": True}
        sheet = sheet_of(table, reading_for(table, target, coords, paired))
        Roles.suggested(sheet, target, coords)  # an error here reaches the caller
        shown: Any = Workbench(sheet, **wishes)
    else:
        table, target, method, settings = as_asked(table, target, method, settings, coords, paired)
        method, coords = choose_method(table, method, target, features, paired, coords)
        if coords is None and boundary is not None:
            raise ValueError("boundary= needs a map: give coords=, or a GeoDataFrame.")
        roles = {"target": target, "features": features, "paired": paired, "coords": coords}
        shown = EXPLORERS[method](
            table, **roles, boundary=boundary, weights=weights, groups=groups, time=time, **settings
        )
    prepare_sessions()
    return shown
