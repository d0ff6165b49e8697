"""The one object behind the explorer, the command line, the report and the plots."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np
import xarray as xr

from dcviz.analysis.describe import maps
from dcviz.analysis.describe.atlas import Atlas, Outlines
from dcviz.analysis.describe.regions import colouring
from dcviz.analysis.plan import Method
from dcviz.analysis.rows import Rows
from dcviz.analysis.study import Evidence, Study
from dcviz.core.metric.lattice import Lattice
from dcviz.core.stats.numbering import order_by_class, order_like
from dcviz.core.types import Floats, Ints
from dcviz.data.geography import PLANAR
from dcviz.data.source import Source
from dcviz.data.target import Target

N_COLOURS = 80
# Enough to tell any region from its neighbours, and all among the colours that are safest.
_MAP_COLOURS = 9


def colour_index(clusters: Any) -> np.ndarray:
    """Return each cluster's usual position in the palette, as bytes, which are quick to send."""
    return (np.asarray(clusters) % N_COLOURS).astype(np.uint8)


class CoursePoint(NamedTuple):
    """A moment of training. One that nobody watched has its `model` in place of a verdict."""

    seconds: float
    stage: str
    verdict: Evidence | None
    model: Any = None


class TradeOffPoint(NamedTuple):
    """One fit on the trade-off curve. It is not `settled` if it was cut short."""

    compactness: float
    score: float
    settled: bool = True


@dataclass(frozen=True, eq=False)
class Inputs:
    """The user's table, and what was decided about it before any fit.

    `unused` has the columns that are left out by default, each with its reason, and `restating`
    the features that give the target away.
    """

    source: Source
    method: Method
    boundary: Any
    unused: Mapping[str, str]
    restating: Sequence[str]


