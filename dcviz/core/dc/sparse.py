"""DC's objective under a lasso penalty, from the leaves of a tree.

Where the classes follow interactions, each cell needs a direction of its own in a few features.
The tree finds such pockets. The penalty keeps the other features out of their borders, and sets
how sharp each border is.
"""

import numpy as np

from dcviz.core.dc.objective import Criterion, SoftPosterior
from dcviz.core.kernel.memberships import logits, soft_memberships
from dcviz.core.kernel.optimize import Solver, descend
from dcviz.core.kernel.sample import Sample
from dcviz.core.stats import logistic
from dcviz.core.types import Floats, Ints

# The penalty in nats for each logit per unit of a feature. Its corner at 0 is rounded this wide.
_LASSO, _CORNER = 3.0, 0.1
# The planes that imitate the leaves are soft, so that borders can still move.
_IMITATING_PRECISION = 10.0
# The objective bends about this share as much as a logistic regression on the cells would.
_CURVATURE = 0.3
# The cells beyond these spares go after the first run of steps, and the spares after the second.
_SPARE_CELLS, _STEPS = 2, 12


def from_leaves(
    sample: Sample, starts: list[Ints], n_clusters: int, criterion: Criterion, solver: Solver
) -> Floats:
    """Return the planes of at most `n_clusters` cells of standardized rows.

    Each of the `starts` gives each row's leaf. The best of several takes one more run of steps.
    """
    found = []
    for leaves in starts:
        planes = _imitating(sample, leaves)
        for size in (n_clusters + _SPARE_CELLS, n_clusters):
            planes = fewer(sample, criterion, _optimized(sample, criterion, planes, solver), size)
        found.append(_optimized(sample, criterion, planes, solver))
    if len(found) == 1:
        return found[0]
    best = max(found, key=lambda planes: float(criterion.log_posterior(sample.table(planes))))
    return _optimized(sample, criterion, best, solver)


def _imitating(sample: Sample, leaves: Ints) -> Floats:
    """Return the planes of a logistic regression of the leaves."""
    n_leaves, width = int(leaves.max()) + 1, sample.x.shape[1]
    flat = logistic.Logistic(np.zeros((n_leaves, width)), np.full(width, _IMITATING_PRECISION))
    targets = logistic.one_hot(leaves, n_leaves)
    return logistic.improved(flat, sample.x, targets, sample.weights)[0].planes


def _optimized(sample: Sample, criterion: Criterion, start: Floats, solver: Solver) -> Floats:
    """Follow the gradient of the penalized objective, with a preconditioner for each plane."""
    posterior = SoftPosterior(sample, criterion, start.shape[:1])
    penalized = np.append(np.full(start.shape[1] - 1, _LASSO), 0)
    memberships = soft_memberships(start.astype(np.float32), sample.x)[0]
    stiffness = penalized / np.hypot(start, _CORNER) + 1
    hessians = [
        _CURVATURE * (sample.weighted_x.T * (shares * (1 - shares))) @ sample.x + np.diag(diagonal)
        for shares, diagonal in zip(memberships, stiffness, strict=True)
    ]
    strides = np.linalg.inv(np.linalg.cholesky(hessians))

    def planes_at(position: Floats) -> Floats:
        return np.asarray(start + np.einsum("ki,kij->kj", position.reshape(start.shape), strides))

    def loss(position: Floats) -> tuple[float, Floats]:
        planes = planes_at(position)
        value, gradient = posterior(planes)
        sizes = np.hypot(planes, _CORNER)
        gradient = np.einsum("kij,kj->ki", strides, penalized * planes / sizes - gradient)
        return float(np.sum(penalized * sizes) - value), gradient.ravel()

    return planes_at(descend(loss, np.zeros(start.size), _STEPS, solver))


def fewer(sample: Sample, criterion: Criterion, planes: Floats, count: int) -> Floats:
    """Drop the planes that are missed least, until `count` remain."""
    while len(planes) > count:
        second, first = np.argsort(logits(planes, sample.x), axis=0)[-2:]
        tables = [
            np.delete(sample.tabulate(np.where(first == cell, second, first), len(planes)), cell, 0)
            for cell in range(len(planes))
        ]
        planes = np.delete(planes, criterion.log_posterior(np.array(tables)).argmax(), axis=0)
    return planes
