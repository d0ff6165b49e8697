"""Fitting each form of density, as a path from its smoothest fit to its sharpest."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from dcviz.core.kernel.memberships import pull_back, soft_memberships, voronoi_planes
from dcviz.core.kernel.optimize import descend
from dcviz.core.kernel.sample import Block, Sample
from dcviz.core.metric import mda2
from dcviz.core.metric.densities import SoftmaxDensity
from dcviz.core.stats.kmeans import kmeans
from dcviz.core.stats.whitening import Whitener
from dcviz.core.types import Floats

MOST_WINDOWS = 4000

# A path yields functions, so that a fit can be finished on other rows than it was chosen on.
Refit = Callable[[Sample], SoftmaxDensity]
Path = Iterator[tuple[float, SoftmaxDensity, Refit]]


def parzen(sample: Sample, width: float, rng: np.random.Generator) -> SoftmaxDensity:
    """Put a Gaussian window of standard deviation `width` on each row, or on a few thousand."""
    rows = sample.subsample(MOST_WINDOWS, rng)
    planes = mda2.gates(rows.points.astype(np.float64), width**2, rows.weights)
    return SoftmaxDensity(planes, np.eye(sample.n_classes)[rows.classes])


def parzen_path(sample: Sample, _whitener: Whitener, rng: np.random.Generator) -> Path:
    """Narrow the windows step by step."""
    widest = 0.6 * np.sqrt(sample.mean_square)
    for width in widest * 0.62 ** np.arange(9):
        yield width, parzen(sample, width, rng), partial(parzen, width=width, rng=rng)


def n_components(sample: Sample) -> int:
    """Choose how many components the rows can support."""
    n_classes = int(np.count_nonzero(sample.class_weights))
    return max(min(max(4 * n_classes, 24), len(sample) // 15, 300), n_classes)


def _class_centres(sample: Sample, count: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Share about `count` K-means centres among the classes. Return them, and one-hot classes."""
    roots = np.sqrt(sample.class_weights)
    centres, owners = [], []
    for label in np.flatnonzero(roots):
        rows = sample.take(np.flatnonzero(sample.classes == label))
        n_centres = int(np.clip(round(count * roots[label] / roots.sum()), 1, len(rows)))
        centres.append(kmeans(rows.subsample(60 * n_centres, rng), n_centres, rng, n_steps=4)[0])
        owners += [label] * n_centres
    return np.concatenate(centres), np.eye(sample.n_classes)[owners]


def mda2_path(sample: Sample, _whitener: Whitener, rng: np.random.Generator) -> Path:
    """Fit by EM, then try wider and narrower components, since EM's σ suits p(x) and not p(c|x)."""
    joint = mda2.fit(sample, *_class_centres(sample, n_components(sample), rng), 8)
    fitted, variance = joint.density, joint.variance

    def refit(rows: Sample, factor: float) -> SoftmaxDensity:
        return mda2.fit(rows, joint.means, fitted.psi, 6).density.softened(factor)

    for factor in (0.1, 0.25, 0.5, 1, 2):
        yield np.sqrt(variance / factor), fitted.softened(factor), partial(refit, factor=factor)


def conditional_loss(sample: Sample, density: SoftmaxDensity) -> tuple[float, Floats]:
    """Return -Σ w log p(c | x), and its gradient by the planes."""
    planes = density.planes.astype(np.float32)

    def terms(block: Block) -> Floats:
        gates, shares = soft_memberships(planes, block.x)[0], block.spread(density.psi)
        likelihood = np.einsum("kn,kn->n", gates, shares) + np.float32(1e-20)
        gradient = pull_back(gates, shares / likelihood, block.weighted_x)
        logs = np.log(likelihood, dtype=np.float64)
        return np.append(gradient, logs.sum() if block.weights is None else logs @ block.weights)

    total = -sample.total(terms, planes)
    return float(total[-1]), total[:-1].reshape(planes.shape)


def _discriminate(
    sample: Sample,
    whitener: Whitener,
    start: SoftmaxDensity,
    decay: float,
    n_steps: int,
    gated: bool,
) -> SoftmaxDensity:
    """Maximize the conditional likelihood, less `decay` times half the squared whitened normals."""
    total, psi = sample.weights.sum(), start.psi

    def density(position: Floats) -> SoftmaxDensity:
        whitened = position.reshape(start.planes.shape)
        return SoftmaxDensity(np.c_[whitener.to_normals(whitened[:, :-1]), whitened[:, -1]], psi)

    def loss(position: Floats) -> tuple[float, Floats]:
        normals = position.reshape(start.planes.shape)[:, :-1]
        value, gradient = conditional_loss(sample, density(position))
        gradient[:, :-1] = whitener.whiten(gradient[:, :-1]) + decay * normals
        return (value + decay * np.sum(normals**2) / 2) / total, gradient.ravel() / total

    position = np.c_[whitener.from_normals(start.planes[:, :-1]), start.planes[:, -1]]
    fitted = density(descend(loss, position.ravel(), n_steps, "lbfgs"))
    if not gated:
        return fitted
    counts = sample.total(lambda block: block.count(mda2.posteriors(block, fitted)), fitted.planes)
    return SoftmaxDensity(fitted.planes, mda2.class_shares(counts, sample, 0.1))


def _decay_path(
    sample: Sample, whitener: Whitener, density: SoftmaxDensity, decays: Floats, gated: bool
) -> Path:
    for decay in decays:
        fit = partial(_discriminate, whitener=whitener, decay=decay, gated=gated)
        density = fit(sample, start=density, n_steps=20)
        yield decay, density, partial(fit, start=density, n_steps=30)


def logistic_path(sample: Sample, whitener: Whitener, _rng: np.random.Generator) -> Path:
    """Fit multinomial logistic regression under ever less weight decay."""
    planes = np.zeros((sample.n_classes, sample.x.shape[1]))
    planes[:, -1] = np.log(sample.class_weights + 0.1)
    start = SoftmaxDensity(planes, np.eye(sample.n_classes))
    strongest = min(sample.weights.sum() / sample.n_classes, 30 * sample.x.shape[1])
    return _decay_path(sample, whitener, start, strongest * 0.2 ** np.arange(6), gated=False)


def gated_path(sample: Sample, whitener: Whitener, rng: np.random.Generator) -> Path:
    """Fit the thesis's eq. 16 by conditional likelihood, from K-means within each class."""
    whitened = sample.moved(whitener.whiten(sample.points))
    centres, owners = _class_centres(whitened, n_components(sample), rng)
    planes = voronoi_planes(centres)
    planes[:, :-1] = whitener.to_normals(planes[:, :-1])
    start = SoftmaxDensity(planes, mda2.class_shares(100 * owners, sample, 1))
    strongest = 0.15 * np.count_nonzero(whitener.scale)
    return _decay_path(sample, whitener, start, strongest * 0.25 ** np.arange(4), gated=True)


PATHS: dict[str, Callable[[Sample, Whitener, np.random.Generator], Path]] = {
    "logistic": logistic_path,
    "gated": gated_path,
    "mda2": mda2_path,
    "parzen": parzen_path,
}
