"""One partition of all of a table's rows: what views draw, and what exports write."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from dcviz.analysis.describe import maps
from dcviz.analysis.describe.atlas import Atlas, Outlines
from dcviz.analysis.describe.regions import colouring
from dcviz.analysis.study import Evidence, Study
from dcviz.core.stats.numbering import order_by_class, order_like
from dcviz.core.types import Ints

N_COLOURS = 80
_MAP_COLOURS = 9


def colour_index(clusters: Any) -> np.ndarray:
    """Return each cluster's usual position in the palette, as bytes, which are quick to send."""
    return (np.asarray(clusters) % N_COLOURS).astype(np.uint8)


@dataclass(frozen=True, eq=False)
class Fit:
    """A model, with the label that it gives each row of a study.

    Attributes
    ----------
    cells
        Each row's label under the model, which is what `evidence` scores.
    labels, n_clusters
        The groups that views show: the same, unless a map's units are joined into `regions`.
    colours
        Each group's position in the palette.
    atlas, outlines
        For a geographic model, the rows' places and the groups' shapes.
    lens
        For a self-organizing map, the pure Fisher metric.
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

    @classmethod
    def of(cls, study: Study, model: Any) -> Self:
        """Take the model as it stands."""
        study = study.under(model)
        cells, count = study.labels(model), len(model.result_["prototypes"])
        return cls(study, model.frozen(), cells, cells, count, colour_index(np.arange(count)))

    @classmethod
    def of_model(cls, model: Any, X: Any, y: Any = None, weights: Any = None, **view: Any) -> Self:
        """Apply a fitted model to any rows. `view` is `n_regions`, `boundary` or `groups`."""
        study, X = Study.of_model(model, X, y, weights, view.get("groups"))
        fit = cls.of(study, model)
        if "grid_x" in model.result_.coords:
            lens = maps.Lens.of(
                model.space, study, bool(model.result_.attrs.get("density_informative", 1))
            )
            return fit.grouped(view.get("n_regions", maps.N_REGIONS), lens)
        if (scaler := study.training.encoder.scaler).projection:
            return fit.mapped(Atlas.of(scaler, study.points, X, view.get("boundary")))
        return fit

    @cached_property
    def evidence(self) -> Evidence:
        """What the cells say about the target, on the study's scoring rows."""
        return self.study.evidence(self.cells, len(self.model.result_["prototypes"]))

    @cached_property
    def compactness(self) -> float:
        """The share of the scaled features' variance that lies between the cells."""
        return self.study.compactness(self.cells, len(self.model.result_["prototypes"]))

    @property
    def group_name(self) -> str:
        """What a group is called."""
        return "cluster" if self.atlas is None and self.regions is None else "region"

    def mapped(self, atlas: Atlas, before: "Fit | None" = None) -> Self:
        """Give the clusters shapes, and their colours from `before` unless a neighbour has it."""
        outlines = atlas.outlines(self.model.result_["prototypes"].values, self.labels)
        wished = np.arange(self.n_clusters) % _MAP_COLOURS
        if before is not None:
            wished[: before.n_clusters] = before.colours[: self.n_clusters]
        colours = colouring(outlines.neighbours, wished, _MAP_COLOURS).astype(np.uint8)
        return replace(self, colours=colours, atlas=atlas, outlines=outlines)

    def grouped(self, count: int, lens: maps.Lens, before: "Fit | None" = None) -> Self:
        """Join a map's units into regions, numbered as far as possible as they were `before`."""
        regions = maps.regions(self.model, count)
        count, labels = int(regions.max()) + 1, regions[self.cells]
        if before is not None and len(before.study.shown) == len(shown := self.study.shown):
            regions = np.argsort(
                order_like(labels[shown], count, before.labels[before.study.shown])
            )[regions]
        elif "contingency" in self.model.result_:
            table = (regions == np.arange(count)[:, None]) @ self.model.result_[
                "contingency"
            ].values
            regions = np.argsort(order_by_class(table))[regions]
        return replace(
            self, labels=regions[self.cells], n_clusters=count, regions=regions, lens=lens
        )
