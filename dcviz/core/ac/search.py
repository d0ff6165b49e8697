"""The search for an associative clustering, as a stream of snapshots."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from dcviz.core.ac.objective import Both, Pair, SoftAssociation, merit, per_nat
from dcviz.core.dc.moves import Moves
from dcviz.core.dc.objective import Criterion
from dcviz.core.dc.parametrization import LocalChart, PullBack, VoronoiChart
from dcviz.core.kernel.memberships import nearest
from dcviz.core.kernel.optimize import Solver, descend
from dcviz.core.kernel.sample import Sample
from dcviz.core.stats.kmeans import kmeans, lloyd
from dcviz.core.stats.marginals import Quantization
from dcviz.core.stats.projections import canonical_axes
from dcviz.core.stats.scores import gains, mean_and_error
from dcviz.core.stats.splits import assign_folds
from dcviz.core.stats.whitening import Scatter
from dcviz.core.types import Floats, Ints

Loss = Callable[[Floats], tuple[float, Floats]]

LADDER = (0.35, 0.25, 0.16, 0.1)
_FEW_CELLS = 12
_NEAR_TIE = 0.01


@dataclass(frozen=True)
class Snapshot:
    """Both sides' prototypes. Infinite `smoothing` means that they are those of K-means."""

    prototypes: Both
    smoothing: float
    stage: str
    progress: float


