"""A model applied to rows: the part of a result that needs no verdict."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from dcviz.analysis.describe.atlas import Atlas, Outlines
from dcviz.core.metric.lattice import Lattice
from dcviz.core.stats.numbering import predecessors
from dcviz.core.types import Floats, Ints, Mask
from dcviz.data.geography import PLANAR
from dcviz.data.target import Target
from dcviz.models.partitions import MapUnits
from dcviz.models.rows import EncodedRows


@dataclass(frozen=True, eq=False)
class Labelling:
    """A model, and the label that it gives each row. Views ask here, and look into no model.

    Attributes
    ----------
    cells
        Each row's label under the model, which is what the verdict scores.
    labels, n_clusters, colours
        The groups that views show, and their positions in the palette. They are the cells, unless
        a map's units are joined into `regions`.
    atlas, outlines
        For a geographic model, the rows' places and the groups' shapes.
    sampled
        If this is a preview on some of a large table's rows, their positions.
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
    sampled: Ints | None = None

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
    def positions(self) -> Ints:
        """Where each row is in the whole table."""
        return np.arange(len(self.rows)) if self.sampled is None else self.sampled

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

    def table(self) -> Floats:
        """Return the weighted count of all rows by group and class."""
        return self.rows.table(self.labels, self.n_clusters)

    def same_partition(self, other: "Labelling | None") -> bool:
        """Tell whether two results differ only in what is known about them."""
        return other is not None and self.labels is other.labels and self.model is other.model

    def labels_in(self, other: "Labelling") -> tuple[Ints, Ints]:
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

    def predecessors(self, before: "Labelling") -> Ints:
        """Return the group of an earlier result that each one continues, or -1 if it is new."""
        labels, earlier = self.labels_in(before)
        return predecessors(labels, self.n_clusters, earlier)
