"""Coordinates in which Voronoi prototypes are easy to optimise.

Free prototypes drift outward, which hardens the memberships until learning stops, and a border
is a badly conditioned function of them. So the optimiser moves the planes instead. Prototypes
m_k = t w_k + v have the logits w_k·x + b_k, with b_k = -t|w_k|²/2 - w_k·v. The coordinates are

- the normals w_k, whitened, and rescaled to a fixed length, which fixes the sharpness;
- a wish for each offset b_k, met as far as some shift v can meet it (wholly, if K ≤ d + 1);
- log t.

Every point of the chart is therefore an exact Voronoi partition. All arrays have a leading axis
of rival partitions, and the data is taken to be centred.
"""

from collections.abc import Callable

import numpy as np
from scipy.spatial.distance import cdist

from dcviz.core.stats.whitening import Whitener
from dcviz.core.types import Floats

# Ridges, relative to |w|². They bound how far v may go along directions the normals barely span.
_EXACT = 1e-8
_LOOSE = 1e-5

PullBack = Callable[[Floats, Floats | None], Floats]


def _centred(array: Floats) -> Floats:
    return array - array.sum(axis=1, keepdims=True) / array.shape[1]


def _squares(array: Floats) -> Floats:
    return np.einsum("skd,skd->sk", array, array)[..., None]


def _mean_square(array: Floats) -> Floats:
    return np.maximum(np.einsum("skd,skd->s", array, array) / array.shape[1], 1e-100)[:, None, None]


def _gram(normals: Floats, ridge: Floats) -> Floats:
    return normals @ normals.mT + ridge * np.eye(normals.shape[1])


class VoronoiChart:
    """A chart around `prototypes`, shaped (rivals, clusters, features).

    Parameters
    ----------
    sharpness
        The root mean square of the whitened normals, which is how much a logit varies in a class.
    stiffness
        From 0 to 1: how much the objective cares where the prototypes are, not only the borders.
    """

    def __init__(
        self, prototypes: Floats, whitener: Whitener, sharpness: float, stiffness: float = 0
    ) -> None:
        self._whitener, self._sharpness = whitener, sharpness
        self._shape = prototypes.shape
        whitened = whitener.from_normals(_centred(prototypes))
        spread = np.sqrt(_mean_square(whitened))
        normals = whitener.to_normals(whitened / spread)
        size = _mean_square(normals)
        # With columns of very different scales, the normals may grow far beyond their start.
        longest = whitener.scale.max() * whitener.gains.max(initial=whitener.other_gain)
        self._ridge = (_LOOSE + stiffness) * size + 1e-12 * longest**2
        shift = prototypes.mean(axis=1, keepdims=True)
        pull = -np.linalg.solve(_gram(normals, _EXACT * size), normals @ shift.mT)
        wish = _gram(normals, self._ridge) @ pull - spread * _squares(normals) / 2
        self.start = self._pack(whitened / spread, _centred(wish), np.zeros_like(spread))
        self._spread = spread

    @staticmethod
    def _pack(*parts: Floats) -> Floats:
        return np.concatenate([part.ravel() for part in parts])

    def rows(self, position: Floats) -> Floats:
        """Return each cell's own coordinates, its normal and offset: (rivals, clusters, d + 1)."""
        normals, wishes, _ = np.split(position, [np.prod(self._shape), -self._shape[0]])
        return np.dstack([normals.reshape(self._shape), wishes.reshape(self._shape[:2])])

    def position(self, rows: Floats) -> Floats:
        """Invert `rows`, at the starting spread."""
        return self._pack(rows[..., :-1], rows[..., -1], np.zeros(len(rows)))

    def __call__(self, position: Floats) -> tuple[Floats, Floats, PullBack]:
        """Return the planes, the prototypes, and a map from gradients by those to `position`."""
        rivals, clusters, features = self._shape
        cut = rivals * clusters * features
        raw = _centred(position[:cut].reshape(self._shape))
        wish = position[cut:-rivals].reshape(rivals, clusters, 1)
        growth = position[-rivals:, None, None]
        spread = self._spread * np.exp(20 * np.tanh(growth / 20))  # no line search can overflow it

        length = np.sqrt(_mean_square(raw))
        whitened = raw / length
        normals = self._whitener.to_normals(whitened)
        halves = _squares(normals) / 2
        gram = _gram(normals, self._ridge)
        pull = np.linalg.solve(gram, _centred(wish + spread * halves))
        planes = self._sharpness * np.concatenate([normals, wish - self._ridge * pull], axis=2)
        prototypes = spread * normals - pull.mT @ normals

        def pull_back(by_planes: Floats, by_prototypes: Floats | None) -> Floats:
            by_normals = self._sharpness * by_planes[..., :-1]
            by_offsets = self._sharpness * by_planes[..., -1:]
            by_pull = -self._ridge * by_offsets
            by_spread = np.zeros_like(spread)
            if by_prototypes is not None:
                by_shift = by_prototypes.sum(axis=1, keepdims=True)
                by_normals += spread * by_prototypes - pull @ by_shift
                by_spread += np.sum(by_prototypes * normals, axis=(1, 2), keepdims=True)
                by_pull -= normals @ by_shift.mT
            dual = _centred(np.linalg.solve(gram, by_pull))
            by_normals += spread * dual * normals
            by_normals -= dual @ (pull.mT @ normals) + pull @ (dual.mT @ normals)
            by_spread += dual.mT @ halves
            by_whitened = self._whitener.whiten(by_normals)
            outward = np.einsum("skd,skd->s", by_whitened, whitened)[:, None, None] / clusters
            by_raw = _centred(by_whitened - outward * whitened) / length
            by_growth = by_spread * spread * (1 - np.tanh(growth / 20) ** 2)
            return self._pack(by_raw, by_offsets + dual, by_growth)

        return planes, prototypes, pull_back


