"""Cells for documents: on the sphere, and on the simplex of word distributions.

In both, the cost of a row x in a cell is linear in x: a constant less x · w. On the sphere it is
1 - x · m, so w = m. On the simplex it is KL(x ‖ m), so w = log m. Rows may be sparse.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import log_softmax, xlogy

from dcviz.core.types import Floats

# Normals, and the map that carries a gradient by them back to what they were made from.
Constrained = tuple[Floats, Callable[[Floats], Floats]]

# A K-means prototype on the simplex has this share of the overall distribution mixed in.
_BACKGROUND = 0.1


class Geometry(ABC):
    """Prototypes are (clusters, features), and so are their normals w."""

    @abstractmethod
    def normals(self, prototypes: Floats) -> Floats:
        """Return w."""

    @abstractmethod
    def prototypes(self, normals: Floats) -> Floats:
        """Invert `normals`."""

    @abstractmethod
    def constant(self, x: Any) -> Floats:
        """Return each row's cost plus x · w."""

    @abstractmethod
    def centres(self, sums: Floats) -> Floats:
        """Return the normals of least cost, from the sums of each cell's rows."""

    @abstractmethod
    def constrain(self, free: Floats) -> Constrained:
        """Turn any matrix into normals."""

    @abstractmethod
    def _shifted(self, free: Floats, sums: Floats) -> Floats:
        """Add the one vector to all of `free` that makes them normals, at the least cost."""

    def closest(self, free: Floats, sums: Floats) -> tuple[Floats, float]:
        """Return the normals of least cost that have the cells of `free`, and their scale to it."""
        free = free - free.mean(axis=0)
        size = np.sqrt(np.mean(np.sum(free**2, axis=1))) + 1e-30
        natural = self.centres(sums)
        usual = np.sqrt(np.mean(np.sum((natural - natural.mean(axis=0)) ** 2, axis=1))) + 1e-9
        scales = usual / size * 2.0 ** np.arange(-3, 2)
        candidates = [self._shifted(scale * free, sums) for scale in scales]
        best = int(np.argmax([np.vdot(normals, sums) for normals in candidates]))
        return candidates[best], float(scales[best])


class Sphere(Geometry):
    """Rows and prototypes of unit length: von Mises-Fisher cells."""

    def normals(self, prototypes: Floats) -> Floats:  # noqa: D102
        return prototypes

    def prototypes(self, normals: Floats) -> Floats:  # noqa: D102
        return normals

    def constant(self, x: Any) -> Floats:  # noqa: D102
        return np.ones(x.shape[0])

    def centres(self, sums: Floats) -> Floats:  # noqa: D102
        return self.constrain(sums + 1e-9 * sums.mean(axis=0) + 1e-30)[0]

    def constrain(self, free: Floats) -> Constrained:  # noqa: D102
        length = np.linalg.norm(free, axis=1, keepdims=True)
        unit = free / length
        return unit, lambda grad: (grad - unit * np.sum(grad * unit, axis=1)[:, None]) / length

    def _shifted(self, free: Floats, sums: Floats) -> Floats:
        # Equal lengths fix the shift within the span of `free`. The rest goes toward the rows.
        inverse = np.linalg.pinv(free @ free.T, 1e-10, hermitian=True)
        level = free - (inverse @ np.sum(free**2, axis=1) / 2) @ free
        total = sums.sum(axis=0)
        across = total - (inverse @ (free @ total)) @ free
        room = 1 - np.mean(np.sum(level**2, axis=1))
        if np.linalg.norm(across) > 1e-6 * np.linalg.norm(total):
            level = level + np.sqrt(max(room, 0)) * across / np.linalg.norm(across)
        return self.constrain(level + 1e-30)[0]


class Simplex(Geometry):
    """Rows and prototypes that sum to 1: Kullback-Leibler cells."""

    def normals(self, prototypes: Floats) -> Floats:  # noqa: D102
        return np.log(np.maximum(prototypes, 1e-300))

    def prototypes(self, normals: Floats) -> Floats:  # noqa: D102
        return np.exp(normals)

    def constant(self, x: Any) -> Floats:  # noqa: D102
        terms = x.copy()
        terms.data = xlogy(x.data, x.data)
        return np.asarray(terms.sum(axis=1))

    def centres(self, sums: Floats) -> Floats:
        """Return log means, with some of the overall mean mixed in so that no word is barred."""
        overall = (sums.sum(axis=0) + 1e-9) / (sums.sum() + 1e-9 * sums.shape[1])
        background = _BACKGROUND * sums.sum(axis=1, keepdims=True) + 1e-9
        return self.constrain(np.log(sums + background * overall))[0]

    def constrain(self, free: Floats) -> Constrained:  # noqa: D102
        logs = log_softmax(free, axis=1)
        return logs, lambda grad: grad - np.exp(logs) * grad.sum(axis=1, keepdims=True)

    def _shifted(self, free: Floats, sums: Floats) -> Floats:
        # With m_kj = a_kj u_j, the best u is n_j / Σ_k λ_k a_kj. Newton's method finds the
        # multipliers λ under which each m_k sums to 1.
        a = np.exp(np.maximum(free - free.max(axis=0), -40))
        words = (sums.sum(axis=0) + 1e-9) / (sums.sum() + 1e-9 * sums.shape[1])
        multipliers = np.full(len(a), 1 / len(a))
        for _ in range(25):
            mixed = multipliers @ a
            excess = a @ (words / mixed) - 1
            if np.abs(excess).max() < 1e-9:
                break
            step = np.linalg.lstsq((a * (words / mixed**2)) @ a.T, excess, rcond=1e-12)[0]
            multipliers = multipliers + step / max(1, 1.5 * np.max(-(step @ a) / mixed))
        return self.constrain(np.log(a) + np.log(words / (multipliers @ a)))[0]


GEOMETRIES: dict[str, Geometry] = {"sphere": Sphere(), "simplex": Simplex()}
