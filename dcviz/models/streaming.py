"""`partial_fit` for discriminative clustering: one more chunk of a stream."""

import numpy as np
import xarray as xr

from dcviz.core import online
from dcviz.core.moves import Moves
from dcviz.core.other_solvers import recipe_for
from dcviz.core.partition import nearest
from dcviz.core.recipes import Task
from dcviz.core.sample import Sample
from dcviz.core.whitening import Whitener
from dcviz.models.training import Training


def begun(result: xr.Dataset, task: Task, training: Training) -> xr.Dataset:
    """Add what stays fixed through a stream: the whitener, and the frame that it works in."""
    recipe = recipe_for(task, training.sample)
    whitener = task.moves(training.sample, task.scatter(training.sample), recipe).whitener
    return result.assign(
        stream_centre=("feature", training.centre),
        whitener_scale=("feature", whitener.scale),
        whitener_axes=(("feature", "whitener_axis"), whitener.axes),
        whitener_gains=("whitener_axis", whitener.gains),
    ).assign_attrs(
        stream_unit=training.unit,
        stream_smoothing=float(recipe.smoothing),
        whitener_other_gain=whitener.other_gain,
        rows_seen=float(result["contingency"].sum()),
    )


def continued(state: xr.Dataset, task: Task, chunk: Training) -> xr.Dataset:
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
    moves = Moves(sample, task.criterion, whitener, "lbfgs", task.rng)
    prototypes = old
    if len(old) > 1:
        moved = online.present(
            moves, (old - centre) / unit, table, attrs["rows_seen"], attrs["stream_smoothing"]
        )
        prototypes = moved * unit + centre
    labels = nearest(prototypes, chunk.points)
    result = chunk.result(prototypes, labels)
    result["contingency"].values += np.mean(labels == nearest(old, chunk.points)) ** 3 * table
    fixed = {name: own for name, own in state.data_vars.items() if name not in result}
    return result.assign(fixed).assign_attrs(attrs, rows_seen=attrs["rows_seen"] + len(sample))
