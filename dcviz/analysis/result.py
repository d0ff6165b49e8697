"""The one object behind the explorer, the command line, the report and the plots."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import xarray as xr

from dcviz.analysis.describe import maps
from dcviz.analysis.describe.atlas import Atlas
from dcviz.analysis.describe.regions import colouring
from dcviz.analysis.describe.types import with_named_types
from dcviz.analysis.evaluation.estimates import estimate_rates
from dcviz.analysis.evaluation.quantity_estimates import estimate_quantity
from dcviz.analysis.labelling import Labelling
from dcviz.analysis.plan import Method
from dcviz.analysis.roster import Roster
from dcviz.core.stats.numbering import jaccard, order_by_class, order_like
from dcviz.core.types import Floats
from dcviz.data.columns import Columns
from dcviz.data.schema.dependence import Dependence
from dcviz.data.treatment import Reason
from dcviz.data.validation import with_dependence
from dcviz.models.deployment import names_of
from dcviz.models.results import numbering
from dcviz.models.rows import EncodedRows
from dcviz.models.validation.cross_validation import CrossValidation, Validation
from dcviz.models.validation.evidence import Evidence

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
class Result(Labelling):
    """A `Labelling`, what is known of its worth, and how it came about.

    Attributes
    ----------
    lens
        For a self-organizing map, the pure Fisher metric.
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
    roster
        The names, groups and times of the whole table's rows, and any new rows to show.
    """

    lens: maps.Lens | None = None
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
    roster: Roster | None = None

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
    def names(self) -> list[str]:
        """The names that the user gave the groups, with "" for those that have none."""
        given = self.settings.get("cluster_names")
        if given is None and self.regions is None:
            return names_of(self.model.result_, self.n_clusters)
        return [(given or {}).get(group, "") for group in range(self.n_clusters)]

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
        return self.validation.grouped(lambda fit: maps.regions_of(fit, self.n_clusters))

    def _reference_table(self) -> Floats:
        own = self.model._reference_table() if self.trained else None
        return self.rows.table(self.cells, len(self.partition)) if own is None else own

    # Other results.

    def differs_only_in(self, settings: dict[str, Any], *names: str) -> bool:
        """Tell whether the result was made with these `settings`, but for the named ones.

        Those that only change its wording never count.
        """
        ignored = dict.fromkeys([*names, *WORDING_SETTINGS])
        return self.settings | ignored == settings | ignored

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
        regions = maps.regions_of(self.model, count)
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
