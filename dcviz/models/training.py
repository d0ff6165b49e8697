"""A table made ready for training, which several fits can share."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
import xarray as xr
from scipy import sparse

from dcviz.core.kernel.sample import Sample
from dcviz.core.stats.scores import contingency
from dcviz.core.types import Floats, Ints, Labels, Mask
from dcviz.data import geography
from dcviz.data.categories import Labelling
from dcviz.data.encoding import encode_columns, encode_places
from dcviz.data.scaling import Scale
from dcviz.data.schema import roles
from dcviz.data.schema.missing import Missing, check_columns
from dcviz.data.table import Table, as_table
from dcviz.data.target import Bins, Target, main_classes
from dcviz.data.text import WordEncoder, as_documents, encoder_of
from dcviz.data.treatment import Reason, to_variables
from dcviz.data.validation import as_groups, as_labels, as_weights
from dcviz.models.out_of_core.passes import Sums
from dcviz.models.out_of_core.sampling import Whole

_DESCRIBED_ROWS = 12_000


@dataclass(frozen=True)
class Training:
    """Encoded rows, with the encoders that made them.

    Attributes
    ----------
    raw, points : (rows, features)
        In the user's units with NaN for gaps, and in the scaled space. Those of documents are
        sparse, and their encoder is a `WordEncoder`.
    targets
        Each row's class, with -1 for none, or its shares of several.
    paired
        In associative clustering, the same rows on the other side.
    blank
        The rows that get no cluster: those without a location, and the empty cells of a grid.
    whole, drawn
        For a large table, all its rows, and the sample of them that `sample` is made of. The rows
        here are then a smaller sample still, for describing a step quickly.
    """

    encoder: Any
    target: Target | None
    raw: Any
    points: Any
    targets: Labels
    weights: Floats
    groups: Ints | None
    paired: "Training | None" = None
    blank: Mask | None = None
    attrs: dict[str, Any] = field(default_factory=dict)
    whole: Whole | None = None
    drawn: "Training | None" = None
    treatments: dict[str, Any] = field(default_factory=dict)
    out_of_fold: Floats | None = None

    @classmethod
    def prepare(
        cls,
        X: Any,
        y: Any,
        sample_weight: Any,
        groups: Any,
        scale: Scale,
        bins: Bins,
        geographic: bool | str = False,
        geometry: str = "euclidean",
        target: Target | None = None,
        missing: Missing = "auto",
        bend: bool = False,
    ) -> Self:
        """Check and encode the user's input. Rows of no weight have no say in the encoding."""
        table = wrapped(X, y, geometry)
        weights = as_weights(sample_weight, table)
        if geographic:
            table = geography.locations(table, geographic == "planar")
            placed = table.frame.notna().all(axis=1).to_numpy()
            if not (weights * placed).any():
                raise ValueError("No row has a location.")
            weights = as_weights(weights * placed, table)
        counted = slice(None) if weights.all() else weights > 0
        classes, left_out = np.full(len(weights), -1), {}
        if y is not None:
            column = as_labels(y, table)
            target = target or Target.fit(column[counted], bins, missing)
            classes = target.labels(column)
            _require_two_classes(target, classes[counted])
            if table.named and _restates(table.frame.get(target.name), column):
                left_out[target.name] = Reason.TARGET
        groups = as_groups(groups, table)
        some = table if weights.all() else table.take(weights > 0)
        if geographic:
            encoding = encode_places(table, geographic == "planar")
        elif geometry != "euclidean":
            encoding = WordEncoder.fit(some, geometry, scale, left_out)
        else:
            labelling = None
            if target is not None:
                check_columns(missing, [*table.frame.columns, target.name])
                own_groups = None if groups is None else groups[counted]
                labelling = Labelling(
                    classes[counted], target.classes, weights[counted], own_groups
                )
            uses, left_out = roles.choose_columns(some.frame, some.named, left_out)
            encoding = encode_columns(some, uses, left_out, scale, missing, labelling, bend)
        encoder = encoding.encoder
        raw = encoding.raw if geographic or weights.all() else encoder.raw(table)
        points = encoder.scaler.transform(raw)
        blank = encoder.unplaced(raw) if geographic else table.blank
        out_of_fold = None
        if encoding.out_of_fold is not None:
            rates = np.equal(encoder.roles, "rate")
            out_of_fold = points[:, rates]
            out_of_fold[counted] = encoder.scaler.columns(rates).transform(encoding.out_of_fold)
        spelling = {
            f"file_{name}": int(value) if isinstance(value, bool) else value
            for name, value in table.frame.attrs.items()
        }
        rows = raw, points, classes, weights, groups
        notes = to_variables(encoding.treatments)
        return cls(encoder, target, *rows, None, blank, spelling, None, None, notes, out_of_fold)

    @classmethod
    def like(
        cls,
        state: xr.Dataset,
        X: Any,
        y: Any,
        sample_weight: Any,
        model_name: str,
        grow: bool = False,
    ) -> Self:
        """Encode more rows as a fitted model's `state` records; with `grow`, new classes too."""
        encoder = encoder_of(state)
        table = wrapped(X, y, state.attrs.get("geometry", "euclidean"), encoder.column_dim)
        target = Target.from_dataset(state) if "category" in state.coords else None
        raw, classes = encoder.raw(table, model_name), np.full(len(table.frame), -1)
        if target is not None and y is not None:
            column = as_labels(y, table)
            target = target.including(column) if grow else target
            classes = target.labels(column)
        weights, points = as_weights(sample_weight, table), encoder.scaler.transform(raw)
        blank = encoder.unplaced(raw) if encoder.scaler.projection else table.blank
        notes = {name: state.variables[name] for name in ("treatment", "treatment_record")}
        rows = raw, points, classes, weights
        return cls(encoder, target, *rows, None, blank=blank, treatments=notes)

    def take(self, rows: Ints) -> Self:
        """Keep the given rows."""
        by_row = ("raw", "points", "targets", "weights", "groups", "blank", "out_of_fold")
        parts = {name: own[rows] for name in by_row if (own := getattr(self, name)) is not None}
        return replace(self, **parts, paired=self.paired and self.paired.take(rows))

    def standing_for(self, whole: Whole) -> Self:
        """Return these rows as the sample of a large table."""
        # Rows of rare classes have small weights, and are kept first.
        luck = np.random.default_rng(0).random(len(self.weights))
        shares = np.minimum(
            _DESCRIBED_ROWS / len(luck) * np.maximum(0.2 / (self.weights + 1e-12), 1), 1
        )
        rows = np.flatnonzero(luck < shares)

        def reduced(side: Any, paired: Any) -> Any:
            few = replace(side, paired=None).take(rows)
            weights = few.weights / shares[rows]
            return replace(few, weights=weights / weights.mean(), paired=paired, drawn=side)

        few = reduced(self, self.paired and reduced(self.paired, None))
        return replace(few, whole=replace(whole, rows=whole.rows[rows]))

    @cached_property
    def classes(self) -> Ints:
        """Each row's class, or the main one of several; -1 where there is no label."""
        return main_classes(self.targets)

    @property
    def is_sparse(self) -> bool:
        """Whether the rows are documents."""
        return bool(sparse.issparse(self.points))

    @property
    def n_classes(self) -> int:
        """The number of classes; 0 without a target."""
        return 0 if self.target is None else len(self.target.classes)

    @cached_property
    def _frame(self) -> tuple[Floats, float, Sample]:
        """The mean, the typical deviation from it, and the rows in those units, for float32."""
        if self.drawn is not None:
            return self.drawn._frame
        labelling = self.targets, self.n_classes, self.weights, self.groups
        if self.is_sparse:
            return np.zeros(self.points.shape[1]), 1.0, Sample.of(self.points, *labelling)
        centre = self.weights @ self.points / self.weights.sum()
        deviations = self.points - centre
        if self.out_of_fold is not None:
            rates = np.equal(self.encoder.roles, "rate")
            deviations[:, rates] = self.out_of_fold - centre[rates]
        reach = max(deviations.max(), -deviations.min()) or 1.0
        deviations /= reach
        unit = np.linalg.norm(deviations.ravel("K")) / np.sqrt(deviations.size) or 1.0
        deviations /= unit
        return centre, float(reach * unit), Sample.of(deviations, *labelling)

    @property
    def sample(self) -> Sample:
        """The rows as the core wants them."""
        return self._frame[2]

    @property
    def centre(self) -> Floats:
        """The point of the scaled space that is the origin of `sample`."""
        return self._frame[0]

    @property
    def unit(self) -> float:
        """The length in the scaled space that is 1 in `sample`."""
        return self._frame[1]

    def to_core(self, points: Floats) -> Floats:
        """Map points of the scaled space to that of `sample`."""
        return (points - self.centre) / self.unit

    def from_core(self, points: Floats) -> Floats:
        """Invert `to_core`."""
        return points * self.unit + self.centre

    @cached_property
    def probe(self) -> Ints:
        """A few thousand rows, enough to tell which clusters of two partitions correspond."""
        count = len(self.weights)
        return np.random.default_rng(0).choice(count, min(count, 4000), replace=False)

    def require_distinct(self, n_clusters: int, what: str = "clusters") -> None:
        """Refuse more clusters than there are different rows to fill them."""
        some = self.probe[: 4 * n_clusters]
        for rows in (some[self.weights[some] > 0], self.weights > 0):
            points = self.points[rows]
            if self.is_sparse:
                points = points @ np.random.default_rng(0).random(points.shape[1])
                points = points[points != 0]
            distinct = len(pd.DataFrame(points).drop_duplicates())
            if distinct >= n_clusters:
                return
        raise ValueError(
            f"{n_clusters:,} {what} were asked for, but training has only {distinct:,} distinct "
            f"row{'s' * (distinct != 1)} (n_samples={len(self.weights)}). Ask for fewer clusters."
        )

    @cached_property
    def _state(self) -> list[xr.Dataset]:
        parts = [part.to_dataset() for part in (self.encoder, self.target) if part is not None]
        return [*parts, xr.Dataset(self.treatments)]

    def result(
        self, prototypes: Floats, labels: Ints, dim: str = "cluster", *extra: xr.Dataset
    ) -> xr.Dataset:
        """Describe a partition of these rows, with all that is needed to encode new ones."""
        count = len(prototypes)
        scaler = self.encoder.scaler
        values = self.points if scaler.projection else self.raw
        centroids = group_means(values, labels, count, self.weights)
        if scaler.projection:  # a mean of longitudes would be wrong across the date line
            centroids = scaler.inverse(centroids)
        variables: dict[Any, Any] = {
            "prototypes": ((dim, "feature"), prototypes),
            "centroids": ((dim, "feature"), centroids),
            "sizes": (dim, np.bincount(labels, self.weights, count)),
            "labels": ("row", labels if self.blank is None else np.where(self.blank, -1, labels)),
        }
        if self.target is not None:
            table = contingency(labels, self.targets, (count, self.n_classes), self.weights)
            variables["contingency"] = ((dim, "category"), table)
        return self.described(xr.Dataset(variables, {dim: np.arange(count)}), *extra)

    def described(self, *parts: xr.Dataset) -> xr.Dataset:
        """Join Datasets, whose labels are known to agree, with the state of the encoders."""
        variables: dict[Any, Any] = {}
        coords: dict[Any, Any] = {}
        attrs: dict[Any, Any] = dict(self.attrs)
        for part in (*parts, *self._state):
            variables |= {name: part.variables[name] for name in part.data_vars}
            coords |= {name: (part[name].dims, part.variables[name].values) for name in part.coords}
            attrs |= part.attrs
        return xr.Dataset(variables, coords, attrs)


