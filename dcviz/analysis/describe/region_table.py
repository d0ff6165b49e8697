"""A geographic model's clusters as a GeoDataFrame."""

from typing import Any

import numpy as np
import shapely

from dcviz.analysis.describe import segments
from dcviz.analysis.describe.measures import measure_of
from dcviz.analysis.describe.rates import has_rates, of_classes
from dcviz.analysis.describe.regions import covered, flat_cells
from dcviz.analysis.describe.summary import applied
from dcviz.analysis.result import Result
from dcviz.data import antimeridian, geography
from dcviz.data.shapes import areas, polygons_of
from dcviz.data.text import encoder_of
from dcviz.models.clusterer import Clusterer
from dcviz.models.deployment import names_of


def _unflattened(shape: Any, projection: str, step: float) -> Any:
    if projection == geography.PLANAR or shape.is_empty:
        return shape
    whole = shapely.transform(
        shapely.segmentize(shape, step), lambda xy: geography.unproject(xy, projection)
    )
    [cut] = antimeridian.wrapped(antimeridian.rejoined(np.array([whole])))
    return areas(shapely.make_valid(cut))


def regions(model: Clusterer, X: Any, boundary: Any = None, *, y: Any = None) -> Any:
    """Return a geographic model's clusters as a GeoDataFrame, with their profiles.

    Parameters
    ----------
    model
        A `Regionalization`, or a clustering that was fitted with ``geographic=True``.
    X
        Locations, as for ``predict``. Points give Voronoi cells cut to their footprint, and
        polygons are dissolved by cluster.
    boundary : GeoDataFrame, GeoSeries or shapely polygon, optional
        Cut the Voronoi cells to this instead.
    y : optional
        The target or the paired columns, as for ``fit``. Rates need it.

    Returns
    -------
    GeoDataFrame
        In longitude and latitude, or for a planar model in X's own coordinates and CRS. It has
        ``cluster``, ``name``, ``rows``, any ``size``, the likeliest class or type (``mostly``),
        and the means of the paired columns. With `y` it also has proposed names, a type's
        ``mostly_name``, that class's rate for new rows (``mostly_share``), its 95% interval from
        ``low`` to ``high``, and the count of ``labelled`` rows. For a quantity, the ``estimate``
        of `summarize` takes that rate's place. Save it with ``.to_file("regions.gpkg")``.

    Examples
    --------
    >>> import dcviz
    >>> houses = dcviz.datasets.load("california")[::20]
    >>> places, value = houses[["lon", "lat"]], houses["median_house_value"]
    >>> model = dcviz.DiscriminativeClustering(4, geographic=True).fit(places, value)
    >>> len(dcviz.regions(model, places))
    4
    """
    return region_table(model, X, boundary, None if y is None else applied(model, X, y))


def region_table(model: Clusterer, X: Any, boundary: Any, rated: Result | None) -> Any:
    """Do `regions`, with the rates of the model's result."""
    import geopandas

    result = model.result_
    scaler = encoder_of(result).scaler
    if not scaler.projection:
        raise ValueError(
            "Regions need a model that was fitted to a location: with geographic=True, or coords."
        )
    labels, count = np.asarray(model.predict(X)), result.sizes["cluster"]
    planar = scaler.projection == geography.PLANAR
    if boundary is None and (polygons := polygons_of(X)) is not None:
        own = polygons.to_numpy()
        if not planar:
            own = antimeridian.wrapped(geography.in_degrees(polygons).to_numpy())
        own = shapely.make_valid(own)
        shapes = [areas(shapely.union_all(own[labels == k])) for k in range(count)]
    else:
        places = model.encode(X)[labels >= 0] * scaler.spread + scaler.offset
        area = covered(places, boundary, scaler.projection, X)
        step = np.ptp(np.reshape(area.bounds, (2, 2)), axis=0).max() / 300
        cells = flat_cells(model._partition(), scaler, area)
        shapes = [_unflattened(cell, scaler.projection, step) for cell in cells]

    table = result["contingency"]
    classes = table[table.dims[1]].values
    columns = {
        "cluster": np.arange(count),
        "name": names_of(result, count) if rated is None else segments.names(rated),
        "rows": np.bincount(labels[labels >= 0], minlength=count),
        "mostly": classes[table.values.argmax(axis=1)],
    }
    if result.attrs.get("size"):
        columns["size"] = result["region_size"].values
    if rated is not None and has_rates(rated) and rated.rows.response is not None:
        estimates = measure_of(rated).estimates
        columns |= {
            name: estimates[name].values for name in ("estimate", "low", "high", "labelled")
        }
    elif rated is not None and has_rates(rated):
        rates = of_classes(rated.rates, rated.rates["estimate"].values.argmax(axis=1))
        columns["mostly"] = classes[rates["shown"].values]
        if rated.is_associative:
            columns["mostly_name"] = rated.target.classes[rates["shown"].values]
        columns["mostly_share"] = rates["estimate"].values
        columns |= {name: rates[name].values for name in ("low", "high", "labelled")}
    if "profiles" in result:
        # Under its bare name, the mean of the size would be taken for its sum.
        taken = {*columns, "geometry", result.attrs.get("size")}
        for name, values in zip(
            result["y_feature"].values, result["profiles"].values.T, strict=True
        ):
            columns[f"mean {name}" if name in taken else name] = values
    crs = getattr(geography.geometry_of(X), "crs", None) if planar else 4326
    frame = geopandas.GeoDataFrame(columns, geometry=shapely.orient_polygons(shapes), crs=crs)
    frame.attrs[geography.PLANAR] = planar
    return frame
