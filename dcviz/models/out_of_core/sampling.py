"""Drawing the sample that a large table is searched on, in memory or on Dask."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np
import pandas as pd

from dcviz.core.types import Floats, Ints
from dcviz.data.chunks import Chunks, joined
from dcviz.data.composite import Composite, columns_of, rows_of
from dcviz.data.fields.column import fields_in
from dcviz.data.schema import kinds
from dcviz.data.table import Table
from dcviz.data.target import MOST_CLASSES, Target, exploded

FitTarget = Callable[..., Target]

# This many labels tell what kind of target it is, and where its bins are cut.
_PILOT_ROWS = 50_000
# However large the table, about this many rows of each class are drawn.
_RAREST = 30


@dataclass(frozen=True)
class Population:
    """All the rows that a sample stands for, of which `count` have a weight.

    `positions` are those of the sample's rows among them.
    """

    chunks: Chunks
    mean_weight: float
    count: int
    positions: Ints


@dataclass(frozen=True)
class _Census:
    """A chunk, and of its rows that have any weight: their count, weight and labels."""

    chunk: int
    length: int
    rows: int
    weight: float
    labels: pd.Series | None = None
    pilot: Any = None
    keywords: frozenset = frozenset()


def draw_sample(
    chunks: Chunks, size: int, fit_target: FitTarget, seed: int
) -> tuple[Population, Table, Target | None]:
    """Draw about `size` weighted rows, in two passes. Rare classes stay in, as in `Sample`."""
    censuses = chunks.map(partial(_census, n_pilot=max(_PILOT_ROWS // len(chunks), 20)))
    weight, count = sum(part.weight for part in censuses), sum(part.rows for part in censuses)
    if count == 0:
        raise ValueError("Every sample_weight is zero. At least one must be positive.")
    target, totals = _target_of(censuses, fit_target)
    rates = np.array([size / weight])
    if totals is not None:
        wanted = np.maximum(size * np.sqrt(totals) / np.sqrt(totals).sum(), _RAREST)
        rates = wanted / np.where(totals > 0, totals, np.inf)
    ends = accumulate(part.length for part in censuses)
    starts = {part.chunk: end - part.length for part, end in zip(censuses, ends, strict=True)}
    draw = partial(_drawn, target=target, rates=rates, seed=seed, starts=starts)
    drawn, positions = zip(*chunks.map(draw), strict=True)
    population = Population(chunks, weight / count, count, np.concatenate(positions))
    return population, joined(list(drawn)), target


def _census(table: Table, n_pilot: int) -> _Census:
    weights, y = table.row_weights, table.y
    counted = np.flatnonzero(weights)
    census = _Census(table.chunk, len(table), len(counted), float(weights.sum()))
    if not columns_of(y):
        return census
    pilot = rows_of(y, np.random.default_rng(table.chunk).permutation(counted)[:n_pilot])
    if not isinstance(y, pd.Series):
        return replace(census, pilot=pilot)
    labels, keywords = None, frozenset[Any]()
    if kinds.holds_collections(y):
        keywords = frozenset(exploded(y.iloc[counted])[1].dropna())
    elif pilot.nunique() <= MOST_CLASSES:
        codes, values = kinds.as_categories(y)
        if len(values) <= 2 * MOST_CLASSES:
            labels = pd.Series(np.bincount(codes + 1, weights, len(values) + 1)[1:], values)
    return replace(census, labels=labels, pilot=pilot, keywords=keywords)


def _target_of(
    censuses: list[_Census], fit_target: FitTarget
) -> tuple[Target | None, Floats | None]:
    """Return the target, and if they are known the weights of its classes and of no class."""
    pilots = [(part.pilot, part.rows) for part in censuses if part.pilot is not None]
    if not pilots:
        return None, None
    share = min(len(labels) / rows for labels, rows in pilots if rows)
    parts = [rows_of(labels, slice(int(np.ceil(share * rows)))) for labels, rows in pilots]
    if len({type(part) for part in parts}) > 1:
        raise ValueError("y's columns may be shares of classes, or amounts. Say which by outcome.")
    pilot = parts[0].stacked(parts) if isinstance(parts[0], Composite) else pd.concat(parts)
    if isinstance(pilot, Composite):  # the pilot's bins keep rare events in the sample
        target, weight = fit_target(pilot), sum(part.weight for part in censuses)
        counts = np.bincount(target.codes(pilot) + 1, minlength=len(target.classes) + 1) + 1
        return target, np.roll(counts, -1) * weight / counts.sum()
    if keywords := frozenset().union(*(part.keywords for part in censuses)):
        return fit_target(pd.Series([list(keywords)], name=pilot.name)), None
    if any(part.labels is None for part in censuses):
        return fit_target(pilot), None
    labels = pd.concat([part.labels for part in censuses]).groupby(level=0, sort=False).sum()
    values = pd.Series(labels.index[labels > 0], name=pilot.name)
    target = fit_target(pd.concat([pilot, values.astype(pilot.dtype)]))
    if target.response is not None:  # the rare values that were added would distort its tails
        target = fit_target(pilot, outcome=target.outcome)
    totals = np.bincount(target.codes(values) + 1, labels[labels > 0], len(target.classes) + 1)[1:]
    return target, np.append(totals, max(sum(part.weight for part in censuses) - totals.sum(), 0))


def _drawn(
    table: Table, target: Target | None, rates: Floats, seed: int, starts: dict[int, int]
) -> tuple[Table, Ints]:
    weights, start = table.row_weights, starts[table.chunk]
    # A row's luck follows from its position, so the sample is the same however rows are cut up.
    luck = np.random.Generator(np.random.PCG64(seed).advance(start)).random(len(table))
    rows = np.flatnonzero(luck < weights * rates.max())
    y: Any = table.y
    alike = target is None or len(rates) == 1
    classes = np.zeros(len(rows), int) if alike else target.codes(rows_of(y, rows))  # type: ignore[union-attr]
    chance = np.minimum(weights[rows] * rates[classes], 1)
    rows, chance = rows[luck[rows] < chance], chance[luck[rows] < chance]
    drawn = replace(table.take(rows), weights=weights[rows] / chance)
    if fields := {name: own.compact() for name, own in fields_in(drawn.frame).items()}:
        drawn = replace(drawn, frame=drawn.frame.assign(**fields))
    return drawn, start + rows
