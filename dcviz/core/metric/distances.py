"""Distances that mix the Euclidean metric with the Fisher metric of a density.

Nothing here builds an array of rows × units × features. For close points all three Fisher
distances agree: d² ≈ dxᵀ J dx, which is twice the Kullback-Leibler divergence.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from dcviz.core.kernel.blocks import map_blocks, row_slices
from dcviz.core.metric.densities import Density
from dcviz.core.types import Floats, Ints

Distance = Literal["local", "path", "hellinger"]

_PATH_STEPS = 8


def by_blocks(function: Callable[[Floats], np.ndarray], x: Floats, width: int) -> np.ndarray:
    """Apply `function` to blocks of rows on all cores, and join the results."""
    return np.concatenate(map_blocks(lambda rows: function(x[rows]), row_slices(len(x), width)))


@dataclass(frozen=True)
class Metric:
    """d² = `euclidean` |x - m|² + `fisher` d_F(x, m)², on centred points.

    The local distance takes J at the row, or with `at_units` at the prototype.
    """

    euclidean: float = 1.0
    fisher: float = 0.0
    density: Density | None = None
    distance: Distance = "hellinger"
    at_units: bool = False

    @classmethod
    def mixed(
        cls, density: Density | None, distance: Distance, mix: float, x: Floats, weights: Floats
    ) -> Self:
        """Weigh the two parts as 1 - `mix` and `mix`, each over its mean between pairs of rows."""
        rng = np.random.default_rng(0)
        first, second = (x[rng.choice(len(x), 1500, p=weights / weights.sum())] for _ in range(2))
        euclidean = float(np.mean(np.sum((first - second) ** 2, axis=1))) or 1.0
        fisher = (
            0.0
            if density is None
            else float(cls(0, 1, density, distance).paired(first, second).mean())
        )
        if fisher < 1e-12 or mix == 0:
            return cls(1 / euclidean, 0, density, distance)
        # A trace of the Euclidean part breaks ties between units of equal p(c | x).
        return cls(max(1 - mix, 1e-4) / euclidean, mix / fisher, density, distance)

    @property
    def known_density(self) -> Density:
        """The density, which a metric whose fit was cut short lacks."""
        if self.density is None:
            raise ValueError("This metric has no density. Fit it to the end first.")
        return self.density

    @property
    def _uses_roots(self) -> bool:
        return self.fisher > 0 and self.distance != "local"

    def roots(self, x: Floats) -> Floats:
        """Return √p(c | x), on whose sphere the Fisher metric is four times the Euclidean one."""
        return np.sqrt(self.known_density.probabilities(x))

    def embed(self, x: Floats) -> Floats:
        """Return rows as `squared` and `winners` take them: [x, 1], and √p(c | x) if it is used."""
        parts = [x, np.ones((len(x), 1), x.dtype)]
        if self._uses_roots:
            parts.append(by_blocks(self.roots, x, self.known_density.width))
        return np.hstack(parts)

    def flattened(self, x: Floats) -> Floats:
        """Return points between which the Euclidean distance is the mixed Hellinger one."""
        parts = [np.sqrt(self.euclidean) * x]
        if self.fisher:
            parts.append(
                2 * np.sqrt(self.fisher) * by_blocks(self.roots, x, self.known_density.width)
            )
        return np.hstack(parts)

    def _keys(self, units: Floats, roots: Floats | None) -> Floats:
        """Return the matrix whose product with a row is its Hellinger d², less a constant."""
        parts = [-2 * self.euclidean * units, self.euclidean * np.sum(units**2, axis=1)[:, None]]
        if self._uses_roots:
            roots = (
                by_blocks(self.roots, units, self.known_density.width) if roots is None else roots
            )
            parts[1] += 4 * self.fisher * (np.sum(roots**2, axis=1)[:, None] - 1)
            parts.append(-8 * self.fisher * roots)
        return np.ascontiguousarray(np.hstack(parts).T)

    def _constant(self, x: Floats) -> Floats:
        return self.euclidean * np.sum(x**2, axis=1)[:, None] + 8 * self.fisher * self._uses_roots

    def _local(self, x: Floats, units: Floats) -> Floats:
        """Return (x - m)ᵀ J(x) (x - m) for every row and unit, a class of J's factor at a time."""
        total = np.zeros((len(x), len(units)), x.dtype)
        for factor in self.known_density.factors(x).transpose(1, 0, 2):
            along = factor @ units.T
            along -= np.einsum("nd,nd->n", factor, x)[:, None]
            total += np.square(along, out=along)
        return total

    def _paired_fisher(self, a: Floats, b: Floats) -> Floats:
        if self.distance == "local":
            factors = self.known_density.factors(a), self.known_density.factors(b)
            return np.mean(
                [np.sum((f @ (a - b)[..., None]) ** 2, axis=(1, 2)) for f in factors], axis=0
            )
        steps = _PATH_STEPS if self.distance == "path" else 1
        length, before = np.zeros(len(a), a.dtype), self.roots(a)
        for step in range(1, steps + 1):
            after = self.roots(a + (b - a) * (step / steps))
            length += 2 * np.linalg.norm(after - before, axis=1)
            before = after
        return length**2

    def paired(self, a: Floats, b: Floats, which: tuple[Ints, Ints] | None = None) -> Floats:
        """Return the symmetric d² from each row of `a` to its row of `b`, or for `which` pairs."""
        first, second = which or (np.arange(len(a)), np.arange(len(b)))
        parts = []
        for pairs in row_slices(
            len(first), max(a.shape[1], self.known_density.width if self.fisher else 0)
        ):
            one, other = a[first[pairs]], b[second[pairs]]
            parts.append(self.euclidean * np.sum((one - other) ** 2, axis=1))
            if self.fisher and len(one):
                parts[-1] += self.fisher * self._paired_fisher(one, other)
        return np.concatenate(parts)

    def _search(
        self,
        rows: Floats,
        units: Floats,
        finish: Callable[[Floats, Floats], np.ndarray],
        roots: Floats | None = None,
    ) -> np.ndarray:
        """Call `finish` on each block's x and its d² to the units, less a constant per row."""
        keys, n_features = self._keys(units, roots).astype(rows.dtype), units.shape[1]
        near = units.astype(rows.dtype)

        def block(some: Floats) -> np.ndarray:
            x, partial = some[:, :n_features], some @ keys
            if self.fisher and self.distance == "local":
                partial += self.fisher * (
                    self._local(near, x).T if self.at_units else self._local(x, near)
                )
            return finish(x, partial)

        return by_blocks(block, rows, max(len(units), n_features) // 2)

    def squared(self, rows: Floats, units: Floats, roots: Floats | None = None) -> Floats:
        """Return d² from each embedded row to each unit; in one step, to the units' `roots`."""

        def finish(x: Floats, partial: Floats) -> Floats:
            if self.fisher and self.distance == "path":
                every = np.divmod(np.arange(partial.size), len(units))
                return self.paired(x, units, every).reshape(partial.shape)
            return np.maximum(partial + self._constant(x), 0)

        return self._search(rows, units, finish, roots)

    def winners(self, rows: Floats, units: Floats, roots: Floats | None = None) -> Ints:
        """Return the nearest unit of each embedded row; in one step, to the units' `roots`."""

        def finish(x: Floats, partial: Floats) -> Ints:
            best = partial.argmin(axis=1)
            if not (self.fisher and self.distance == "path" and roots is None):
                return best
            # No path is shorter than its single step, so only units that could win are measured.
            near, each = units.astype(x.dtype), np.arange(len(x))
            lengths = np.full_like(partial, np.inf)
            bounds = partial + self._constant(x)
            while len(each):
                lengths[each, best] = self.paired(x, near, (each, best))
                bounds[each, best] = np.inf
                each = np.flatnonzero(bounds.min(axis=1) < lengths.min(axis=1))
                best = bounds[each].argmin(axis=1)
            return lengths.argmin(axis=1)

        return self._search(rows, units, finish, roots)

    def matrices(self, x: Floats) -> Floats:
        """Return J at each row: (rows, features, features)."""

        def block(some: Floats) -> Floats:
            factors = self.known_density.factors(some)
            return factors.mT @ factors

        return by_blocks(block, x, max(self.known_density.width, x.shape[1]))
