"""The partition kernel: cells whose logits are linear in x, softened or hard.

A partition is an array of *planes*, shaped ``(..., clusters, features + 1)``, with logits
``planes @ [x, 1]``. Leading axes hold several starts that are evaluated together. Blocks of
rows are float32 and carry the column of ones; memberships are cluster-major, ``(..., clusters,
rows)``, so that every reduction over clusters adds contiguous rows.
"""

import numpy as np

from dcviz.core.kernel.blocks import map_blocks, row_slices
from dcviz.core.types import Floats, Ints

# exp(-40) is far below float32's resolution of a sum, and products of it are not yet denormal.
_LOGIT_FLOOR = np.float32(-40)


def logits(planes: Floats, x: Floats) -> Floats:
    """Return ``planes @ x.T`` for a block `x`, in the block's precision."""
    flat = planes.reshape(-1, planes.shape[-1]).astype(x.dtype, copy=False)
    return np.ascontiguousarray(flat @ x.T).reshape(*planes.shape[:-1], x.shape[0])


def soft_memberships(planes: Floats, x: Floats, out: Floats | None = None) -> tuple[Floats, Floats]:
    """Return the softmax of the logits, y_k(x), and each row's log normalizer."""
    logit = logits(planes, x)
    peak = logit.max(axis=-2, keepdims=True)
    logit -= peak
    logit.clip(_LOGIT_FLOOR, np.float32(0), out=logit)
    y = np.exp(logit, out=logit if out is None else out)
    total = y.sum(axis=-2, keepdims=True)
    y *= 1 / total
    return y, (peak + np.log(total))[..., 0, :]


def hard_memberships(planes: Floats, x: Floats) -> Floats:
    """Return 1 for each row's cell and 0 elsewhere; tied cells share the row."""
    y = logits(planes, x)
    np.equal(y, y.max(axis=-2, keepdims=True), out=y, casting="unsafe")
    y *= 1 / y.sum(axis=-2, keepdims=True)
    return y


def row_sums(y: Floats, weighted_x: Floats) -> Floats:
    """Return Σ_i y_ki w_i [x_i, 1] for each cluster k, in float64."""
    flat = y.reshape(-1, y.shape[-1]) @ weighted_x
    return flat.reshape(*y.shape[:-1], -1).astype(np.float64)


def pull_back(y: Floats, slope: Floats, weighted_x: Floats) -> Floats:
    """Carry `slope`, a derivative by the soft memberships `y`, back to the planes, in place."""
    slope -= np.einsum("...kn,...kn->...n", y, slope)[..., None, :]
    slope *= y
    return row_sums(slope, weighted_x)


def with_offsets(normals: Floats, offsets: Floats | float = 0) -> Floats:
    """Return the planes of these normals."""
    planes = np.empty((*normals.shape[:-1], normals.shape[-1] + 1))
    planes[..., :-1], planes[..., -1] = normals, offsets
    return planes


def voronoi_planes(prototypes: Floats) -> Floats:
    """Return the planes of the Voronoi cells: -½|x - m_k|², less what all cells share.

    Taking differences from the mean prototype keeps precision when all of them lie far away.
    """
    middle = prototypes.mean(axis=-2, keepdims=True)
    normals = prototypes - middle
    offsets = -np.sum(normals * (middle + normals / 2), axis=-1, keepdims=True)
    return np.concatenate([normals, offsets], axis=-1)


def nearest(prototypes: Floats, x: Floats) -> Ints:
    """Return the index of each row's nearest prototype, in float64. `x` has no column of ones."""
    return winners(voronoi_planes(prototypes), x)


def winners(planes: Floats, x: Floats) -> Ints:
    """Return the cell of each row under any planes. `x`, which may be sparse, has no ones."""
    normals = np.ascontiguousarray(planes[:, :-1].T)

    def assign(rows: slice) -> Ints:
        if len(planes) <= 64 and isinstance(x, np.ndarray):  # argmax is slow along short rows
            scores = normals.T @ x[rows].T
            scores += planes[:, -1:]
            falling = np.arange(len(planes), dtype=np.uint8)[::-1, None]
            first = ((scores == scores.max(axis=0)) * falling).max(axis=0)
            return len(planes) - 1 - first.astype(np.intp)
        scores = x[rows] @ normals
        scores += planes[:, -1]
        return scores.argmax(axis=1)

    width = max(planes.shape) if isinstance(x, np.ndarray) else len(planes) // 8
    return np.concatenate(map_blocks(assign, row_slices(x.shape[0], width)))
