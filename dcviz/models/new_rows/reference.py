"""What a model remembers of its training rows, to tell new ones from them. It holds no row."""

import json
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
import xarray as xr

from dcviz.core.stats.novelty import Novelty
from dcviz.core.types import Floats, Ints
from dcviz.data.fields.encoder import FieldEncoder
from dcviz.data.table import Table
from dcviz.models.new_rows.histograms import Histogram
from dcviz.models.new_rows.measures import Measures, document_counts, measures_of
from dcviz.models.out_of_core.passes import Side
from dcviz.models.rows import EncodedRows

ALARM_RATE = 0.01
NEEDS_REFIT = (
    "This model was saved by an earlier dcviz, which kept no summary of the training rows, so "
    "new rows cannot be checked against them. It still predicts. Refit it to get these checks."
)
# Categories and gaps that training never saw may take this much of the alarm rate.
_UNSEEN_RATE = 0.005
# These rows put the alarm rate within a seventh of itself. Of a wide table fewer are taken.
_MOST_ROWS, _FEWEST_ROWS, _MOST_CELLS = 5000, 1500, 200_000
# A small table may be all positive by chance, so zero is no odder than this share of the least.
_FLOOR = 0.2
# A number is skewed if its upper tail is this many times as long as its lower one.
_SKEWED = 1.5
_NOVELTY_DIMS = {
    "numeric": "usual_measure",
    "mean": "usual_measure",
    "spread": "usual_measure",
    "precision": ("usual_measure", "usual_block"),
    "centres": ("usual_centre", "usual_number"),
    "usual": "usual_score",
    "span": "usual_score",
}


@dataclass(frozen=True)
class Checks:
    """Some rows beside the training rows.

    Attributes
    ----------
    bins : (rows, columns)
        Each value's bin in its column's histogram.
    culprits
        The column in which an unusual row is oddest, or one past the last if it is odd only as a
        whole; -1 for the other rows.
    """

    measures: Measures
    bins: Ints
    culprits: Ints
    clusters: Ints