def wrapped(X: Any, y: Any, geometry: str, column_dim: str = "") -> Table:
    """Wrap X as the cells of this geometry take it."""
    along = y if getattr(y, "ndim", 0) == 1 or getattr(X, "ndim", 0) > 2 else None
    return (as_table if geometry == "euclidean" else as_documents)(X, along, column_dim)


def group_means(values: Floats, labels: Ints, count: int, weights: Floats) -> Floats:
    """Return each group's weighted mean of the values that are not NaN; NaN if there are none."""
    sums = Sums()
    sums.add_means("", values, labels, count, weights)
    return sums.means("")


def _restates(column: pd.Series | None, target: pd.Series) -> bool:
    """Tell whether a column has the target's value wherever both have one."""
    if column is None:
        return False
    both = column.notna().to_numpy() & target.notna().to_numpy()
    return bool(np.all(column[both].to_numpy(object) == target[both].to_numpy(object)))


def _require_two_classes(target: Target, labels: Labels) -> None:
    present = np.flatnonzero(
        np.bincount(labels[labels >= 0] if isinstance(labels, np.ndarray) else labels.indices)
    )
    if len(present) == 0:
        raise ValueError(f"The target {target.name!r} has no values: every label is blank.")
    if len(present) == 1:
        raise ValueError(
            f"The target {target.name!r} has only one class, so there is nothing to tell apart. "
            "Choose a column with at least two different values."
        )
