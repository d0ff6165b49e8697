"""Strategies that fit each cell's plane freely, under a prior, and find prototypes afterwards."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from dcviz.core.dc.parametrization import closest_voronoi
from dcviz.core.kernel.memberships import nearest, winners
from dcviz.core.kernel.sample import Sample
from dcviz.core.stats import logistic
from dcviz.core.types import Floats, Ints

# Planes are tilted by this share of their length, unless prototypes put all but this share of the
# rows in the right cell without.
_TILT, _MISPLACED = 0.003, 0.005
# So many rows are enough to measure that share.
_CHECKED_ROWS = 1500
# A few wild values would hold back a whole coefficient. So for the fit, this share of the rows at
# each end of a column is drawn in to the next value.
_WILD_SHARE = 0.001


def _winsorized(points: Floats) -> Floats:
    if (count := int(_WILD_SHARE * len(points))) == 0:
        return points
    ordered = np.array(points.T, order="C")
    ordered.sort(axis=1)
    return np.asarray(np.clip(points, ordered[:, count], ordered[:, -1 - count]))


@dataclass(frozen=True)
class Standardized:
    """A sample's labelled rows in the units that priors on planes have, and the way back.

    Its weights add up to at most the count of the rows, so that a subsample is not taken for
    the evidence of a whole table.
    """

    original: Sample
    sample: Sample
    to_original: Floats

    @classmethod
    def of(cls, sample: Sample, columns: Ints | slice = slice(None)) -> Self:
        """Standardize some columns of the labelled rows."""
        sample = sample.labelled()
        weights = sample.weights / max(sample.weights.mean(), 1)
        x, to_columns = logistic.standardized(_winsorized(sample.points[:, columns]), weights)
        to_original = np.zeros((x.shape[1], sample.x.shape[1]))
        to_original[:, np.append(np.arange(sample.points.shape[1])[columns], -1)] = to_columns
        return cls(sample, replace(sample, x=x, weights=weights), to_original)

    @cached_property
    def _checked(self) -> Sample:
        return self.original.subsample(_CHECKED_ROWS, np.random.default_rng(0))

    @cached_property
    def _quiet_axes(self) -> Floats:
        """The principal axes of the columns in use, from that of least variance."""
        varying = np.flatnonzero(self.to_original[:, :-1].any(axis=0))
        points = self.original.points.take(varying, axis=1)
        points -= points.mean(axis=0)
        axes = np.zeros((len(varying), self.original.points.shape[1]))
        axes[:, varying] = np.linalg.eigh((points.T @ points).astype(np.float64))[1].T
        return axes

    def prototypes(self, planes: Floats) -> Floats:
        """Return one start's prototypes whose cells are those of `planes`, less any empty ones.

        Prototypes can give planes any offsets only if their normals are independent. Those of
        parallel bands are not, so they are tilted a little, along the directions in which the
        rows vary least. With more cells than features plus one, the match may stay rough.
        """
        rows, planes = self.original, planes @ self.to_original
        sums = rows.cell_sums(planes[None])
        filled = sums[0, :, -1] > 0
        planes, sums, some = planes[filled], sums[:, filled], self._checked.points
        if len(planes) == 1:
            return np.zeros((1, 1, rows.points.shape[1]))
        labels = winners(planes, some)

        def matched(planes: Floats) -> tuple[float, Floats]:
            prototypes = closest_voronoi(planes[None], sums, exact=True)
            return float(np.mean(nearest(prototypes[0], some) != labels)), prototypes

        straight = matched(planes)
        if straight[0] <= _MISPLACED:
            return straight[1]
        axes = self._quiet_axes[: len(planes)]
        length = np.sqrt(planes[:, :-1].var(axis=0).sum())
        planes[: len(axes), :-1] += _TILT * length * axes
        return min(straight, matched(planes), key=lambda match: match[0])[1]