@dataclass(frozen=True)
class Reference:
    """A histogram of each column that is used, and a `Novelty` of the features.

    Attributes
    ----------
    floors
        Above 0 for a skewed number that always was. Down to there its lower tail is taken in
        logarithms, where a change of unit shows.
    frequencies
        Of documents, how many have each word.
    """

    histograms: list[Histogram]
    novelty: Novelty
    floors: Floats
    frequencies: Floats | None

    @classmethod
    def of(cls, rows: EncodedRows, table: Table, sampled: bool) -> Self:
        """Summarize the rows as they come, whatever their weights, unless they were `sampled`."""
        order = _shuffled(rows, sampled)
        size = np.clip(_MOST_CELLS // rows.points.shape[1], _FEWEST_ROWS, _MOST_ROWS)
        some, frequencies = order[: _MOST_ROWS if rows.is_sparse else size], None
        if rows.is_sparse:
            frequencies = document_counts(rows.raw[order])
        own = measures_of(
            rows.encoder, rows.raw[some], rows.search_points[some], frequencies, trained=True
        )
        frame = table.frame if len(order) == len(table) else table.frame.iloc[order]
        histograms = [
            Histogram.of_categories(name, frame[name])
            if kind == "category"
            else Histogram.of_numbers(name, kind, own.values(name))
            for name, kind in own.kinds.items()
        ]
        if rows.groups is not None:
            bins = _bins(histograms, own, table.frame.iloc[some])
            groups = pd.factorize(rows.groups[some])[0]
            histograms = [h.in_groups(bins[:, i], groups) for i, h in enumerate(histograms)]
        gappy = set(np.array(rows.encoder.sources)[rows.gappy]) if not rows.is_sparse else set()
        histograms, spent = _with_odd_bins(histograms, gappy)
        floors = _floors(own.raw[:, own.numeric])
        novelty = Novelty.fit(own.points, _tails(own, floors), own.numeric, ALARM_RATE - spent)
        return cls(histograms, novelty, floors, frequencies)

    def check(self, side: Side, table: Table) -> Checks:
        """Compare a table's rows with the training rows."""
        encoder, (raw, points, blank) = side.encoder, side.encoded(table)
        own, frame = measures_of(encoder, raw, points, self.frequencies), table.frame
        if categories := [name for name, kind in own.kinds.items() if kind == "category"]:
            frame = table.matched(encoder.columns, categories, encoder.named, side.model_name)
        bins = _bins(self.histograms, own, frame)
        novelties = self.novelty.novelties(own.points, _tails(own, self.floors))
        # A number out of its range also makes other residuals odd, so the tails are blamed first.
        numbers, whole = own.columns[own.numeric], len(self.histograms)
        columns = np.r_[numbers, numbers, own.columns, whole, whole]
        is_odd = novelties > 1
        culprits = np.full(len(bins), -1)
        for scores in (slice(-2, None), slice(2 * len(numbers), -2), slice(2 * len(numbers))):
            if len(rows := np.flatnonzero(is_odd[:, scores].any(axis=1))):
                culprits[rows] = columns[scores][novelties[rows, scores].argmax(axis=1)]
        for index, histogram in enumerate(self.histograms):
            culprits[np.isin(bins[:, index], histogram.odd_bins)] = index
        if isinstance(encoder, FieldEncoder):  # its EOFs are blind to a shape that is new
            culprits[(culprits < 0) & encoder.unexplained(table)] = whole
        culprits[blank] = whole
        if table.blank is not None:  # the empty cells of a grid are no rows
            culprits[table.blank] = -1
        clusters = np.where(blank, -1, side.partition.assign(side.partition.inputs(raw, points)))
        return Checks(own, bins, culprits, clusters)

    def to_dataset(self) -> xr.Dataset:
        """Return the state, under names that begin with ``usual_``."""
        records = np.array([json.dumps(vars(own)) for own in self.histograms], object)
        parts: dict[str, Any] = {
            name: (dims, getattr(self.novelty, name).astype(float))
            for name, dims in _NOVELTY_DIMS.items()
        }
        parts["threshold"] = (), self.novelty.threshold
        parts["histogram"] = "usual_column", records
        parts["floors"] = "usual_number", self.floors
        if self.frequencies is not None:
            parts["frequencies"] = "feature", self.frequencies
        return xr.Dataset({f"usual_{name}": part for name, part in parts.items()})

    @classmethod
    def stored_in(cls, state: xr.Dataset) -> Self:
        """Invert `to_dataset`, or say that the model has no such state."""
        if not is_stored_in(state):
            raise ValueError(NEEDS_REFIT)
        names = [str(name) for name in state.variables if str(name).startswith("usual_")]
        parts = {name.removeprefix("usual_"): state.variables[name].values for name in names}
        arrays: dict[str, Any] = {name: parts[name] for name in _NOVELTY_DIMS}
        arrays["numeric"] = arrays["numeric"] > 0
        return cls(
            [Histogram(**json.loads(record)) for record in parts["histogram"]],
            Novelty(**arrays, threshold=float(parts["threshold"])),
            parts["floors"],
            parts.get("frequencies"),
        )


def is_stored_in(state: xr.Dataset) -> bool:
    """Tell whether a model's state has a `Reference`, as those before format 3 have not."""
    return "usual_threshold" in state


def _shuffled(rows: EncodedRows, sampled: bool) -> Ints:
    """Return the rows that count, in a random order that their content decides."""
    rng, order = np.random.default_rng(0), rows.order.rows
    weights = rows.weights[order] if rows.blank is None else (rows.weights * ~rows.blank)[order]
    # The sample of a large table favours rare classes, which thinning by weight undoes.
    least = rng.random(len(order)) * np.quantile(weights[weights > 0], 0.9) if sampled else 0
    return rng.permutation(order[weights > least])


def _bins(histograms: list[Histogram], measures: Measures, frame: pd.DataFrame) -> Ints:
    columns = (
        own.bins(frame[own.column] if own.kind == "category" else measures.values(own.column))
        for own in histograms
    )
    return np.stack(list(columns)).T


def _floors(numbers: Floats) -> Floats:
    """Return a floor for each number that is positive by its nature, and 0 for the others.

    A symmetric one that comes near zero will cross it, and in logarithms that would be an alarm.
    """
    ordered = np.sort(numbers, axis=0)
    last = np.maximum(np.count_nonzero(~np.isnan(ordered), axis=0) - 1, 0)
    places = np.rint(np.outer([0, 0.01, 0.5, 0.99], last)).astype(int)
    least, low, median, high = np.take_along_axis(ordered, places, axis=0)
    return np.where((least > 0) & (high - median > _SKEWED * (median - low)), _FLOOR * least, 0)


def _tails(measures: Measures, floors: Floats) -> Floats:
    """Return how high each number is, and then how low."""
    high = measures.filled[:, measures.numeric]
    low, positive = -high, floors > 0
    medians = measures.medians[measures.numeric][positive]
    values = measures.raw[:, measures.numeric][:, positive]
    values = np.where(np.isnan(values), medians, values)
    low[:, positive] = -np.log(np.maximum(values, floors[positive]))
    return np.hstack([high, low])


def _with_odd_bins(histograms: list[Histogram], gappy: set[str]) -> tuple[list[Histogram], float]:
    """Let new categories and gaps be unusual where ordinary rows have few. Return their rate."""
    odd = [list(own.odd_bins) for own in histograms]
    # Had its row been left out, a column's only gap would have been a new one.
    spent = sum(1 / sum(own.counts) for own in histograms if own.counts[-1] == 1)
    if spent > _UNSEEN_RATE:
        spent = 0
    else:
        for bins, own in zip(odd, histograms, strict=True):
            if own.counts[-1] == 0 and own.column not in gappy:
                bins.append(len(own.counts) - 1)
    rates = {
        index: own.expected_unlisted() / sum(own.counts)
        for index, own in enumerate(histograms)
        if own.kind == "category"
    }
    for index in sorted(rates, key=rates.__getitem__):
        if spent + rates[index] <= _UNSEEN_RATE:
            odd[index].append(len(histograms[index].counts) - 2)
            spent += rates[index]
    return [replace(own, odd_bins=bins) for bins, own in zip(odd, histograms, strict=True)], spent
