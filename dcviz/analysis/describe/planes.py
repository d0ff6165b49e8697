"""Each column's values over a self-organizing map, and its relevance to the target there."""

from collections.abc import Sequence

import numpy as np
import xarray as xr

from dcviz.analysis.describe.profiles import digits_for, in_units, shorten
from dcviz.analysis.result import Result
from dcviz.core.types import Floats, Ints, Mask
from dcviz.data.encoder import Feature

# A unit has too few rows of its own, so it borrows from those about so many steps away.
_NEIGHBOURHOOD = 0.8
# So many of the selected rows give their shares to about a point.
_MEASURED_ROWS = 1500
_CATEGORY_LETTERS = 12


def plane_names(result: Result) -> list[str]:
    """List what can be drawn: the columns, and then their single features."""
    return list(dict.fromkeys([*result.encoder.sources, *result.encoder.features]))


def planes(
    result: Result, chosen: Mask | None = None, names: Sequence[str] | None = None
) -> xr.Dataset:
    """Return the planes of some `plane_names`, or else of all columns, the most relevant first.

    Relevance is a column's share in the change of the target: see `dcviz.core.metric.relevance`.
    It is NaN without a density, and 0 unless the target differs over the map.

    Returns
    -------
    Dataset
        By (unit, feature): the ``component`` in the user's units and ``scaled``, and its column's
        ``relevance``. By feature: the relevance ``overall`` and among the `chosen` rows (``here``),
        which decides the order, and the components' ``span`` in words. The attribute ``top`` is
        a high relevance, for a common colour scale.
    """
    encoder, places = result.encoder, result.partition.places
    assert result.lens is not None
    by_unit, overall, here = _shares(result, chosen)
    leading = _leading_features(result)
    if names is None:
        features = leading[np.argsort(-here, kind="stable")]
        names = [encoder.sources[index] for index in features]
    else:
        known = {name: index for index, name in enumerate(encoder.features)}
        known |= {encoder.sources[index]: index for index in leading}
        features = np.array([known[name] for name in names], int)
    columns, dims = result.lens.columns[features], ("unit", "feature")
    component = encoder.scaler.inverse(places)[:, features]
    spans = [_span(encoder.plan[i], own) for i, own in zip(features, component.T, strict=True)]
    component[:, np.equal(encoder.roles, "rate")[features]] = np.nan
    return xr.Dataset(
        {
            "component": (dims, component),
            "scaled": (dims, places[:, features]),
            "relevance": (dims, by_unit[:, columns]),
            "overall": ("feature", overall[columns]),
            "here": ("feature", here[columns]),
            "span": ("feature", np.array(spans, object)),
        },
        {"feature": np.array(names, object)},
        {"top": float(np.nan_to_num(np.quantile(by_unit.max(axis=1), 0.9))) or 1.0},
    )


def _shares(result: Result, chosen: Mask | None) -> tuple[Floats, Floats, Floats]:
    """Return the columns' relevance by unit, in all rows, and in the chosen ones."""
    lens, rows, lattice = result.lens, result.rows, result.lattice
    assert lens is not None
    sums: Floats = np.zeros((len(lattice), lens.columns.max() + 1))
    if lens.drawn is None or not (result.differs and lens.informative):
        sums += np.nan if lens.drawn is None else 0
        return sums, sums[0], sums[0]
    np.add.at(sums, result.cells[rows.shown], lens.drawn * rows.weights[rows.shown, None])
    overall = here = sums.sum(axis=0)
    if chosen is not None and len(some := np.flatnonzero(chosen)):
        some = some[:: len(some) // _MEASURED_ROWS + 1]
        here = rows.weights[some] @ lens.relevance(rows.points[some])
    return (
        _normalized(lattice.smooth(sums, _NEIGHBOURHOOD)),
        _normalized(overall),
        _normalized(here),
    )


def _normalized(parts: Floats) -> Floats:
    return np.asarray((parts + 1e-300) / np.sum(parts + 1e-300, axis=-1, keepdims=True))


def _leading_features(result: Result) -> Ints:
    """Return the feature to draw of each column: its number, or else what varies most."""
    assert result.lens is not None
    roles, columns = np.array(result.encoder.roles), result.lens.columns
    # The two flags of a yes or no tie, and the later one is the yes.
    variation = np.round(result.partition.places.std(axis=0), 4)
    order = np.lexsort((variation, roles != "missing", np.isin(roles, ["number", "date"]), columns))
    return order[np.cumsum(np.bincount(columns)) - 1]


def _span(feature: Feature, values: Floats) -> str:
    """Write the range of a feature's values; of a rate, as the categories nearest to its ends."""
    ends = values.min(), values.max()
    if feature.rate is not None:
        names, rates = zip(*feature.rate.by_category.items(), strict=True)
        nearest = [names[np.abs(np.subtract(rates, end)).argmin()] for end in ends]
        return " to ".join(shorten(name or "blank", _CATEGORY_LETTERS) for name in nearest)
    digits = int(digits_for(values.mean(), np.ptp(values)))
    span = " to ".join(in_units(end, feature.role, digits) for end in ends)
    flagged = {"level": shorten(feature.level or "blank", _CATEGORY_LETTERS), "missing": "missing"}
    return f"{span} {flagged.get(feature.role, '')}".strip()
