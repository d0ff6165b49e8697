"""The one object behind the explorer, the command line, the report and the plots."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import xarray as xr

from dcviz.analysis.describe import maps
from dcviz.analysis.describe.atlas import Atlas, Outlines
from dcviz.analysis.describe.regions import colouring
from dcviz.analysis.describe.types import with_named_types
from dcviz.analysis.evaluation.cross_validation import CrossValidation, Validation
from dcviz.analysis.evaluation.estimates import estimate_rates
from dcviz.analysis.evaluation.evidence import Evidence
from dcviz.analysis.evaluation.quantity_estimates import estimate_quantity
from dcviz.analysis.plan import Method
from dcviz.core.metric.lattice import Lattice
from dcviz.core.stats.numbering import jaccard, order_by_class, order_like, predecessors
from dcviz.core.types import Floats, Ints, Mask
from dcviz.data.columns import Columns
from dcviz.data.geography import PLANAR
from dcviz.data.schema.dependence import Dependence
from dcviz.data.target import Target
from dcviz.data.treatment import Reason
from dcviz.data.validation import with_dependence
from dcviz.models.deployment import names_of
from dcviz.models.partitions import MapUnits
from dcviz.models.results import numbering
from dcviz.models.rows import EncodedRows

# The stages that follow a fit.
VALIDATING, COMPARING = "cross-validating", "comparing"
WORDING_SETTINGS = "cluster_names", "positive"
N_COLOURS = 80
# Enough to tell any region from its neighbours, and all among the colours that are safest.
_MAP_COLOURS = 9


def colour_index(clusters: Any) -> np.ndarray:
    """Return each cluster's usual position in the palette, as bytes, which are quick to send."""
    return (np.asarray(clusters) % N_COLOURS).astype(np.uint8)


class TradeOffPoint(NamedTuple):
    """One fit on the curve of information against compactness."""

    compactness: float
    score: float


class Status(NamedTuple):
    """How far the work on a result has come: the `number`-th of its run, after so many seconds."""

    stage: str = "done"
    seconds: float = 0
    number: int = 0


@dataclass(frozen=True, eq=False)
class Inputs:
    """The user's table, and what was decided about it before any fit.

    Attributes
    ----------
    left_out
        The columns that are not in use, and that have a reason not to be.
    recodings, giveaways
        The columns that follow from the target, in use or not; and features that all but
        determine it.
    """

    columns: Columns
    method: Method
    boundary: Any
    dependence: Dependence
    left_out: dict[str, Reason]
    recodings: Sequence[str]
    giveaways: Sequence[str]