@dataclass(frozen=True)
class Search:
    """What the caller asks for. A `smoothing` of None is chosen from the data."""

    shape: tuple[int, int]
    criterion: Criterion
    smoothing: float | None
    solver: Solver
    rng: np.random.Generator

    def _as_dc(self, pair: Pair, prototypes: Both, side: int) -> tuple[Moves, Scatter]:
        """Look at one side as DC does, with the other side's cells for classes."""
        few = pair.thinned(max(3000, 40 * self.shape[side]), self.rng)
        other = prototypes[1 - side]
        return self._against(few.sides[side], nearest(other, few.sides[1 - side].points))

    def _against(self, own: Sample, classes: Ints) -> tuple[Moves, Scatter]:
        sample = Sample.of(own.points, classes, int(classes.max()) + 1, own.weights)
        scatter = Scatter(sample)
        shrinkage = min(0.05 + 10 * own.points.shape[1] / len(own), 0.9)
        whitener = scatter.whitener(shrinkage, plainness=np.sqrt(self.criterion.vq_weight))
        return Moves(sample, self.criterion, whitener, self.solver, self.rng), scatter

    def _is_flat(self, points: Floats) -> bool:
        return points.shape[1] <= 3

    def loss(
        self, pair: Pair, start: Both, smoothing: float
    ) -> tuple[Loss, Floats, Callable[[Floats], Both]]:
        """Return minus the smoothed criterion, its starting point, and the map to prototypes."""
        charts: list[LocalChart | VoronoiChart] = []
        steepness = []
        for side, own in enumerate(start):
            if self._is_flat(own) and len(own) > own.shape[1] + 1:
                charts.append(local := LocalChart(own[None], 0.8 * smoothing))
                steepness.append(local.steepness[nearest(own, pair.sides[side].points)])
            else:
                charts.append(self._as_dc(pair, start, side)[0].chart(own[None], smoothing))
                steepness.append(np.ones(len(pair.x)))
        soft = SoftAssociation(
            pair, self.criterion, (steepness[0], steepness[1]), sum(map(len, start))
        )
        factor = per_nat(self.criterion, pair, (len(start[0]), len(start[1])))
        weight = self.criterion.vq_weight / 2

        def charted(position: Floats) -> list[tuple[Floats, Floats, PullBack]]:
            parts = np.split(position, [charts[0].start.size])
            return [chart(part) for chart, part in zip(charts, parts, strict=True)]

        def loss(position: Floats) -> tuple[float, Floats]:
            sides = charted(position)
            value, by_planes = soft((sides[0][0][0], sides[1][0][0]))
            value, gradients = -factor * value, []
            for sample, (_, own, pull_back), by in zip(pair.sides, sides, by_planes, strict=True):
                cost, slope = Quantization(sample).cost(own) if weight else (np.zeros(1), None)
                value += weight * float(cost[0])
                gradients.append(
                    pull_back(-factor * by[None], None if slope is None else weight * slope)
                )
            return value, np.concatenate(gradients)

        def prototypes(position: Floats) -> Both:
            left, right = charted(position)
            return left[1][0], right[1][0]

        return loss, np.concatenate([chart.start for chart in charts]), prototypes

    def climb(self, pair: Pair, start: Both, smoothing: float, n_steps: int) -> Both:
        """Follow the gradient on both sides at once."""
        loss, position, prototypes = self.loss(pair, start, smoothing)
        return prototypes(descend(loss, position, n_steps, self.solver))

    def resized(self, pair: Pair, prototypes: Both) -> Both:
        """Bring each side to its size with no empty cell, as DC would."""
        sides = list(prototypes)
        for i, (side, count) in enumerate(zip(pair.sides, self.shape, strict=True)):
            if len(sides[i]) == count == len(np.unique(nearest(sides[i], side.points))):
                continue
            sides[i] = self._as_dc(pair, (sides[0], sides[1]), i)[0].resized(sides[i][None], count)[
                0
            ]
        return sides[0], sides[1]

    def _rows(self, pair: Pair, per_cell: int, at_least: int) -> Pair:
        return pair.thinned(max(at_least, per_cell * self.shape[0] * self.shape[1]), self.rng)

    def _kmeans(self, pair: Pair) -> Both:
        """Return each side's own K-means."""
        found = []
        for side, count in zip(pair.sides, self.shape, strict=True):
            few = side.thinned(max(3000, 60 * count), self.rng)
            rivals = kmeans(few, 4, count, self.rng, 12)
            best = rivals[Quantization(side).cost(rivals)[0].argmin()]
            found.append(lloyd(side.thinned(100_000, self.rng), best[None], 40)[0])
        return found[0], found[1]

    def _even_cells(self, side: Sample, count: int) -> Floats:
        """Cover a side with cells of nearly equal weight: a few K-means steps from random rows."""
        rows = np.argsort(self.rng.exponential(size=len(side)) / side.weights)[:count]
        return lloyd(side, side.points[rows][None].astype(float), 4)[0]

    def _start(self, pair: Pair) -> Both:
        """Partition each side in turn by DC, with the other's cells for classes.

        The first classes are a fine cover of X: of all of it if it is flat, else of its canonical
        axes. Many cells on a flat side stay an even cover, which the climb bends well enough.
        """
        few = self._rows(pair, 6, 3000)
        first = few.x
        if not self._is_flat(first.points):
            axes, _, correlations = canonical_axes(few.x.points, few.y.points)
            first = first.moved(
                first.points @ axes.T * (correlations / (correlations[0] or 1)) ** 2
            )
        count = max(self.shape[0], min(20, len(first) // 10))
        cover = self._even_cells(first, count)
        classes, sides = nearest(cover, first.points), [cover, cover]
        for i in (1, 0, 1):
            own, count = few.sides[i], self.shape[i]
            if self._is_flat(own.points) and count > _FEW_CELLS:
                sides[i] = cover if i == 0 and len(cover) == count else self._even_cells(own, count)
            else:
                moves, scatter = self._against(own, classes)
                rivals = moves.starts(scatter.between, 2, count)
                sides[i] = moves.best(moves.climb(rivals, LADDER[0], 12))[0]
            classes = nearest(sides[i], own.points)
            if i == 0 and sides[0] is cover:
                break
        return self.resized(pair, (sides[0], sides[1]))

    def fresh(self, pair: Pair) -> Iterator[Snapshot]:
        """Search from scratch, going as far up the ladder as rows set aside allow."""
        if self.criterion.vq_weight == 1 or min(self.shape) == 1:
            yield Snapshot(self._kmeans(pair), np.inf, "done", 1)
            return
        pair = self._rows(pair, 100, 50_000)
        aside = assign_folds(pair.x.classes, 5, self.rng, pair.x.groups) == 1
        choosing = self.smoothing is None and 1 < aside.sum() < len(aside) - max(self.shape)
        train = pair.take(~aside) if choosing else pair
        ladder = (
            LADDER
            if self.smoothing is None
            else [*(s for s in LADDER if s > 1.2 * self.smoothing), self.smoothing]
        )
        chosen = current = self._start(train)
        smoothing = ladder[0]
        test, weights = pair.take(aside), pair.x.weights[aside]
        # With few rows per cell of the table, a rung must clearly beat the last, or K-means.
        caution = len(aside) < 5 * self.shape[0] * self.shape[1]
        best: Floats = np.zeros(len(weights))
        if choosing and len(aside) < 3000:
            plain = self._kmeans(train)
            best = gains(train.table(plain), *test.labels(plain))
        for rung, softness in enumerate(ladder):
            yield Snapshot(current, softness, "sharpening", 0.3 + 0.6 * rung / len(ladder))
            current = self.resized(
                train, self.climb(self._rows(train, 10 * 2**rung, 5000), current, softness, 25)
            )
            if choosing:
                bits = gains(train.table(current), *test.labels(current))
                gain, error = mean_and_error(bits - best, weights)
                mean, doubt = mean_and_error(bits, weights)
                if rung == 0 and not (gain > caution * error and mean > 2 * doubt):
                    yield Snapshot(self._kmeans(pair), np.inf, "done", 1)
                    return
                if gain < caution * error:
                    break
                best = bits
            chosen, smoothing = current, softness
        if choosing:
            chosen = self.resized(pair, self.climb(pair, chosen, smoothing, 15))
        yield Snapshot(chosen, smoothing, "done", 1)

    def resume(self, pair: Pair, prototypes: Both, smoothing: float) -> Iterator[Snapshot]:
        """Carry on from an earlier fit, whose sizes may differ."""
        smoothing = self.smoothing or smoothing
        if self.criterion.vq_weight == 1 or min(self.shape) == 1 or np.isinf(smoothing):
            yield from self.fresh(pair)
            return
        few, pair = self._rows(pair, 3, 2000), self._rows(pair, 100, 50_000)
        eased = max(smoothing, LADDER[1])
        prototypes = self.climb(few, self.resized(few, prototypes), eased, 5)
        for softness in (eased, smoothing):
            yield Snapshot(prototypes, smoothing, "adapting", 0.3 if softness == eased else 0.6)
            prototypes = self.resized(pair, self.climb(pair, prototypes, softness, 18))
        yield Snapshot(prototypes, smoothing, "done", 1)

    def challenge(self, pair: Pair, prototypes: Both, smoothing: float) -> Iterator[Snapshot]:
        """Carry on, search afresh, and end on the better; the continued fit wins a near tie."""
        if self.criterion.vq_weight == 1 or np.isinf(smoothing):
            yield from self.fresh(pair)
            return
        for warm in self.resume(pair, prototypes, smoothing):
            yield replace(warm, stage="adapting", progress=0.3 * warm.progress)
        for fresh in self.fresh(pair):
            if fresh.progress < 1:
                yield replace(
                    warm, stage="trying fresh starts", progress=0.3 + 0.7 * fresh.progress
                )
        old, new = (merit(self.criterion, pair, one.prototypes) for one in (warm, fresh))
        near = warm.smoothing >= 0.5 * fresh.smoothing and old >= new - _NEAR_TIE * max(
            abs(new), 0.1
        )
        yield warm if near else fresh
