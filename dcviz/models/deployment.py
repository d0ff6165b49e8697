"""What a fitted clustering offers once it is handed over."""

from typing import Self

import numpy as np
import xarray as xr

from dcviz.models.base import Estimator


def names_of(result: xr.Dataset, count: int) -> list[str]:
    """Return the names that the user gave the clusters, with "" for those that have none."""
    return result["names"].values.tolist() if "names" in result else [""] * count


class Deployable(Estimator):
    """An estimator whose clusters can be named."""

    def rename(self, names: dict[int, str]) -> Self:
        """Name clusters. The names are saved with the model; `predict` still returns numbers.

        Parameters
        ----------
        names : dict
            From cluster numbers to names. An empty name removes one.

        Returns
        -------
        self

        Examples
        --------
        >>> import dcviz
        >>> model = dcviz.DiscriminativeClustering(2).fit([[1], [3], [1], [3]], list("abab"))
        >>> model.rename({0: "Low"}).result_["names"].values.tolist()
        ['Low', '']
        """
        (dim,), count = self.result_["sizes"].dims, self.result_["sizes"].size
        own = np.array(names_of(self.result_, count), object)
        for cluster, name in names.items():
            if cluster not in range(count):
                raise ValueError(f"There is no cluster {cluster!r}: they are 0 to {count - 1}.")
            own[cluster] = " ".join(str(name).split())
        self._state = self.result_.assign(names=(dim, own))
        return self