def closest_voronoi(planes: Floats, cell_sums: Floats, exact: bool = False) -> Floats:
    """Return the prototypes whose cells best match `planes`; among equals, those of least E_VQ.

    Unless `exact`, a slight mismatch is preferred to prototypes very far from the data.
    """
    shares = cell_sums[..., -1:] / cell_sums[..., -1:].sum(axis=1, keepdims=True)
    moments = cell_sums[..., :-1] / cell_sums[..., -1:].sum(axis=1, keepdims=True)
    normals = planes[..., :-1] - shares.mT @ planes[..., :-1]
    differences = _centred(normals)
    size = _mean_square(differences)
    terms = _centred(np.concatenate([planes[..., -1:], _squares(normals) / 2], axis=2))
    solved = np.linalg.solve(_gram(differences, (_EXACT if exact else _LOOSE) * size), terms)

    # The mismatch and E_VQ are both quadratic in t, once v is at its best.
    mismatch = terms.mT @ solved
    alignment = np.sum(normals * moments, axis=(1, 2), keepdims=True)
    curvature = mismatch[:, 1:, 1:] + shares.mT @ _squares(normals) + 1e-100
    spread = np.maximum((alignment - mismatch[:, 1:, :1]) / curvature, 0.02 / np.sqrt(size))
    pull = solved[..., :1] + spread * solved[..., 1:]
    return spread * normals - pull.mT @ differences


class LocalChart:
    """A chart for many cells in few dimensions: each prototype moves in units of its own spacing.

    `steepness` is 1 / σ² for the rows of each cell, with σ at `smoothing` times that spacing.
    """

    def __init__(self, prototypes: Floats, smoothing: float) -> None:
        (self._origin,) = prototypes
        distances = np.sort(cdist(self._origin, self._origin), axis=1)[:, 1:4]
        gaps = distances.mean(axis=1) if distances.size else np.ones(1)
        gaps = np.maximum(gaps, 1e-3 * (gaps.max() or 1))
        self.steepness = (smoothing * gaps) ** -2
        self._strides = 2 * smoothing * gaps[:, None] * np.sqrt(len(gaps))
        self.start = np.zeros(prototypes.size)

    def __call__(self, position: Floats) -> tuple[Floats, Floats, PullBack]:
        """Return the planes, the prototypes, and a map from gradients by those to `position`."""
        prototypes = (self._origin + self._strides * position.reshape(self._origin.shape))[None]
        planes = np.concatenate([prototypes, -_squares(prototypes) / 2], axis=2)

        def pull_back(by_planes: Floats, by_prototypes: Floats | None) -> Floats:
            gradient = by_planes[..., :-1] - by_planes[..., -1:] * prototypes
            return (
                self._strides * (gradient + (0 if by_prototypes is None else by_prototypes))
            ).ravel()

        return planes, prototypes, pull_back
