"""Which classes share a cell, where cells are too few: DC's objective on a regression's logits.

K-means on √p joins small classes, where it should join those that are taken for each other. The
logits are few, so the objective is quick to optimise there, and has little room to overfit.
"""

from dataclasses import replace

import numpy as np

from dcviz.core.dc.objective import Criterion, SoftPosterior
from dcviz.core.dc.sparse import fewer
from dcviz.core.kernel.optimize import descend
from dcviz.core.kernel.sample import Sample
from dcviz.core.types import Floats

# The search begins with this many more cells, and drops those that are missed least.
SPARE_CELLS = 5
_ROWS, _STEPS = 6000, 18
# The precision of the prior on the weight of a logit in a cell. It keeps the borders soft.
_RIDGE = 15.0


def improved(
    logits: Sample, cells: Floats, spare: Floats, criterion: Criterion, rng: np.random.Generator
) -> Floats:
    """Return the better of `cells`, and as many that are optimised from the `spare` ones."""
    rows, criterion = logits.subsample(_ROWS, rng), replace(criterion, equalize=0)
    if len(spare) < logits.points.shape[1]:
        spare = _optimized(rows, criterion, spare, _STEPS // 3)
    found = _optimized(rows, criterion, fewer(rows, criterion, spare, len(cells)), _STEPS)
    return max(cells, found, key=lambda own: float(criterion.log_posterior(logits.table(own))))


def _optimized(rows: Sample, criterion: Criterion, start: Floats, n_steps: int) -> Floats:
    posterior = SoftPosterior(rows, criterion, start.shape[:1])
    penalized = np.append(np.full(start.shape[1] - 1, _RIDGE), 0)
    # About the standard error of each weight, so that the solver's first step is of the right size.
    strides = 2 * np.sqrt(len(start) / rows.weights.sum())
    strides = strides / np.where(penalized > 0, rows.points.std(), 1)

    def loss(position: Floats) -> tuple[float, Floats]:
        planes = start + strides * position.reshape(start.shape)
        value, gradient = posterior(planes)
        pull = penalized * planes
        return float(np.sum(pull * planes) / 2 - value), (strides * (pull - gradient)).ravel()

    position = descend(loss, np.zeros(start.size), n_steps, "lbfgs")
    return np.asarray(start + strides * position.reshape(start.shape))
