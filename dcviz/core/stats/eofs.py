"""The axes that stand for a field: its empirical orthogonal functions, and a target's own.

EOFs are the principal axes of the weighted anomalies. What bears on a target may be too small or
too local to be among the leading ones, so axes are added for it.
"""

import numpy as np
from scipy import linalg

from dcviz.core.types import Floats

# A field has up to so many EOFs. One of few cells, with the rows for them, keeps all the rest too.
_MOST_EOFS, _FEW_CELLS, _ROWS_PER_CELL = 64, 200, 2
# With fewer rows for each, an EOF says more of the training rows than of new ones.
_ROWS_PER_EOF = 5
# The randomized search carries this many more axes than it keeps.
_OVERSAMPLING = 16
# An EOF stands out from noise if it has this many times the most variance that noise would give.
_ABOVE_NOISE = 1.1
# Below this share of the first one's variance, an EOF is the rounding of single precision.
_ROUNDING = 1e-10
# A cell bears on the target if its z-score is this far above the most that noise would give.
_ABOVE_CHANCE = 0.5
# So many axes are added at most, each with at least this share of the first one's strength.
_MOST_LOCAL_AXES, _WEAKEST_AXIS = 8, 0.1


def leading_eofs(anomalies: Floats) -> tuple[Floats, Floats | None]:
    """Return the EOFs that stand above noise as (EOFs, cells), and of a small field all other axes.

    `anomalies` are centred rows, in single precision. The result does not depend on the order of
    the cells, since the search starts from random sums of rows (Halko, Martinsson and Tropp, 2011).
    """
    n_rows, n_cells = anomalies.shape
    variances = np.einsum("ij,ij->j", anomalies, anomalies).astype(float) / n_rows
    n_varying = int(np.count_nonzero(variances))
    is_whole = n_varying <= min(_FEW_CELLS, n_rows // _ROWS_PER_CELL)
    most = min(_MOST_EOFS, max(n_rows // _ROWS_PER_EOF, 2))
    count = max(n_varying, 1) if is_whole else most
    width = min(count + _OVERSAMPLING, n_rows, n_cells)
    rng = np.random.default_rng(0)
    mixing = rng.standard_normal((n_rows, width), np.float32)
    # One power iteration: the spectra of fields fall quickly.
    mixing = _orthonormal(anomalies @ _orthonormal(anomalies.T @ mixing))
    _, strengths, eofs = linalg.svd((mixing.T @ anomalies).astype(float), full_matrices=False)
    spectrum = strengths[:count] ** 2 / n_rows
    rank = max(int(np.count_nonzero(spectrum > _ROUNDING * spectrum[0])), 1)
    # The noise is measured by what is left, so half of the axes must be.
    tried = spectrum[: min(most, n_varying // 2)]
    signals = _count_above_noise(tried, variances.sum(), n_rows, n_varying)
    count, eofs = min(rank, max(signals, 2)), _signed(eofs[:rank])
    if not is_whole:
        return eofs[:count], None
    # The last EOFs are where these rows happen to vary least, so new rows would look unusual there.
    rotation = _orthonormal(rng.standard_normal((rank - count,) * 2)) if rank > count else np.eye(0)
    return eofs[:count], rotation @ eofs[count:]


def local_axes(anomalies: Floats, eofs: Floats, responses: Floats) -> Floats:
    """Return orthonormal (axes, cells) for what bears on (rows, responses) and the `eofs` miss.

    They span each response's partial covariances with the cells, given the principal components.
    Those that chance could give are zeroed (Donoho and Johnstone's universal threshold, 1994).
    """
    scores = _orthonormal(np.column_stack([np.ones(len(anomalies)), anomalies @ eofs.T]))
    responses = responses - scores @ (scores.T @ responses)
    lengths = np.linalg.norm(responses, axis=0)
    responses = responses[:, lengths > 1e-6] / lengths[lengths > 1e-6]
    products = np.hstack([responses, scores]).T.astype(np.float32) @ anomalies
    covariances, explained = np.split(products.astype(float), [responses.shape[1]])
    total = np.einsum("ij,ij->j", anomalies, anomalies)
    # Of a cell that the EOFs explain whole, single precision leaves about this much.
    left = np.maximum(total - np.sum(explained**2, axis=0), 1e-4 * total)
    errors = np.sqrt(left / max(len(anomalies) - scores.shape[1], 1))
    threshold = np.sqrt(2 * np.log(covariances.size + 1)) + _ABOVE_CHANCE
    axes = np.where(np.abs(covariances) > threshold * errors, covariances, 0)
    if not axes.any():
        return eofs[:0]
    _, strengths, axes = linalg.svd(axes - (axes @ eofs.T) @ eofs, full_matrices=False)
    return _signed(axes[strengths > _WEAKEST_AXIS * strengths[0]][:_MOST_LOCAL_AXES])


def _signed(axes: Floats) -> Floats:
    """Make each axis positive at its peak."""
    peaks = axes[np.arange(len(axes)), np.abs(axes).argmax(axis=1)]
    return np.asarray(axes * np.sign(peaks)[:, None])


def _orthonormal(columns: Floats) -> Floats:
    return np.asarray(linalg.qr(columns, mode="economic", check_finite=False)[0])


def _count_above_noise(spectrum: Floats, total: float, n_rows: int, n_cells: int) -> int:
    """Count the EOFs beyond the Marchenko-Pastur edge of white noise as strong as what is left."""
    kept = np.arange(1, len(spectrum) + 1)
    freedom = np.maximum(n_cells - kept, 1) * np.maximum(n_rows - kept, 1) / n_rows
    noise = (total - np.cumsum(spectrum)) / freedom
    stands_out = spectrum > _ABOVE_NOISE * noise * (1 + np.sqrt(n_cells / n_rows)) ** 2
    return int(kept[stands_out].max(initial=0))
