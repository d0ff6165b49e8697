"""Why a row is in its cluster and not in the runner-up."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from dcviz.core.types import Floats, Ints
from dcviz.data.schema import kinds
from dcviz.data.table import Table
from dcviz.models.out_of_core.passes import Side
from dcviz.models.partitions import DocumentCells, Partition
from dcviz.models.partitions.rules import RulePartition

N_REASONS = 3


def explain(side: Side, state: xr.Dataset, table: Table) -> pd.DataFrame:
    """Return each row's cluster, runner-up, margin and reasons: see `Deployable.explain`."""
    raw, points, blank = side.encoded(table)
    partition, each = side.partition, np.arange(len(table))
    inputs = partition.inputs(raw, points)
    clusters, distances = partition.assign(inputs), partition.distances(inputs)
    own = distances[each, clusters]
    distances[each, clusters] = np.inf
    others = distances.argmin(axis=1)
    margins = np.maximum(distances[each, others] - own, 0)

    if isinstance(partition, RulePartition):
        reasons = _conditions(partition, raw, clusters, others)
    elif isinstance(partition, DocumentCells):
        reasons = _words(side.encoder.features, partition.normals, points, clusters, others)
    elif side.encoder.scaler.projection and partition.planes() is None:
        reasons = np.full((len(table), N_REASONS), "", object)
        reasons[:, 0] = "its location"
    else:
        average = _average_row(side.encoder, state)
        if (planes := partition.planes()) is None:
            pulls = _pulls_by_trial(side, points, average, clusters, others)
        else:
            normals = planes[clusters] - planes[others]
            leads = normals[:, :-1] * (points - average)
            pulls = np.stack([leads[:, own].sum(axis=1) for own in _features(side).values()], 1)
            lengths = np.linalg.norm(normals[:, :-1], axis=1)
            lead = np.einsum("nd,nd->n", normals[:, :-1], points) + normals[:, -1]
            margins = np.maximum(lead, 0) / np.where(lengths > 0, lengths, 1)
        reasons = _values(side, table, raw, pulls)

    alone = blank | (len(partition) == 1)
    reasons[alone] = ""
    columns = {
        "cluster": np.where(blank, -1, clusters),
        "runner_up": np.where(alone, -1, others),
        "margin": np.where(alone, np.nan, margins),
    }
    columns |= {f"reason_{rank + 1}": reasons[:, rank] for rank in range(N_REASONS)}
    return pd.DataFrame(columns, table.frame.index)


def _features(side: Side) -> dict[str, list[int]]:
    """Return the positions of each column's features."""
    features: dict[str, list[int]] = {}
    for index, column in enumerate(side.encoder.sources):
        features.setdefault(column, []).append(index)
    return features


def _average_row(encoder: Any, state: xr.Dataset) -> Floats:
    """Return the training rows' mean in the scaled space; of a heavy tail, their median."""
    centroids, sizes = state["centroids"].values, state["sizes"].values
    weights = sizes[:, None] * ~np.isnan(centroids)
    totals = weights.sum(axis=0)
    mean = np.nansum(weights * centroids, axis=0) / np.where(totals > 0, totals, np.nan)
    scaler = encoder.scaler
    if scaler.projection:
        return np.zeros(2)
    return np.asarray(scaler.transform(np.where(np.isnan(scaler.tail), mean, np.nan)[None])[0])


def _pulls_by_trial(
    side: Side, points: Floats, average: Floats, clusters: Ints, others: Ints
) -> Floats:
    """Return how much of its lead a row would lose if each column were average."""
    partition: Partition = side.partition
    each = np.arange(len(points))

    def lead(rows: Floats) -> Floats:
        squares = partition.distances(rows) ** 2
        return np.asarray(squares[each, others] - squares[each, clusters])

    whole, pulls, tried = lead(points), [], points.copy()
    for features in _features(side).values():
        tried[:, features] = average[features]
        pulls.append(whole - lead(tried))
        tried[:, features] = points[:, features]
    return np.stack(pulls, axis=1)


def _values(side: Side, table: Table, raw: Floats, pulls: Floats) -> np.ndarray:
    """Name the columns that pull hardest toward a row's own cluster, with its values."""
    encoder, reasons = side.encoder, np.full((len(raw), N_REASONS), "", object)
    ranked = np.argsort(-pulls, axis=1, kind="stable")[:, :N_REASONS]
    ranked[np.take_along_axis(pulls, ranked, axis=1) <= 0] = -1
    frame = table.frame
    if categorical := list(encoder.categorical):
        frame = table.matched(encoder.columns, categorical, encoder.named, side.model_name)
    for position, (column, (first, *_)) in enumerate(_features(side).items()):
        rows, ranks = np.nonzero(ranked == position)
        if column in categorical:
            codes, values = kinds.as_categories(frame[column].iloc[rows])
            texts = [kinds.key(value) for value in values]
        else:
            codes, values = pd.factorize(raw[rows, first])
            texts = [_spelt(value, encoder.roles[first]) for value in values]
        phrases = [*(f"{column} = {text}" for text in texts), f"{column} is missing"]
        reasons[rows, ranks] = np.array(phrases, object)[codes]
    return reasons


def _spelt(value: float, role: str) -> str:
    if role == "date":
        return kinds.spell(value, "date", digits=3 if value.is_integer() else 6)
    return kinds.spell(value, digits=6)


def _conditions(partition: RulePartition, raw: Floats, clusters: Ints, others: Ints) -> np.ndarray:
    """Name the conditions of a row's rule, first those on which the runner-up's rules fail."""
    reasons = np.full((len(raw), N_REASONS), "", object)
    for cluster, other in np.unique(np.column_stack([clusters, others]), axis=0):
        waiting = np.flatnonzero((clusters == cluster) & (others == other))
        rivals = [own for rule in partition.rules[other] for own in rule.conditions]
        for rule in partition.rules[cluster]:
            met = rule.holds(raw[waiting])
            rows, waiting = waiting[met], waiting[~met]
            values, failed = raw[rows], np.zeros((len(rows), len(rule.conditions)), int)
            for index, condition in enumerate(rule.conditions):
                for rival in rivals:
                    if rival.column == condition.column:
                        failed[:, index] += ~rival.holds(values)
            words = np.array([own.words(complete=True) for own in rule.conditions], object)
            ranked = np.argsort(-failed, axis=1, kind="stable")[:, :N_REASONS]
            reasons[rows, : ranked.shape[1]] = words[ranked]
    return reasons


def _words(
    vocabulary: list[str], normals: Floats, points: Any, clusters: Ints, others: Ints
) -> np.ndarray:
    """Name the words of each document that favour its own cluster most."""
    rows, words = np.repeat(np.arange(len(clusters)), np.diff(points.indptr)), points.indices
    pulls = points.data * (normals[clusters[rows], words] - normals[others[rows], words])
    order = np.lexsort((-pulls, rows))
    ranks = np.arange(len(rows)) - points.indptr[rows]
    kept = (ranks < N_REASONS) & (pulls[order] > 0)
    reasons = np.full((len(clusters), N_REASONS), "", object)
    reasons[rows[kept], ranks[kept]] = np.array(vocabulary, object)[words[order][kept]]
    return reasons
