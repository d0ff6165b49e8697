"""Drawing the sample that a large table is searched on, in memory or on Dask."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate
from typing import Any, Self

import numpy as np
import pandas as pd

from dcviz.core.types import Floats, Ints
from dcviz.data.chunks import Piece, Pieces, joined
from dcviz.data.schema import kinds
from dcviz.data.target import MOST_CLASSES, Target, exploded
from dcviz.data.validation import raw_weights

FitTarget = Callable[[pd.Series], Target]

_PILOT_ROWS = 50_000
# However large the table, about this many rows of each class are drawn.
_RAREST = 30


@dataclass(frozen=True)
class _Census:
    """A piece, and of its rows that have any weight: their count, weight and labels."""

    number: int
    length: int
    rows: int
    weight: float
    labels: pd.Series | None
    pilot: pd.Series | None
    keywords: frozenset = frozenset()


def _census(piece: Piece, n_pilot: int) -> _Census:
    weights = raw_weights(piece.weights, piece.table)
    counted = np.flatnonzero(weights)
    if not isinstance(piece.y, pd.Series):
        return _Census(piece.number, len(piece), len(counted), float(weights.sum()), None, None)
    pilot = piece.y.iloc[np.random.default_rng(piece.number).permutation(counted)[:n_pilot]]
    labels, keywords = None, frozenset[Any]()
    if kinds.holds_collections(piece.y):
        keywords = frozenset(exploded(piece.y.iloc[counted])[1].dropna())
    elif pilot.nunique() <= MOST_CLASSES:
        codes, values = kinds.as_categories(piece.y)
        if len(values) <= 2 * MOST_CLASSES:
            labels = pd.Series(np.bincount(codes + 1, weights, len(values) + 1)[1:], values)
    return _Census(
        piece.number, len(piece), len(counted), float(weights.sum()), labels, pilot, keywords
    )


def _target_of(
    censuses: list[_Census], fit_target: FitTarget
) -> tuple[Target | None, Floats | None]:
    """Return the target, and if they are known the weights of its classes and of no class."""
    if censuses[0].pilot is None:
        return None, None
    share = min(len(own.pilot) / own.rows for own in censuses if own.rows and own.pilot is not None)
    pilot = pd.concat(
        [
            own.pilot.iloc[: int(np.ceil(share * own.rows))]
            for own in censuses
            if own.pilot is not None
        ]
    )
    if keywords := frozenset().union(*(own.keywords for own in censuses)):
        return fit_target(pd.Series([list(keywords)], name=pilot.name)), None
    if any(own.labels is None for own in censuses):
        return fit_target(pilot), None
    labels = pd.concat([own.labels for own in censuses]).groupby(level=0, sort=False).sum()
    values = pd.Series(labels.index[labels > 0], name=pilot.name)
    target = fit_target(pd.concat([pilot, values.astype(pilot.dtype)]))
    totals = np.bincount(target.codes(values) + 1, labels[labels > 0], len(target.classes) + 1)[1:]
    return target, np.append(totals, max(sum(own.weight for own in censuses) - totals.sum(), 0))


def _drawn(
    piece: Piece, target: Target | None, rates: Floats, seed: int, starts: dict[int, int]
) -> tuple[Piece, Ints]:
    weights = raw_weights(piece.weights, piece.table)
    # A row's luck follows from its position, so the sample is the same however rows are cut up.
    luck = np.random.Generator(np.random.PCG64(seed).advance(starts[piece.number])).random(
        len(piece)
    )
    rows = np.flatnonzero(luck < weights * rates.max())
    classes = (
        np.zeros(len(rows), int)
        if target is None or len(rates) == 1
        else target.codes(piece.y.iloc[rows])
    )
    chance = np.minimum(weights[rows] * rates[classes], 1)
    rows, chance = rows[luck[rows] < chance], chance[luck[rows] < chance]
    return replace(piece.take(rows), weights=pd.Series(weights[rows] / chance)), starts[
        piece.number
    ] + rows


@dataclass(frozen=True)
class Whole:
    """All the rows that a sample stands for. `rows` are the sample's positions among them."""

    pieces: Pieces
    mean_weight: float
    count: int
    rows: Ints

    @classmethod
    def sampled(
        cls, pieces: Pieces, size: int, fit_target: FitTarget, seed: int
    ) -> tuple[Self, Piece, Target | None]:
        """Draw about `size` weighted rows, in two passes. Rare classes stay in, as in `Sample`."""
        censuses = pieces.map(partial(_census, n_pilot=max(_PILOT_ROWS // len(pieces), 20)))
        weight, count = sum(own.weight for own in censuses), sum(own.rows for own in censuses)
        if count == 0:
            raise ValueError("Every sample_weight is zero. At least one must be positive.")
        target, totals = _target_of(censuses, fit_target)
        rates = np.array([size / weight])
        if totals is not None:
            roots = np.sqrt(totals)
            rates = np.maximum(size * roots / roots.sum(), _RAREST) / np.where(
                totals > 0, totals, np.inf
            )
        ends = accumulate(own.length for own in censuses)
        starts = {own.number: end - own.length for own, end in zip(censuses, ends, strict=True)}
        draw = partial(_drawn, target=target, rates=rates, seed=seed, starts=starts)
        drawn, rows = zip(*pieces.map(draw), strict=True)
        return cls(pieces, weight / count, count, np.concatenate(rows)), joined(list(drawn)), target
