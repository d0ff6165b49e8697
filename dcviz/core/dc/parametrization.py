"""Coordinates in which Voronoi prototypes are easy to optimise.

Free prototypes drift outward, which hardens the memberships until learning stops, and a border
is a badly conditioned function of them. So the optimiser moves the planes instead. Prototypes
m_k = t w_k + v have the logits w_k·x + b_k, with b_k = -t|w_k|²/2 - w_k·v. The coordinates are

- the normals w_k, whitened, and rescaled to a fixed length, which fixes the sharpness;
- a wish for each offset b_k, met as far as some shift v can meet it (wholly, if K ≤ d + 1);
- log t.

Every position is therefore an exact Voronoi partition. All arrays have a leading axis
of starts, and the data is taken to be centred.
"""

from collections.abc import Callable

import numpy as np
from scipy.spatial.distance import cdist

from dcviz.core.kernel.fused import Fused
from dcviz.core.stats.whitening import Whitener
from dcviz.core.types import Floats

# Ridges, relative to |w|². They bound how far v may go along directions the normals barely span.
_EXACT = 1e-8
_LOOSE = 1e-5
# log t is squashed to stay within this of its start, so that no line search can overflow it.
_MOST_GROWTH = 20
# Prototypes stay at least this far apart, in units of the data, or float32 would blur the cells.
_LEAST_SPREAD = 0.02
# A prototype's spacing is its mean distance to this many neighbours.
_NEIGHBOURS = 3

PullBack = Callable[[Floats, Floats | None], Floats]

_THROUGH_OFFSETS = Fused(
    "gradient, spread, dual, normals, first, second",
    "gradient + spread * dual * normals - first - second",
)
_THROUGH_LENGTH = Fused(
    "gradient, outward, whitened, length", "(gradient - outward * whitened) / length"
)


def _centred(array: Floats) -> Floats:
    return array - array.sum(axis=1, keepdims=True) / array.shape[1]


def _squares(array: Floats) -> Floats:
    return np.einsum("skd,skd->sk", array, array)[..., None]


def _mean_square(array: Floats) -> Floats:
    return np.maximum(np.einsum("skd,skd->s", array, array) / array.shape[1], 1e-100)[:, None, None]


def _gram(normals: Floats, ridge: Floats) -> Floats:
    return normals @ normals.mT + ridge * np.eye(normals.shape[1])


class PlaneParametrization:
    """Coordinates around `prototypes`, shaped (starts, clusters, features).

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

    def by_cell(self, position: Floats) -> Floats:
        """Return each cell's coordinates, its normal and offset: (starts, clusters, d + 1)."""
        normals, wishes, _ = np.split(position, [np.prod(self._shape), -self._shape[0]])
        return np.dstack([normals.reshape(self._shape), wishes.reshape(self._shape[:2])])

    def position(self, cells: Floats) -> Floats:
        """Invert `by_cell`, at the starting spread."""
        return self._pack(cells[..., :-1], cells[..., -1], np.zeros(len(cells)))

    def __call__(self, position: Floats) -> tuple[Floats, Floats, PullBack]:
        """Return the planes, the prototypes, and a map from gradients by those to `position`."""
        starts, clusters, features = self._shape
        cut = starts * clusters * features
        raw = _centred(position[:cut].reshape(self._shape))
        wish = position[cut:-starts].reshape(starts, clusters, 1)
        growth = position[-starts:, None, None]
        squashed = np.tanh(growth / _MOST_GROWTH)
        spread = self._spread * np.exp(_MOST_GROWTH * squashed)

        length = np.sqrt(_mean_square(raw))
        whitened = raw / length
        normals = self._whitener.to_normals(whitened)
        halves = _squares(normals) / 2
        gram = _gram(normals, self._ridge)
        pull = np.linalg.solve(gram, _centred(wish + spread * halves))
        planes = self._sharpness * np.concatenate([normals, wish - self._ridge * pull], axis=2)
        prototypes = spread * normals - pull.mT @ normals

        def pull_back(planes_grad: Floats, prototypes_grad: Floats | None) -> Floats:
            normals_grad = self._sharpness * planes_grad[..., :-1]
            offsets_grad = self._sharpness * planes_grad[..., -1:]
            pull_grad = -self._ridge * offsets_grad
            spread_grad = np.zeros_like(spread)
            if prototypes_grad is not None:
                shift_grad = prototypes_grad.sum(axis=1, keepdims=True)
                normals_grad += spread * prototypes_grad - pull @ shift_grad
                spread_grad += np.sum(prototypes_grad * normals, axis=(1, 2), keepdims=True)
                pull_grad -= normals @ shift_grad.mT
            dual = _centred(np.linalg.solve(gram, pull_grad))
            shifts = dual @ (pull.mT @ normals), pull @ (dual.mT @ normals)
            normals_grad = _THROUGH_OFFSETS(normals_grad, spread, dual, normals, *shifts)
            spread_grad += dual.mT @ halves
            whitened_grad = self._whitener.whiten(normals_grad)
            outward = np.einsum("skd,skd->s", whitened_grad, whitened)[:, None, None] / clusters
            raw_grad = _centred(_THROUGH_LENGTH(whitened_grad, outward, whitened, length))
            growth_grad = spread_grad * spread * (1 - squashed**2)
            return self._pack(raw_grad, offsets_grad + dual, growth_grad)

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
    spread = np.maximum(
        (alignment - mismatch[:, 1:, :1]) / curvature, _LEAST_SPREAD / np.sqrt(size)
    )
    pull = solved[..., :1] + spread * solved[..., 1:]
    return spread * normals - pull.mT @ differences


class LocalParametrization:
    """For many cells in few dimensions: each prototype moves in units of the spacing around it.

    `steepness` is 1 / σ² for the rows of each cell, with σ at `smoothing` times that spacing.
    """

    def __init__(self, prototypes: Floats, smoothing: float) -> None:
        (self._origin,) = prototypes
        distances = np.sort(cdist(self._origin, self._origin), axis=1)[:, 1 : _NEIGHBOURS + 1]
        gaps = distances.mean(axis=1) if distances.size else np.ones(1)
        gaps = np.maximum(gaps, 1e-3 * (gaps.max() or 1))
        self.steepness = (smoothing * gaps) ** -2
        self._strides = 2 * smoothing * gaps[:, None] * np.sqrt(len(gaps))
        self.start = np.zeros(prototypes.size)

    def __call__(self, position: Floats) -> tuple[Floats, Floats, PullBack]:
        """Return the planes, the prototypes, and a map from gradients by those to `position`."""
        prototypes = (self._origin + self._strides * position.reshape(self._origin.shape))[None]
        planes = np.concatenate([prototypes, -_squares(prototypes) / 2], axis=2)

        def pull_back(planes_grad: Floats, prototypes_grad: Floats | None) -> Floats:
            gradient = planes_grad[..., :-1] - planes_grad[..., -1:] * prototypes
            if prototypes_grad is not None:
                gradient += prototypes_grad
            return (self._strides * gradient).ravel()

        return planes, prototypes, pull_back
