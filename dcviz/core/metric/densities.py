"""Estimates of p(c | x), and the Fisher information that they put on x.

Parzen windows, MDA2, the gated mixture and logistic regression all have the form
p(c | x) = Σ_v ψ_vc softmax_v(planes @ [x, 1]), so one class evaluates them all.
"""

from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from dcviz.core.types import Floats, Ints


class Density(Protocol):
    """What a learning metric needs of p(c | x). Results have the precision of `x`."""

    @property
    def width(self) -> int:
        """The cells per row that an evaluation needs, for sizing blocks."""

    def probabilities(self, x: Floats) -> Floats:
        """Return p(c | x): (rows, classes)."""

    def factors(self, x: Floats) -> Floats:
        """Return F with J(x) = FᵀF, whose rows are ∇p(c | x) / √p(c | x): (rows, classes, d)."""


@dataclass(frozen=True)
class SoftmaxDensity:
    """Components with softmax gates `planes` and class distributions `psi`."""

    planes: Floats
    psi: Floats

    @classmethod
    def flat(cls, shares: Floats, n_features: int) -> "SoftmaxDensity":
        """Return the density that is the same everywhere."""
        return cls(np.zeros((1, n_features + 1)), shares[None] / shares.sum())

    @property
    def width(self) -> int:
        """The number of components."""
        return len(self.planes)

    def softened(self, factor: float) -> "SoftmaxDensity":
        """Multiply the logits by `factor`, which for Gaussian gates divides their variance."""
        return replace(self, planes=factor * self.planes)

    def _gates(self, x: Floats) -> Floats:
        gates = self.planes[:, :-1].astype(x.dtype) @ x.T
        gates += self.planes[:, -1:].astype(x.dtype)
        gates -= gates.max(axis=0)
        np.exp(gates.clip(-60, 0, out=gates), out=gates)
        gates *= 1 / gates.sum(axis=0)
        return gates.T

    def probabilities(self, x: Floats) -> Floats:
        """Return p(c | x): (rows, classes)."""
        return self._gates(x) @ self.psi.astype(x.dtype)

    def factors(self, x: Floats) -> Floats:
        """Return F with J(x) = FᵀF.

        ∇log p(c | x) is the mean normal under the gates of class c, less that under all gates.
        For Parzen windows this is the difference of two kernel-weighted means of the rows, over
        σ²: the mean-shift form.
        """
        gates, psi = self._gates(x), self.psi.astype(x.dtype)
        normals = self.planes[:, :-1].astype(x.dtype)
        sums = np.empty((len(x), psi.shape[1], x.shape[1]), x.dtype)
        for column, shares in enumerate(psi.T):
            used = np.flatnonzero(shares)
            span = slice(used[0], used[-1] + 1) if len(used) else slice(0)
            sums[:, column] = gates[:, span] @ (shares[span, None] * normals[span])
        probabilities = (gates @ psi)[..., None]
        sums -= probabilities * sums.sum(axis=1, keepdims=True)
        return sums / np.sqrt(np.maximum(probabilities, 1e-30))


@dataclass(frozen=True)
class ClassifierDensity:
    """A fitted classifier of class numbers, which sees x as ``x * unit + centre``.

    With `ranks`, its class c is the density's ``ranks[c]``.
    """

    classifier: Any
    n_classes: int
    centre: Floats
    unit: float
    step: float = 1e-3
    ranks: Ints | None = None
    width: int = 1  # each call has a large overhead, so blocks should be long

    def with_step_for(self, x: Floats) -> "ClassifierDensity":
        """Lengthen the step of `factors` if p(c | x) is piecewise constant, as a tree's is."""
        flat = np.mean(np.all(self.factors(x) == 0, axis=(1, 2))) > 0.5
        return replace(self, step=0.5) if flat else self

    def probabilities(self, x: Floats) -> Floats:
        """Return p(c | x): (rows, classes)."""
        probabilities = np.zeros((len(x), self.n_classes), x.dtype)
        scaled = x.astype(np.float64) * self.unit + self.centre
        classes = self.classifier.classes_
        probabilities[:, classes if self.ranks is None else self.ranks[classes]] = (
            self.classifier.predict_proba(scaled)
        )
        return probabilities

    def factors(self, x: Floats) -> Floats:
        """Return F with J(x) = FᵀF, by central differences of 2√p."""
        step, exact = self.step, x.astype(np.float64)
        slopes = [
            np.sqrt(self.probabilities(exact + shift)) - np.sqrt(self.probabilities(exact - shift))
            for shift in step * np.eye(x.shape[1])
        ]
        return (np.stack(slopes, axis=2) / step).astype(x.dtype)