@dataclass(frozen=True, eq=False)
class Result:
    """A model, the label that it gives each row, and what is known of its worth.

    Attributes
    ----------
    cells
        Each row's label under the model, which is what the verdict scores.
    labels, n_clusters, colours
        The groups that views show, and their positions in the palette. They are the cells, unless
        a map's units are joined into `regions`.
    atlas, outlines
        For a geographic model, the rows' places and the groups' shapes.
    lens
        For a self-organizing map, the pure Fisher metric.
    sampled
        If this is a preview on some of a large table's rows, their positions.
    trained
        Whether the model was fitted to these rows, whose rates then flatter it.
    folds, validation, baseline
        The table's splits, the model's fits to them, and how a fit that ignores the target does.
    expected
        Until there is a validation, the verdict of the last settings, to shrink rates by.
    analyses
        Those that have been run on this partition, by their names in `ANALYSES`.
    trade_off
        The fits so far that differ only in `trade_off_setting`, by its value.
    settings, status
        What was asked for, and how far the work has come.
    given
        The `inputs`, which only a `Pipeline` sets.
    """

    rows: EncodedRows
    model: Any
    cells: Ints
    labels: Ints
    n_clusters: int
    colours: Ints
    atlas: Atlas | None = None
    outlines: Outlines | None = None
    regions: Ints | None = None
    lens: maps.Lens | None = None
    sampled: Ints | None = None
    trained: bool = False
    folds: CrossValidation | None = None
    validation: Validation | None = None
    baseline: TradeOffPoint | None = None
    expected: Evidence | None = None
    analyses: dict[str, xr.Dataset] = field(default_factory=dict)
    trade_off: Mapping[float, TradeOffPoint] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)
    status: Status = field(default_factory=Status)
    given: Inputs | None = None

    @classmethod
    def of(cls, rows: EncodedRows, model: Any, trained: bool = False) -> Self:
        """Take a model as it stands, on rows that are encoded as it encodes them."""
        partition = model._partition()
        known = trained and model.result_.sizes["row"] == len(rows) and model.labels_.min() >= 0
        cells, count = model.labels_ if known else partition.label(rows), len(partition)
        colours = colour_index(np.arange(count))
        rows = with_named_types(model._classified(rows))
        return cls(rows, model.frozen(), cells, cells, count, colours, trained=trained)

    @classmethod
    def of_model(
        cls,
        model: Any,
        X: Any,
        y: Any = None,
        *others: Any,
        n_regions: int = maps.N_REGIONS,
        boundary: Any = None,
        dependent: bool = False,
    ) -> Self:
        """Apply a fitted model to the rows that it can place.

        `others` are as for ``fit``. With `dependent`, groups and time are also looked for as there.
        """
        table = model._new_table(X, y, *others)
        if dependent:
            table = with_dependence(table, located=bool(model.geographic))
        rows, placed = model._new_rows(table), None
        if rows.blank is not None and rows.blank.any():
            placed = np.flatnonzero(~rows.blank)
            rows, X = rows.take(placed), X.iloc[placed] if hasattr(X, "iloc") else None
        result = replace(cls.of(rows, model), sampled=placed)
        if result.is_map:
            informative = bool(model.result_.attrs.get("density_informative", True))
            lens = maps.Lens.of(result.partition.space, rows, informative)
            return result.with_regions(n_regions, lens)
        if result.is_geographic:
            return result.with_outlines(Atlas.of(result.encoder.scaler, rows.points, X, boundary))
        return result

    # What kind of result this is, and its parts. Views ask here, and look into no model.

    @cached_property
    def partition(self) -> Any:
        """The model's `Partition`."""
        return self.model._partition()

    @property
    def is_map(self) -> bool:
        """Whether the cells are the units of a lattice."""
        return isinstance(self.partition, MapUnits)

    @property
    def is_geographic(self) -> bool:
        """Whether the features are a location."""
        return bool(self.encoder.scaler.projection)

    @property
    def is_planar(self) -> bool:
        """Whether that location is on a plane, and not in degrees."""
        return bool(self.encoder.scaler.projection == PLANAR)

    @property
    def is_associative(self) -> bool:
        """Whether the classes are the clusters, called types, of a second set of columns."""
        return self.rows.paired is not None

    @property
    def is_documents(self) -> bool:
        """Whether the features are words."""
        return self.rows.is_sparse

    @property
    def is_clustering(self) -> bool:
        """Whether it is plain clusters about a target, which can be set against K-means."""
        return not (self.is_map or self.is_associative)

    @property
    def trade_off_setting(self) -> str:
        """The setting that trades information against compactness."""
        return "fisher_mix" if hasattr(self.model, "fisher_mix") else "vq_weight"

    @property
    def trade_off_value(self) -> float:
        """Where that setting stands."""
        name = self.trade_off_setting
        return float(self.settings.get(name, getattr(self.model, name, 0)))

    @property
    def lattice(self) -> Lattice:
        """The units of a map."""
        return self.partition.lattice

    @property
    def strategy(self) -> str | None:
        """The name of the strategy that made the clusters, if the method has several."""
        return self.model.result_.attrs.get("strategy")

    @property
    def encoder(self) -> Any:
        """What turned the columns into features."""
        return self.rows.encoder

    @property
    def target(self) -> Target:
        """The variable that the partition is about."""
        if self.rows.target is None:
            raise ValueError("This needs a model that was fitted with y.")
        return self.rows.target

    @property
    def class_names(self) -> list[str]:
        """The target's classes as text; none for a model that was fitted without y."""
        return [] if self.rows.target is None else [str(name) for name in self.target.classes]

    @property
    def described(self) -> EncodedRows:
        """The side whose features describe the groups: the paired columns, if there are any."""
        return self.rows.paired or self.rows

    @property
    def described_features(self) -> list[str]:
        """The names of that side's features."""
        return list(self.described.encoder.features)

    @property
    def names(self) -> list[str]:
        """The names that the user gave the groups, with "" for those that have none."""
        given = self.settings.get("cluster_names")
        if given is None and self.regions is None:
            return names_of(self.model.result_, self.n_clusters)
        return [(given or {}).get(group, "") for group in range(self.n_clusters)]

    @property
    def placed(self) -> Mask:
        """Which rows are in a group. A blank row is in none, whatever its entry in `labels`."""
        return np.ones(len(self.rows), bool) if self.rows.blank is None else ~self.rows.blank

    @property
    def sizes(self) -> Ints:
        """The number of rows in each group."""
        return np.bincount(self.labels[self.placed], minlength=self.n_clusters)

    @property
    def group_name(self) -> str:
        """What a group is called."""
        return "cluster" if self.atlas is None and self.regions is None else "region"

    @property
    def inputs(self) -> Inputs:
        """The user's table, of a result that a pipeline made."""
        assert self.given is not None
        return self.given

    # What it is worth.

    @property
    def done(self) -> bool:
        """Whether nothing more is to come."""
        return self.status.stage == "done"

    @property
    def settled(self) -> bool:
        """Whether the partition is final, though its verdict may still be to come."""
        return self.status.stage in ("done", VALIDATING, COMPARING)

    @property
    def verdict(self) -> Evidence | None:
        """What the cells say about the target on held-out rows; None until that is known."""
        return None if self.validation is None else self.validation.evidence

    @property
    def score(self) -> float:
        """The verdict's bits per held-out row, or NaN."""
        return np.nan if self.verdict is None else self.verdict.score

    @property
    def differs(self) -> bool:
        """Whether the groups may be shown to differ in the target: not if nothing was found."""
        evidence = self.verdict or self.expected
        return evidence is None or evidence.slope > 0

    def table(self) -> Floats:
        """Return the weighted count of all rows by group and class."""
        return self.rows.table(self.labels, self.n_clusters)

    @cached_property
    def cell_rates(self) -> xr.Dataset:
        """Each cell's rates for new rows: see `estimate_rates`."""
        evidence = self.verdict or self.expected
        return estimate_rates(self.rows, self.cells, self._reference_table(), evidence)

    @cached_property
    def rates(self) -> xr.Dataset:
        """Each group's rates for new rows: see `estimate_rates`."""
        if self.regions is None:
            return self.cell_rates
        table = (self.regions == np.arange(self.n_clusters)[:, None]) @ self._reference_table()
        return estimate_rates(self.rows, self.labels, table, self._groups_evidence)

    @cached_property
    def cell_estimates(self) -> xr.Dataset:
        """What each cell's new rows will have of a quantity: see `estimate_quantity`."""
        reference = (
            self.model._target_means()[:-1] if self.trained and self.sampled is None else None
        )
        evidence = self.verdict or self.expected
        return estimate_quantity(self.rows, self.cells, len(self.partition), evidence, reference)

    @cached_property
    def estimates(self) -> xr.Dataset:
        """The same of each group."""
        if self.regions is None:
            return self.cell_estimates
        return estimate_quantity(self.rows, self.labels, self.n_clusters, self._groups_evidence)

    @property
    def _groups_evidence(self) -> Evidence | None:
        if self._validated_groups is not None and self.differs:
            return self._validated_groups.evidence
        return self.verdict or self.expected

    @cached_property
    def stability(self) -> Floats | None:
        """Each group's mean Jaccard overlap with the likest in the folds' fits, once known."""
        if self._validated_groups is None or self.folds is None or not self._validated_groups.fits:
            return None
        probe, fits = self.folds.probe, self._validated_groups.fits
        labels, weights = self.labels[probe], self.rows.weights[probe]
        return np.mean([jaccard(labels, self.n_clusters, f.probe_labels, weights) for f in fits], 0)

    @cached_property
    def _validated_groups(self) -> Validation | None:
        if self.validation is None or self.regions is None:
            return self.validation
        return self.validation.grouped(lambda fit: maps.regions(fit._partition(), self.n_clusters))

    def _reference_table(self) -> Floats:
        own = self.model._reference_table() if self.trained else None
        return self.rows.table(self.cells, len(self.partition)) if own is None else own

    # Other results.

    def same_partition(self, other: "Result | None") -> bool:
        """Tell whether two results differ only in what is known about them."""
        return other is not None and self.labels is other.labels and self.model is other.model

    def differs_only_in(self, settings: dict[str, Any], *names: str) -> bool:
        """Tell whether the result was made with these `settings`, but for the named ones.

        Those that only change its wording never count.
        """
        ignored = dict.fromkeys([*names, *WORDING_SETTINGS])
        return self.settings | ignored == settings | ignored

    def labels_in(self, other: "Result") -> tuple[Ints, Ints]:
        """Return this result's labels and another's, of rows of the table that both have."""
        if self.sampled is None and other.sampled is None:
            rows = self.rows.probe
            return self.labels[rows], other.labels[rows]
        if other.sampled is None:
            return self.labels, other.labels[self.sampled]
        if self.sampled is None:
            return self.labels[other.sampled], other.labels
        _, here, there = np.intersect1d(self.sampled, other.sampled, return_indices=True)
        return self.labels[here], other.labels[there]

    def predecessors(self, before: "Result") -> Ints:
        """Return the group of an earlier result that each one continues, or -1 if it is new."""
        labels, earlier = self.labels_in(before)
        return predecessors(labels, self.n_clusters, earlier)

    def with_colours(self, before: "Result | None") -> Self:
        """Give each group the colour of the one that it continues, and a new one a spare colour."""
        if before is None:
            return self
        earlier = self.predecessors(before)
        colours = before.colours[earlier].astype(int)
        spare = np.setdiff1d(np.arange(len(colours) + before.n_clusters), colours[earlier >= 0])
        colours[earlier < 0] = spare[: np.count_nonzero(earlier < 0)]
        return replace(self, colours=colour_index(colours))

    def with_outlines(self, atlas: Atlas) -> Self:
        """Give the clusters shapes, and another colour where a neighbour has the same."""
        outlines = atlas.outlines(self.partition, self.labels)
        colours = colouring(outlines.neighbours, self.colours % _MAP_COLOURS, _MAP_COLOURS)
        return replace(self, colours=colours.astype(np.uint8), atlas=atlas, outlines=outlines)

    def with_regions(self, count: int, lens: maps.Lens, before: "Result | None" = None) -> Self:
        """Join a map's units into regions, numbered as far as possible as they were `before`."""
        regions = maps.regions(self.partition, count)
        count = int(regions.max()) + 1
        if before is not None:
            labels, earlier = replace(self, labels=regions[self.cells]).labels_in(before)
            regions = np.argsort(order_like(labels, count, earlier))[regions]
        elif self.rows.response is not None and np.any(self.rows.classes >= 0):
            regions = np.argsort(numbering(self.rows, regions[self.cells], count, None))[regions]
        elif (table := self.model._reference_table()) is not None:
            table = (regions == np.arange(count)[:, None]) @ table
            regions = np.argsort(order_by_class(table))[regions]
        groups: dict[str, Any] = {
            "labels": regions[self.cells],
            "n_clusters": count,
            "regions": regions,
        }
        colours = colour_index(np.arange(count))
        return replace(self, **groups, colours=colours, lens=lens, analyses={})
