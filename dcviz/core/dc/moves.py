"""The moves of the DC search. Each takes and returns rival prototypes: (rivals, clusters, d)."""

from dataclasses import dataclass, replace

import numpy as np

from dcviz.core.dc import split_merge
from dcviz.core.dc.objective import Criterion, Posterior, SoftLoss, SoftPosterior, near_borders
from dcviz.core.dc.parametrization import VoronoiChart, closest_voronoi
from dcviz.core.kernel.memberships import (
    hard_memberships,
    row_sums,
    soft_memberships,
    voronoi_planes,
)
from dcviz.core.kernel.optimize import Solver, descend
from dcviz.core.kernel.sample import Sample
from dcviz.core.stats.kmeans import kmeans, lloyd
from dcviz.core.stats.marginals import cell_means
from dcviz.core.stats.whitening import Whitener
from dcviz.core.types import Floats

_START_ROWS = 1500
_QUANTIZED_ROWS = 5000
# In `requantize`, the squared weight of the directions that the soft fit does not use.
_OFF_AXIS = 0.03


@dataclass(frozen=True)
class Moves:
    """Moves on one sample, under one criterion and one whitener."""

    sample: Sample
    criterion: Criterion
    whitener: Whitener
    solver: Solver
    rng: np.random.Generator

    def on(self, sample: Sample) -> "Moves":
        """Return the same moves on other rows."""
        return replace(self, sample=sample)

    def _few(self, n_clusters: int) -> Sample:
        return self.sample.thinned(max(_START_ROWS, 30 * n_clusters), self.rng)

    def starts(self, between: Floats, rivals: int, n_clusters: int) -> Floats:
        """Make up to `rivals` starts of each of two kinds, and one by plain K-means.

        One kind is K-means on the discriminant axes of the class means `between`. The other is
        K-means on whitened rows joined with their class mean, whose cells each hold few classes.
        """
        few = self._few(n_clusters)
        whitened = self.whitener.whiten(few.points)
        axes = self.discriminant_axes(between)
        space = few.moved(whitened @ axes.T)
        centres = kmeans(space, rivals, n_clusters, self.rng, 4)
        discriminant = self._from_space(few, voronoi_planes(centres), axes)

        present, starts, codes = np.unique(few.classes, return_index=True, return_inverse=True)
        sums = np.add.reduceat(space.weighted_x, starts)
        class_means = (sums[:, :-1] / sums[:, -1:])[codes] * (present[codes] < few.n_classes)[
            :, None
        ]
        joined = few.moved(np.hstack([whitened, 3 * class_means]))
        centres = kmeans(joined, rivals, n_clusters, self.rng, 2)[..., : whitened.shape[1]]
        by_class = self._from_space(few, voronoi_planes(centres))
        plain = kmeans(few, 1, n_clusters, self.rng, 4)
        return np.concatenate([discriminant, by_class, plain])

    def _from_space(self, sample: Sample, planes: Floats, axes: Floats | None = None) -> Floats:
        """Turn planes of the whitened space, or of its projection on `axes`, into prototypes."""
        whitened = planes[..., :-1] if axes is None else planes[..., :-1] @ axes
        planes = np.concatenate([self.whitener.to_normals(whitened), planes[..., -1:]], axis=2)
        return closest_voronoi(planes, sample.cell_sums(planes))

    def sharpness(self, n_clusters: int, smoothing: float) -> float:
        """Many cells in few dimensions are narrow, and need steeper logits for the same overlap."""
        crowding = n_clusters ** (3 / (np.count_nonzero(self.whitener.scale) + 0.2)) / 3
        return float(max(crowding, 1) / smoothing)

    def chart(self, prototypes: Floats, smoothing: float) -> VoronoiChart:
        """Return the chart around `prototypes` in which cells have this smoothing."""
        sharpness = self.sharpness(prototypes.shape[1], smoothing)
        return VoronoiChart(prototypes, self.whitener, sharpness, self.criterion.vq_weight)

    def climb(
        self, prototypes: Floats, smoothing: float, n_steps: int, posterior: Posterior | None = None
    ) -> Floats:
        """Follow the gradient of the smoothed criterion. Rivals share one run of the solver."""
        chart = self.chart(prototypes, smoothing)
        posterior = posterior or self._posterior(chart(chart.start)[0])
        soft_loss = SoftLoss(self.sample, self.criterion, prototypes, posterior)

        def loss(position: Floats) -> tuple[float, Floats]:
            planes, moved, pull_back = chart(position)
            value, by_planes, by_prototypes = soft_loss(planes, moved)
            return value, pull_back(by_planes, by_prototypes)

        return chart(descend(loss, chart.start, n_steps, self.solver))[1]

    def _posterior(self, planes: Floats) -> Posterior:
        """Return `SoftPosterior` around `planes`, less the rows and columns that it can skip."""
        used = np.append(self.whitener.scale > 0, True)
        narrow = np.count_nonzero(~used) > max(len(used) / 2, 16)
        sample, start = (
            (self.sample.columns(used), planes[..., used]) if narrow else (self.sample, planes)
        )
        if len(planes) == 1 and len(sample) > 30_000:
            own = near_borders(sample, self.criterion, start)
        else:
            own = SoftPosterior(sample, self.criterion, planes.shape[:-1])

        def widened(moved: Floats) -> tuple[Floats, Floats]:
            gradient = np.zeros(moved.shape)
            value, gradient[..., used] = own(moved[..., used])
            return value, gradient

        return widened if narrow else own

    def used_axes(self, prototypes: Floats, smoothing: float) -> Floats:
        """Return the whitened directions that the first rival uses, each as long as its use."""
        few = self._few(prototypes.shape[1])
        chart = self.chart(prototypes[:1], smoothing)
        planes = chart(chart.start)[0][0]
        shares = soft_memberships(planes, few.x)[0] @ few.weights / few.weights.sum()
        normals = self.whitener.from_normals(planes[:, :-1])
        normals = (normals - shares @ normals) * np.sqrt(shares)[:, None]
        _, strengths, axes = np.linalg.svd(normals, full_matrices=False)
        return axes * (strengths[:, None] + 1e-100) / (strengths[0] + 1e-100)

    def discriminant_axes(self, between: Floats) -> Floats:
        """Return the whitened directions in which the class means `between` differ."""
        _, strengths, axes = np.linalg.svd(self.whitener.whiten(between), full_matrices=False)
        return axes[strengths >= 1e-3 * strengths[0]]

    def requantize(self, axes: Floats, cells: Floats | int) -> Floats:
        """Lay cells out by K-means along `axes`, from new seeds or from the prototypes `cells`.

        A soft fit finds the directions that matter with little overfitting, but lets its cells
        fuse. K-means along them has cells for the doubtful rows too.
        """
        n_clusters = cells if isinstance(cells, int) else cells.shape[1]
        n_columns = np.count_nonzero(self.whitener.scale)
        few = self.sample.thinned(max(_QUANTIZED_ROWS, 60 * n_clusters), self.rng)
        whitened = few.moved(self.whitener.whiten(few.points))

        def quantize(points: Floats) -> tuple[Sample, Floats]:
            space = few.moved(points)
            if isinstance(cells, int):
                return space, kmeans(space, 3, n_clusters, self.rng, 10)
            sums = row_sums(hard_memberships(voronoi_planes(cells[:1]), few.x), space.weighted_x)
            return space, lloyd(space, cell_means(sums, points[:1]), 10)

        # A small share of the other directions lets prototypes reproduce these cells if K ≤ d + 1.
        space, centres = quantize(whitened.points @ axes.T)
        y = hard_memberships(voronoi_planes(centres), space.x)
        means = cell_means(row_sums(y, whitened.weighted_x), centres @ axes)
        off_axis = _OFF_AXIS / max(1, n_columns / 10)
        normals = centres @ axes + off_axis * means
        offsets = np.sum(centres**2, axis=2) + off_axis * np.sum(means**2, axis=2)
        weighted = self._from_space(few, np.concatenate([normals, -offsets[..., None] / 2], axis=2))
        if n_clusters <= n_columns + 1:
            return weighted

        # K-means in an orthogonal projection is a Voronoi partition for any K.
        main = axes[np.linalg.norm(axes, axis=1) >= 0.4]
        basis = np.linalg.qr(self.whitener.to_normals(main).T)[0]
        return np.concatenate([weighted, quantize(few.points @ basis)[1] @ basis.T])

    def resized(self, prototypes: Floats, n_clusters: int) -> Floats:
        """Bring each rival to `n_clusters` cells, none of them empty, by merging or splitting."""
        few = self._few(max(n_clusters, prototypes.shape[1]))
        rivals = []
        for rival in prototypes:
            if len(rival) > n_clusters:
                rival = split_merge.merge(few, self.criterion, rival, n_clusters)
            elif len(rival) < n_clusters:
                rival = split_merge.split(
                    few, self.criterion, self.whitener, rival, n_clusters, self.rng
                )
            rivals.append(rival)
        return self.on(few).revived(np.array(rivals))

    def revived(self, prototypes: Floats) -> Floats:
        """Refill each rival's empty cells by splitting others."""
        setting = self.sample, self.criterion, self.whitener
        return np.array([split_merge.revive(*setting, rival, self.rng) for rival in prototypes])

    def best(self, prototypes: Floats, count: int = 1) -> Floats:
        """Keep the `count` rivals whose hard partitions are best, the best first."""
        if len(prototypes) == 1:
            return prototypes
        values = self.criterion.of_prototypes(self.sample, prototypes)
        return prototypes[np.argsort(-values, kind="stable")[:count]]

    def tidy(self, prototypes: Floats) -> Floats:
        """Move the prototypes as near to their rows as the same partition allows."""
        if self.criterion.vq_weight > 0:
            return prototypes
        planes = voronoi_planes(prototypes)
        near = closest_voronoi(planes, self.sample.cell_sums(planes), exact=True)
        moved = np.abs(self.sample.table(planes) - self.sample.table(voronoi_planes(near)))
        same = moved.sum(axis=(1, 2), keepdims=True) <= 1e-3 * self.sample.weights.sum()
        return np.where(same, near, prototypes)
