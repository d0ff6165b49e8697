"""What estimators share whose y is a second table. The clusters of that table are its types."""

from typing import Any

import numpy as np
import xarray as xr

from dcviz.core.kernel.memberships import nearest
from dcviz.core.stats.scores import contingency
from dcviz.core.types import Floats, Ints
from dcviz.data.chunks import is_lazy
from dcviz.data.encoder import Encoder
from dcviz.data.table import Table
from dcviz.data.target import Target
from dcviz.data.validation import as_paired
from dcviz.models import results
from dcviz.models.clusterer import Clusterer
from dcviz.models.out_of_core import passes
from dcviz.models.partitions import VoronoiCells
from dcviz.models.preparation import encode_like, join
from dcviz.models.rows import EncodedRows

_Y = "y_"


class PairedClusterer(Clusterer):
    """An estimator that keeps Y's side in its `result_` too, under names that begin ``y_``."""

    @property
    def labels_y_(self) -> Ints:
        """The cluster of each training row's Y."""
        return self.result_["y_labels"].values

    @property
    def _y_state(self) -> xr.Dataset:
        """Y's part of `result_`, under the names that X's has."""
        result = self.result_
        side = result[[name for name in result.data_vars if str(name).startswith(_Y)]]
        side = side.rename({name: str(name)[len(_Y) :] for name in side.variables})
        attrs = {
            name[len(_Y) :]: value for name, value in result.attrs.items() if name.startswith(_Y)
        }
        return side.drop_attrs().assign_attrs(attrs)

    def predict_y(self, Y: Any) -> Any:
        """Return the cluster of each row of Y.

        Parameters
        ----------
        Y : DataFrame, array, DataArray or Dataset of shape (rows, columns)

        Returns
        -------
        ndarray or DataArray of shape (rows,)
            -1 where the row has no values.

        Examples
        --------
        >>> import dcviz
        >>> from sklearn.datasets import load_iris
        >>> X, y = load_iris(return_X_y=True)
        >>> dcviz.AssociativeClustering(3).fit(X[:, :2], X[:, 2:]).predict_y(X[:, 2:]).shape
        (150,)
        """
        if not self._pairs:
            raise ValueError("This model was fitted to a target, not a table, so it has no types.")
        side = self._sides()[1]
        if not is_lazy(Y):
            Y = as_paired(Y, None, side.encoder.column_dim)
        elif isinstance(Y, xr.DataArray) and side.encoder.columns == [str(Y.name or "y")]:
            Y = Y.to_dataset(name=Y.name or "y")
        return self._by_row(Y, side, "y_cluster")

    def _sides(self) -> list[passes.Side]:
        if not self._pairs:
            return super()._sides()
        state = self._y_state
        encoder, cells = Encoder.from_dataset(state), VoronoiCells.from_dataset(state)
        return [*super()._sides(), passes.Side(encoder, cells, "Y's side of the model", _Y)]

    def _new_rows(self, table: Table, grow: bool = False) -> EncodedRows:
        rows = super()._new_rows(table)
        if not isinstance(table.y, Table):
            return rows
        paired = encode_like(self._y_state, table.y, "Y's side of the model")
        return rows.paired_with(paired)

    def _classified(self, rows: EncodedRows) -> EncodedRows:
        """The classes are the clusters of Y, called types."""
        if (paired := rows.paired) is None:
            return rows
        prototypes = self.result_["y_prototypes"].values
        types = np.where(paired.encoder.blank(paired.raw), -1, nearest(prototypes, paired.points))
        names = np.array([f"type {number}" for number in range(len(prototypes))], dtype=object)
        return rows.retargeted(Target("type", "category", names), types)


def along_first_axis(prototypes: Floats) -> Ints:
    """Return the order of some prototypes along the line on which they differ most."""
    axes = np.linalg.svd(prototypes - prototypes.mean(axis=0), full_matrices=False)[2]
    return np.argsort(prototypes @ axes[0])


def describe_types(
    paired: EncodedRows, prototypes: Floats, types: Ints, clusters: Ints, n_clusters: int
) -> xr.Dataset:
    """Describe Y's side, and how the other side's `clusters` differ in it."""
    side = results.describe_as_is(paired, VoronoiCells(prototypes), types)
    side["labels"].values = np.where(paired.encoder.blank(paired.raw), -1, types)
    side = side.rename({name: f"{_Y}{name}" for name in side.variables})
    side.attrs = {f"{_Y}{name}": value for name, value in side.attrs.items()}
    table = contingency(clusters, types, (n_clusters, len(prototypes)), paired.weights)
    joint = {
        "contingency": (("cluster", "y_cluster"), table),
        "profiles": (("cluster", "y_feature"), paired.means(paired.raw, clusters, n_clusters)),
    }
    return join(side, xr.Dataset(joint))
