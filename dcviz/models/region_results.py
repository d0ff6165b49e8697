"""From a search's connected regions to a `result_`."""

import numpy as np
import xarray as xr

from dcviz.core.kernel.sample import group_sums
from dcviz.core.regions import search
from dcviz.core.stats.numbering import order_by_class
from dcviz.core.stats.scores import contingency
from dcviz.core.types import Floats, Ints
from dcviz.models import results
from dcviz.models.located_rows import LocatedRows
from dcviz.models.paired import describe_types
from dcviz.models.preparation import join


def describe_regions(
    rows: LocatedRows, types: tuple[Floats, Ints] | None, like: Ints | None, step: search.Step
) -> xr.Dataset:
    """Number and describe a step's regions. `types` are a table's prototypes and labels."""
    layout, count = rows.layout, int(step.solution.max()) + 1
    labels = step.solution[layout.of_rows]
    if like is None and types is not None:
        order = order_by_class(contingency(labels, types[1], (count, len(types[0])), rows.weights))
    else:
        order = results.numbering(rows, labels, count, like)
    partition = layout.partition(step.solution, rows.encoder.scaler.projection).renumbered(order)
    labels, sizes = partition.regions[layout.of_rows], layout.total(rows.sizes)
    own = xr.Dataset(
        {
            "neighbours": (("edge", "end"), layout.graph.edges),
            "row_place": ("row", layout.of_rows),
            "place_row_size": ("place", sizes / layout.total(np.ones(len(rows)))),
            "region_size": ("cluster", np.bincount(partition.regions, sizes)),
        },
        attrs={"averaging": float(step.settings), "size": rows.size_name},
    )
    result = join(results.describe_as_is(rows, partition, labels), own)
    as_new = partition.regions[layout.of_rows_left_out]
    if rows.paired is None or types is None:
        return _with_reference(result, rows.table(as_new, count))
    sums = group_sums(rows.by_place[1], partition.regions, count, np.ones(len(sizes)))
    result = join(result, describe_types(rows.paired, *types, labels, count))
    result = result.assign(attribute_sums=(("cluster", "attribute_statistic"), sums))
    shape = count, len(types[0])
    return _with_reference(result, contingency(as_new, types[1], shape, rows.paired.weights))


def _with_reference(result: xr.Dataset, as_new: Floats) -> xr.Dataset:
    """Add the table that predicts new rows, from that of the training rows placed `as_new` ones.

    Free borders pass between any two places, so their own table is too pure. It still counts for
    half, or a region of one place would say nothing.
    """
    own = result["contingency"]
    return result.assign(contingency_out_of_fold=(own.dims, (own.values + as_new) / 2))
