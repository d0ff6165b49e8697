"""The rows that the user has picked in a view."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from dcviz.analysis.result import Result
from dcviz.core.stats.numbering import predecessors
from dcviz.core.types import Mask


@dataclass(frozen=True, eq=False)
class Selection:
    """The rows that meet all of its conditions.

    One made by `cluster` or `classes` follows them through a retrain. `rows` is a mask of the
    whole table, also while a result is a preview on some of it.
    """

    cluster: int | None = None
    classes: tuple[int, ...] | None = None
    rows: Mask | None = None

    @classmethod
    def of_rows(cls, result: Result, chosen: Mask) -> Self | None:
        """Select these of a result's rows, or nothing if there are none."""
        if not chosen.any():
            return None
        if result.sampled is None:
            return cls(rows=chosen)
        rows = np.zeros(len(result.inputs.columns.table), bool)
        rows[result.sampled] = chosen
        return cls(rows=rows)

    @property
    def is_cluster(self) -> bool:
        """Whether it is one whole cluster."""
        return self.classes is None and self.rows is None

    def mask(self, result: Result) -> Mask:
        """Tell for each row of a result whether it is selected."""
        chosen = np.ones(len(result.labels), bool)
        if self.rows is not None:
            chosen &= self.rows if result.sampled is None else self.rows[result.sampled]
        if self.cluster is not None:
            chosen &= (result.labels == self.cluster) & result.placed
        if self.classes is not None:
            chosen &= np.isin(result.rows.classes, self.classes)
        return chosen

    def same_as(self, other: "Selection | None") -> bool:
        """Tell whether another selection has the same conditions."""
        return (
            other is not None
            and (self.cluster, self.classes) == (other.cluster, other.classes)
            and np.array_equal(np.asarray(self.rows), np.asarray(other.rows))
        )

    def carried(self, before: Result, after: Result) -> Self | None:
        """Return the selection after a retrain; None if its cluster or its classes are gone."""
        deciding = ("target", "event", "exposure", "outcome", "bins", "missing")
        same_classes = all(
            repr(before.settings.get(n)) == repr(after.settings.get(n)) for n in deciding
        )
        if self.classes is not None and not same_classes:
            return None
        if after.same_partition(before):
            return self
        carried = self
        if self.classes is not None and after.is_associative:  # each fit finds its own types
            types = [replace(own, labels=own.rows.classes + 1) for own in (after, before)]
            now, earlier = types[0].labels_in(types[1])
            continued = predecessors(now, after.rows.n_classes + 1, earlier)[1:] - 1
            kept = np.flatnonzero(np.isin(continued, self.classes))
            carried = replace(carried, classes=tuple(kept.tolist()))
        if self.cluster is not None:
            successors = np.flatnonzero(after.predecessors(before) == self.cluster)
            if len(successors) == 0:
                return None
            carried = replace(carried, cluster=int(successors[0]))
        return carried if carried.mask(after).any() else None
