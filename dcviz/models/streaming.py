"""`partial_fit`: one more chunk of a stream."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import xarray as xr

from dcviz.core.dc.optimizer import Optimizer
from dcviz.core.dc.solvers import SOLVERS, fixed_strategy, online_pass
from dcviz.core.dc.strategies import KMEANS, MIXTURE, Task
from dcviz.core.kernel.memberships import nearest
from dcviz.core.kernel.sample import Sample
from dcviz.core.stats.whitening import Whitener
from dcviz.core.types import Floats, Ints
from dcviz.models.out_of_core.sums import QUANTITY_SUMS
from dcviz.models.partitions import VoronoiCells
from dcviz.models.results import describe_as_is
from dcviz.models.rows import EncodedRows

# The borders of K-means have learnt nothing of the target, and sharp ones would stay near where
# they are. So they begin this soft, and are twice as sharp after so many rows for each cluster.
_UNTAUGHT_SMOOTHING, _PACE = 2.0, 300


def begun(result: xr.Dataset, task: Task, rows: EncodedRows) -> xr.Dataset:
    """Add what stays fixed through a stream: the whitener, and the frame that it works in."""
    sample, (centre, unit) = rows.sample, (rows.centre, rows.unit)
    strategy, sizes = replace(fixed_strategy(task, sample), screened=False), result["sizes"].values
    if sample.n_labelled > 5 * sample.x.shape[1] and sample.mean_square > 0:
        whitener = task.optimizer(sample, task.scatter(sample), strategy).whitener
    else:  # too few rows to tell the shape of the table, which the last fit's means outline
        means = rows.encoder.scaler.transform(result["centroids"].values)
        centre = sizes @ means / sizes.sum()
        unit = float(np.sqrt(np.mean((means - centre) ** 2))) or 1.0
        whitener = Whitener.plain(np.ones(len(centre)))
    is_untaught = result.attrs.get("strategy") in (KMEANS, MIXTURE)
    return result.assign(
        stream_centre=("feature", centre),
        whitener_scale=("feature", whitener.scale),
        whitener_axes=(("feature", "whitener_axis"), whitener.axes),
        whitener_gains=("whitener_axis", whitener.gains),
    ).assign_attrs(
        stream_unit=unit,
        stream_softness=_UNTAUGHT_SMOOTHING if is_untaught else 0.0,
        stream_smoothing=float(strategy.smoothing),
        whitener_other_gain=whitener.other_gain,
        rows_seen=0.0 if is_untaught else float(result["contingency"].sum()),
    )


def memory(
    before: Callable[[Floats], Ints],
    after: Callable[[Floats], Ints],
    chunk: EncodedRows,
    centre: Floats,
    unit: float,
) -> float:
    """Return the share of old counts to keep, by how many points two partitions agree on.

    A small chunk's rows have just been drawn across borders, so made-up ones join them.
    """
    extra = np.random.default_rng(0).normal(size=(max(1000 - len(chunk.points), 0), len(centre)))
    points = np.vstack([chunk.points, centre + unit * extra])
    return float(np.mean(before(points) == after(points)) ** 3)


def add_quantity_sums(result: xr.Dataset, earlier: xr.Dataset, kept: float) -> None:
    """Add a share of the `earlier` sums of a quantity to those of the latest chunk, in place."""
    for name in QUANTITY_SUMS:
        if name in earlier:
            result[name].values += kept * earlier[name].values


def continued(state: xr.Dataset, task: Task, chunk: EncodedRows) -> xr.Dataset:
    """Present a chunk's rows once. Old counts fade as fast as rows change their cluster."""
    attrs, old = state.attrs, state["prototypes"].values
    centre, unit = state["stream_centre"].values, attrs["stream_unit"]
    scale, axes, gains = (state[f"whitener_{name}"].values for name in ("scale", "axes", "gains"))
    whitener = Whitener(scale, axes, gains, attrs["whitener_other_gain"])
    sample = Sample.of(
        (chunk.points - centre) / unit, chunk.targets, chunk.n_classes, chunk.weights
    )
    table = np.zeros((len(old), chunk.n_classes))
    table[:, : state.sizes["category"]] = state["contingency"].values
    optimizer = Optimizer(sample, task.criterion, whitener, "lbfgs", task.rng)
    prototypes = old
    if len(old) > 1:
        seen, softness = attrs["rows_seen"], attrs.get("stream_softness", 0)
        smoothing = max(attrs["stream_smoothing"], softness / (1 + seen / (_PACE * len(old))))
        moved = online_pass(optimizer, (old - centre) / unit, table, seen, smoothing)
        prototypes = moved * unit + centre
    result = describe_as_is(chunk, VoronoiCells(prototypes))
    kept = memory(partial(nearest, old), partial(nearest, prototypes), chunk, centre, unit)
    result["contingency"].values += kept * table
    add_quantity_sums(result, state, kept)
    state = state.drop_vars("contingency_out_of_fold", errors="ignore")
    fixed = {name: part for name, part in state.data_vars.items() if name not in result}
    return result.assign(fixed).assign_attrs(
        attrs, strategy=SOLVERS["online"][1], rows_seen=attrs["rows_seen"] + len(sample)
    )
