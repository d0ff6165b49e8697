"""A step of DC's search as a result, with the record of its strategy that a warm start reads."""

from typing import Any

import xarray as xr

from dcviz.core.dc import strategies
from dcviz.core.dc.strategies import Strategy, Task
from dcviz.core.kernel.sample import Sample
from dcviz.core.types import Ints
from dcviz.models import results
from dcviz.models.partitions import DocumentCells, VoronoiCells
from dcviz.models.rows import EncodedRows


def recorded_strategy(attrs: dict[Any, Any]) -> Strategy:
    """Read back the strategy that `describe_step` records."""
    screened = bool(attrs["screened"])
    name = attrs["strategy"]
    name = strategies.BANDS if name == strategies.QUANTITY_BANDS else name
    return Strategy(name, attrs["smoothing"], attrs["shrinkage"], screened)


def describe_step(
    rows: EncodedRows, sample: Sample, task: Task, like: Ints | None, step: strategies.Step
) -> xr.Dataset:
    """Describe a step's cells, with the strategy and the objective as attributes."""
    criterion, strategy = task.criterion, step.settings
    chosen = task.smoothing is None and criterion.vq_weight < 1 and task.n_clusters > 1
    is_of_quantity = strategy.name == strategies.BANDS and task.quantity is not None
    attrs = {
        "strategy": strategies.QUANTITY_BANDS if is_of_quantity else strategy.name,
        "smoothing": float(strategy.smoothing),
        "shrinkage": float(strategy.shrinkage),
        "screened": int(strategy.screened),
        "equalize": float(criterion.equalize),
        "smoothing_was_chosen": int(chosen),
        "chosen_on": sample.fingerprint,
    }
    if rows.is_sparse:
        return results.describe(
            rows, DocumentCells(step.solution, rows.encoder.scaler.geometry), like
        ).assign_attrs(attrs)
    result = results.describe(rows, VoronoiCells(rows.from_core(step.solution)), like)
    prototypes = rows.to_core(result["prototypes"].values)
    objective = criterion.of_prototypes(sample, prototypes[None])[0]
    return result.assign_attrs(attrs, objective=float(objective))