@dataclass(frozen=True, eq=False)
class Result:
    """A model, the label that it gives each row of a study, and what is known of its worth.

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
    verdict, baseline
        The score on unseen rows, and the result of ignoring the target; None until known.
    compactness
        The share of the scaled features' variance that lies between the cells.
    twin
        If the model saw all rows, the result of the same settings with some rows held out.
    evidence
        The analyses that have been run on this partition, by their names in `ANALYSES`.
    trade_off
        The fits so far that differ only in `trade_off_setting`, by its value.
    settings, course, done
        What was asked for, the moments of training so far, and whether it has ended.
    rows, given
        The input that the study encodes, and its `inputs`. Only a `Pipeline` sets them.
    """

    study: Study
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
    verdict: Evidence | None = None
    baseline: "Result | None" = None
    compactness: float = np.nan
    twin: "Result | None" = None
    evidence: dict[str, xr.Dataset] = field(default_factory=dict)
    trade_off: Mapping[float, TradeOffPoint] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)
    course: tuple[CoursePoint, ...] = ()
    done: bool = True
    rows: Rows | None = None
    given: Inputs | None = None

    @classmethod
    def of(cls, study: Study, model: Any) -> Self:
        """Take a model of the study's training rows as it stands."""
        study = study.under(model)
        cells, count = study.labels(model), len(_prototypes(model))
        return cls(study, model.frozen(), cells, cells, count, colour_index(np.arange(count)))

    @classmethod
    def of_fit(cls, study: Study, model: Any) -> Self:
        """Fit a model to the study's training rows, or of very many to their sample."""
        for _ in model.iter_prepared(replace(study.training, whole=None)):
            pass
        return cls.of(study, model)

    @classmethod
    def of_model(
        cls,
        model: Any,
        X: Any,
        y: Any = None,
        weights: Any = None,
        *,
        groups: Any = None,
        n_regions: int = maps.N_REGIONS,
        boundary: Any = None,
    ) -> Self:
        """Apply a fitted model to any rows."""
        study, X = Study.of_model(model, X, y, weights, groups)
        result = cls.of(study, model)
        if result.is_map:
            informative = bool(model.result_.attrs.get("density_informative", True))
            return result.with_regions(n_regions, maps.Lens.of(model.space, study, informative))
        if result.is_geographic:
            return result.with_outlines(Atlas.of(result.encoder.scaler, study.points, X, boundary))
        return result

    # What kind of result this is, and its parts. Views ask here, and look into no model.

    @property
    def is_map(self) -> bool:
        """Whether the cells are the units of a lattice."""
        return "grid_x" in self.model.result_.coords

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
        return self.study.paired is not None

    @property
    def is_documents(self) -> bool:
        """Whether the features are words."""
        return self.study.training.is_sparse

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
    def prototypes(self) -> Floats:
        """Each cell's prototype, in the scaled space."""
        return _prototypes(self.model)

    @property
    def lattice(self) -> Lattice:
        """The units of a map."""
        return self.model.grid

    @property
    def training_table(self) -> Floats | None:
        """The cells by classes of the rows that the model was fitted to, if they had a target."""
        state = self.model.result_
        return state["contingency"].values if "contingency" in state else None

    @property
    def strategy(self) -> str | None:
        """The name of the strategy that made the clusters, if the method has several."""
        return self.model.result_.attrs.get("strategy")

    @property
    def encoder(self) -> Any:
        """What turned the columns into features."""
        return self.study.training.encoder

    @property
    def target(self) -> Target:
        """The variable that the partition is about."""
        if self.study.training.target is None:
            raise ValueError("This needs a model that was fitted with y.")
        return self.study.training.target

    @property
    def class_names(self) -> list[str]:
        """The target's classes as text; none for a model that was fitted without y."""
        target = self.study.training.target
        return [] if target is None else [str(name) for name in target.classes]

    @property
    def described(self) -> Study:
        """The side whose features describe the groups: the paired columns, if there are any."""
        return self.study.paired or self.study

    @property
    def described_features(self) -> list[str]:
        """The names of that side's features."""
        return list(self.described.training.encoder.features)

    @property
    def group_name(self) -> str:
        """What a group is called."""
        return "cluster" if self.atlas is None and self.regions is None else "region"

    @property
    def inputs(self) -> Inputs:
        """The user's table, of a result that a pipeline made."""
        assert self.given is not None
        return self.given

    @property
    def held_out(self) -> "Result":
        """The fit whose unseen rows the verdict comes from. Only evaluation needs it."""
        return self.twin or self

    @property
    def score(self) -> float:
        """The verdict's bits per unseen row, or NaN."""
        return np.nan if self.verdict is None else self.verdict.score

    def table(self) -> Floats:
        """Return the weighted count of all rows by group and class."""
        return self.study.table(self.labels, self.n_clusters)

    def same_partition(self, other: "Result | None") -> bool:
        """Tell whether two results differ only in what is known about them."""
        return other is not None and self.labels is other.labels and self.model is other.model

    def differs_only_in(self, settings: dict[str, Any], *names: str) -> bool:
        """Tell whether the result was made with these `settings`, but for the named ones."""
        ignored = dict.fromkeys(names)
        return self.settings | ignored == settings | ignored

    def scored(self) -> Self:
        """Add the verdict of the rows that the study holds out, and the compactness."""
        count = len(self.prototypes)
        compactness = self.study.compactness(self.cells, count) if self.is_clustering else np.nan
        verdict = self.study.evidence(self.cells, count)
        return replace(self, verdict=verdict, compactness=compactness)

    def with_outlines(self, atlas: Atlas, before: "Result | None" = None) -> Self:
        """Give the clusters shapes, and their colours from `before` unless a neighbour has it."""
        outlines = atlas.outlines(self.prototypes, self.labels)
        wished = np.arange(self.n_clusters) % _MAP_COLOURS
        if before is not None:
            wished[: before.n_clusters] = before.colours[: self.n_clusters]
        colours = colouring(outlines.neighbours, wished, _MAP_COLOURS).astype(np.uint8)
        return replace(self, colours=colours, atlas=atlas, outlines=outlines)

    def with_regions(self, count: int, lens: maps.Lens, before: "Result | None" = None) -> Self:
        """Join a map's units into regions, numbered as far as possible as they were `before`."""
        regions, shown = maps.regions(self.model, count), self.study.shown
        count = int(regions.max()) + 1
        if before is not None and len(before.study.shown) == len(shown):
            earlier = before.labels[before.study.shown]
            regions = np.argsort(order_like(regions[self.cells[shown]], count, earlier))[regions]
        elif self.training_table is not None:
            table = (regions == np.arange(count)[:, None]) @ self.training_table
            regions = np.argsort(order_by_class(table))[regions]
        labels = regions[self.cells]
        return replace(
            self, labels=labels, n_clusters=count, regions=regions, lens=lens, evidence={}
        )


def _prototypes(model: Any) -> Floats:
    return np.asarray(model.result_["prototypes"].values)
