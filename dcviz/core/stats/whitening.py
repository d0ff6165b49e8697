"""Whitening by the within-class covariance: DC's preconditioner and its yardstick of sharpness."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import chdtrc
from sklearn.utils.extmath import randomized_svd

from dcviz.core.kernel.sample import Sample
from dcviz.core.types import Floats, Mask

# Past this many rows and columns, only the leading axes of the covariance are whitened.
_EXACT_AXES = 400
_LEADING_AXES = 100


@dataclass(frozen=True)
class Whitener:
    """The map z = (x · scale) S, where S is symmetric, stored as a few axes and a remainder."""

    scale: Floats
    axes: Floats
    gains: Floats
    other_gain: float

    @classmethod
    def plain(cls, scale: Floats) -> "Whitener":
        """Return the whitener that only scales the columns."""
        return cls(scale, np.zeros((len(scale), 0)), np.zeros(0), 1)

    def _stretch(self, vectors: Floats, power: int) -> Floats:
        rest = self.other_gain**power
        flat = vectors.reshape(-1, vectors.shape[-1])
        along = (flat @ self.axes) * (self.gains**power - rest)
        return (rest * flat + along @ self.axes.T).reshape(vectors.shape)

    def whiten(self, points: Floats) -> Floats:
        """Map points, or gradients by normals, into the whitened space."""
        return self._stretch(points * self.scale, 1)

    def to_normals(self, whitened: Floats) -> Floats:
        """Return the w for which w·x equals ``whitened``·z."""
        return self._stretch(whitened, 1) * self.scale

    def unwhiten(self, gradient: Floats) -> Floats:
        """Carry a gradient back through `from_normals`."""
        return self._stretch(gradient, -1) / np.where(self.scale > 0, self.scale, np.inf)

    def from_normals(self, normals: Floats) -> Floats:
        """Invert `to_normals`, dropping the columns that have no scale."""
        return self._stretch(normals / np.where(self.scale > 0, self.scale, np.inf), -1)


class Scatter:
    """How a sample's labelled rows spread within and between classes."""

    def __init__(self, sample: Sample) -> None:
        labelled = slice(sample.n_labelled)
        self._points = sample.points[labelled]
        present, starts, self._classes = np.unique(
            sample.classes[labelled], return_index=True, return_inverse=True
        )
        self._weights = sample.weights[labelled] / sample.weights[labelled].sum()
        sums = np.add.reduceat(sample.weighted_x[labelled], starts, dtype=np.float64)
        means = sums[:, :-1] / sums[:, -1:]
        shares = sample.class_weights[present] / sample.class_weights.sum()
        self.between = (means - shares @ means) * np.sqrt(shares)[:, None]
        self._within = self._points - means.astype(np.float32)[self._classes]
        self._within *= np.sqrt(self._weights, dtype=np.float32)[:, None]
        self._explained = np.sum(self.between**2, axis=0)
        self._variance = self._explained + np.einsum("ij,ij->j", self._within, self._within)
        self.varying: Mask = np.ptp(self._points, axis=0) > 0
        self._spectra: dict[bytes, tuple[Floats, Floats]] = {}

    @cached_property
    def relevant(self) -> Mask:
        """The columns that are significant at 5% for all together, or else the nearest to it."""
        return np.asarray(self.p_values <= max(self.p_values.min(), 0.05 / len(self.p_values)))

    @cached_property
    def p_values(self) -> Floats:
        """For each column, the smaller p-value of equal means and of equal histograms by class."""
        n_rows, n_columns = self._points.shape
        n_classes = len(self.between)
        explained = self._explained / np.where(self.varying, self._variance, np.inf)
        n_effective = 1 / np.sum(self._weights**2)
        by_mean = chdtrc(max(n_classes - 1, 1), n_effective * explained)

        n_bins = int(np.clip(n_rows / (20 * n_classes), 2, 8))
        some = self._points[:: max(n_rows // 1000, 1)]
        edges = np.sort(some, axis=0)[np.arange(1, n_bins) * len(some) // n_bins]
        starts = np.searchsorted(self._classes, np.arange(n_classes))
        above = [np.add.reduceat(self._points > edge, starts, dtype=np.int32) for edge in edges]
        sizes = np.bincount(self._classes)[:, None]
        table = -np.diff([np.tile(sizes, n_columns), *above], axis=0, append=0)
        expected = table.sum(axis=1, keepdims=True) * sizes / n_rows
        # Cells that expect under one row would turn a single row of a rare class into evidence.
        statistic = np.sum((table - expected) ** 2 / np.maximum(expected, 1), axis=(0, 1))
        by_histogram = chdtrc(max((n_bins - 1) * (n_classes - 1), 1), statistic)

        return np.where(self.varying, np.minimum(by_mean, by_histogram), np.inf)

    def whitener(self, shrinkage: float, screened: bool = False, plainness: float = 0) -> Whitener:
        """Build a whitener.

        Parameters
        ----------
        shrinkage
            Share of the covariance that is replaced by a multiple of the identity.
        screened
            Leave out the columns that are not `relevant`.
        plainness
            How far to go back to the Euclidean metric, in which compactness is measured.
        """
        spread = np.sqrt(np.where(self.varying, self._variance, 1))
        # A rare flag is stretched to unit variance only if it says something about the classes.
        other = 0 if screened else self.varying / np.maximum(spread, np.median(spread))
        scale = (1 - plainness) * np.where(self.relevant, 1 / spread, other) + plainness
        if scale.tobytes() not in self._spectra:
            self._spectra[scale.tobytes()] = _spectrum(self._within, scale)
        variances, axes = self._spectra[scale.tobytes()]

        n_used = int(np.count_nonzero(scale))
        within = float(np.sum((self._variance - self._explained) * scale**2))
        # Classes may have no spread at all, as when the columns are all categorical.
        mean = max(within, 0.02 * float(self._variance @ scale**2), 1e-12) / n_used
        other_variance = max(within - variances.sum(), 0) / max(n_used - len(variances), 1)
        kept = (1 - shrinkage) * (1 - plainness)
        gains = (kept * np.append(variances, other_variance) + (1 - kept) * mean) ** -0.5
        return Whitener(scale, axes, gains[:-1], float(gains[-1]))


def _spectrum(within: Floats, scale: Floats) -> tuple[Floats, Floats]:
    """Return the variances and axes of the scaled residuals `within`."""
    used = np.flatnonzero(scale)
    scaled = within[:, used] * scale[used].astype(np.float32)
    if len(used) <= min(len(scaled), _EXACT_AXES):
        variances, vectors = np.linalg.eigh((scaled.T @ scaled).astype(np.float64))
    else:
        count = min(*scaled.shape, _LEADING_AXES)
        _, roots, rows = randomized_svd(scaled, count, n_iter=1, random_state=0)
        variances, vectors = roots.astype(np.float64) ** 2, rows.T
    axes = np.zeros((len(scale), len(variances)))
    axes[used] = vectors
    return np.maximum(variances, 0), axes
