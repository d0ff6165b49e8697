"""Passes over all rows: to label, count, score, or take a gradient.

The functions that run on a chunk are the same in memory and on Dask.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from dcviz.core.dc.objective import Criterion, SoftPosterior
from dcviz.core.kernel.blocks import map_blocks
from dcviz.core.kernel.sample import Sample
from dcviz.core.stats.scores import contingency, gains
from dcviz.core.types import Floats, Ints, Mask
from dcviz.data.chunks import slices
from dcviz.data.fields.encoder import FieldEncoder
from dcviz.data.table import Table
from dcviz.data.target import Target, main_classes
from dcviz.data.treatment import Treatment, to_variables, treatments_of
from dcviz.models.out_of_core.sampling import Population
from dcviz.models.out_of_core.sums import QUANTITY_SUMS, Sums, quantity_sums
from dcviz.models.partitions import Partition
from dcviz.models.rows import EncodedRows


@dataclass(frozen=True)
class Side:
    """One partition of a model with its encoder. That of a paired table has a `prefix`."""

    encoder: Any
    partition: Partition
    model_name: str
    prefix: str = ""

    def answers(self, table: Table, distances: bool = False) -> np.ndarray:
        """Return each row's cluster, or its `distances`; -1 or NaN where it can have none."""

        def answer(chunk: Table) -> np.ndarray:
            raw, points, blank = self.encoded(chunk)
            points = self.partition.inputs(raw, points)
            values = (self.partition.distances if distances else self.partition.assign)(points)
            values[blank] = np.nan if distances else -1
            return values

        cuts = slices(*table.frame.shape)
        if len(cuts) == 1:
            return answer(table)
        whole = replace(table, frame=table.with_coords(self.encoder.sources), y=None)
        return np.concatenate(map_blocks(lambda rows: answer(whole.take(rows)), cuts))

    def encoded(self, table: Table) -> tuple[Floats, Floats, Mask]:
        """Return the raw and the scaled rows, and which of them get no cluster."""
        raw = self.encoder.raw(table, self.model_name)
        blank = self.encoder.blank(raw) if self.prefix else self.encoder.without_cluster(table, raw)
        blank = np.zeros(len(table), bool) if blank is None else blank
        return raw, self.encoder.scaler.transform(raw), blank


def counted(result: xr.Dataset, sides: list[Side], population: Population) -> xr.Dataset:
    """Describe a partition by all rows, in one pass. The labels of a lazy table are not kept."""
    chunks, target = population.chunks, Target.stored_in(result)
    count = partial(_count, sides, target, population.mean_weight, not chunks.lazy)
    tally = chunks.total(count)
    added_up = "sizes", "contingency", *QUANTITY_SUMS
    values = {name: sums for name, sums in tally.sums.items() if name.endswith(added_up)}
    values |= {name: np.concatenate(parts) for name, parts in tally.by_row.items()}
    if len(sides) == 2:
        values["profiles"] = tally.means("profiles")
    for side in sides:
        name, scaler = f"{side.prefix}centroids", side.encoder.scaler
        values[name] = scaler.inverse(tally.means(name)) if scaler.projection else tally.means(name)
        treatments = to_variables(_recounted(result, side, tally.sums[f"{name} gaps"]))
        values |= {side.prefix + key: texts for key, (_, texts) in treatments.items()}
    described = {name: (result[name].dims, array) for name, array in values.items()}
    if isinstance(encoder := sides[0].encoder, FieldEncoder):
        described |= encoder.patterns(tally.sums, sides[0].partition.dim)
    return result.drop_vars(values).assign(described)


def _count(
    sides: list[Side], target: Target | None, mean_weight: float, keep_labels: bool, table: Table
) -> Sums:
    tables: Any = table, table.y
    encoded = [side.encoded(own) for side, own in zip(sides, tables, strict=False)]
    weights = table.row_weights / mean_weight * ~np.any([part[2] for part in encoded], axis=0)
    tally, labels = Sums(), []
    for side, (raw, points, blank) in zip(sides, encoded, strict=True):
        clusters = side.partition.assign(side.partition.inputs(raw, points))
        count = len(side.partition)
        values = points if side.encoder.scaler.projection else raw
        tally.add_means(f"{side.prefix}centroids", values, clusters, count, weights)
        tally.sums[f"{side.prefix}sizes"] = np.bincount(clusters, weights, count)
        kept = np.where(blank, -1, clusters) if keep_labels else clusters[:0].copy()
        tally.by_row[f"{side.prefix}labels"] = [kept]
        labels.append(clusters)
    count = len(sides[0].partition)
    if isinstance(encoder := sides[0].encoder, FieldEncoder):
        tally.sums |= encoder.sums(encoder.fields_of(table), labels[0], count, weights)
    if len(sides) == 2:
        tally.add_means("profiles", encoded[1][0], labels[0], count, weights)
        shape = count, len(sides[1].partition)
        tally.sums["contingency"] = contingency(labels[0], labels[1], shape, weights)
    elif target is not None:
        shape = count, len(target.classes)
        classes, own = target.read(table.y)
        tally.sums["contingency"] = contingency(labels[0], classes, shape, weights)
        if target.response is not None:
            tally.sums |= quantity_sums(target.response, own, labels[0], count, weights)
    return tally


def _recounted(result: xr.Dataset, side: Side, gaps: Ints) -> list[Treatment]:
    """Put the whole table's counts of gaps in the records, for the sample's."""
    counts = {name: int(n) for name, n in zip(side.encoder.sources, gaps, strict=True) if n}
    return [
        replace(record, sampled=True, n_missing=counts.get(record.column, record.n_missing))
        for record in treatments_of(result, side.prefix)
    ]


def scored(sides: list[Side], target: Target | None, sums: Floats, table: Table) -> Floats:
    """Return a chunk's weighted sum of gains in bits, and the weight of the rows that have one."""
    y: Any = table.y
    clusters = sides[0].answers(table)
    if target is None:
        bits = gains(sums, clusters, sides[1].answers(y))
    else:
        classes, values = target.read(y)
        statistics = classes if values is None else target.model.statistics(values)
        bits = target.model.gains(sums, clusters, statistics)
    weights = table.row_weights * ~np.isnan(bits)
    return np.array([weights @ np.nan_to_num(bits), weights.sum()])


class PopulationPosterior:
    """`SoftPosterior` over all rows: one pass to count, and one to carry the slopes back.

    Its value and gradient are on the scale of those of the sample that `rows` stand for.
    """

    def __init__(self, rows: EncodedRows, criterion: Criterion) -> None:
        population = rows.population
        assert population is not None and rows.target is not None
        self._chunks, self._criterion = population.chunks, criterion
        self._share = population.count / rows.outcome_sample.weights.sum()
        encoding = rows.encoder, rows.target, rows.centre, rows.unit, population.mean_weight
        self._pass = partial(_soft_pass, *encoding)

    def __call__(self, planes: Floats) -> tuple[Floats, Floats]:
        """Return MAP_DC and its gradient by `planes`."""
        table = self._chunks.total(partial(self._pass, planes, None))
        gradient = self._chunks.total(partial(self._pass, planes, self._criterion.slope(table)))
        return self._criterion.log_posterior(table) / self._share, gradient / self._share


def _soft_pass(
    encoder: Any,
    target: Target,
    centre: Floats,
    unit: float,
    mean_weight: float,
    planes: Floats,
    slope: Floats | None,
    table: Table,
) -> Floats:
    raw = encoder.raw(table)
    weights, blank = table.row_weights / mean_weight, encoder.without_cluster(table, raw)
    classes, values = target.read(table.y)
    sample = Sample.of(
        (encoder.scaler.transform(raw) - centre) / unit,
        classes if values is None else main_classes(classes),
        len(target.classes),
        weights if blank is None else weights * ~blank,
        statistics=None if values is None else target.model.statistics(values),
    )
    posterior = SoftPosterior(sample, Criterion(), planes.shape[:-1], keep=False)
    return posterior.counts(planes) if slope is None else posterior.carried_back(planes, slope)
