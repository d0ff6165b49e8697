"""The search for an associative clustering, as a stream of steps."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from dcviz.core.ac.objective import Both, Pair, SoftAssociation, objective, per_nat
from dcviz.core.dc.initialization import kmeans_starts
from dcviz.core.dc.objective import Criterion
from dcviz.core.dc.optimizer import Optimizer
from dcviz.core.dc.parametrization import LocalParametrization, PlaneParametrization, PullBack
from dcviz.core.kernel.memberships import nearest
from dcviz.core.kernel.optimize import Solver, descend
from dcviz.core.kernel.sample import Sample
from dcviz.core.kernel.steps import SearchStep, better_of_warm_and_fresh
from dcviz.core.stats.holdout import Selector, fold_masks
from dcviz.core.stats.kmeans import kmeans, lloyd
from dcviz.core.stats.marginals import Quantization
from dcviz.core.stats.projections import canonical_axes
from dcviz.core.stats.scores import gains
from dcviz.core.stats.whitening import Scatter
from dcviz.core.types import Floats, Ints

Loss = Callable[[Floats], tuple[float, Floats]]
# Both sides' prototypes, and their smoothing. That is infinite if they are those of K-means.
Step = SearchStep[Both, float]

# Both sides move at once, so the smoothing falls in smaller steps than DC's.
SMOOTHINGS = (0.35, 0.25, 0.16, 0.1)
# A side of up to this many columns, such as a map, is flat.
_FLAT = 3
# More cells than this on a flat side start as an even cover, which bends well enough.
_FEW_CELLS = 12
# On fewer rows than this, K-means of each side may score higher, and is a candidate.
_FEW_ROWS = 3000
# With fewer rows than this per entry of the table, a sharper fit must win by a standard error.
_FEW_PER_ENTRY = 5
# Fresh searches differ by about this share of the objective.
_NEAR_TIE = 0.01


@dataclass(frozen=True)
class Search:
    """What the caller asks for. A `smoothing` of None is chosen from the data."""

    shape: tuple[int, int]
    criterion: Criterion
    smoothing: float | None
    solver: Solver
    rng: np.random.Generator

    def _as_dc(self, pair: Pair, prototypes: Both, side: int) -> Optimizer:
        """Look at one side as DC does, with the other side's cells for classes."""
        few = pair.subsample(max(3000, 40 * self.shape[side]), self.rng)
        other = prototypes[1 - side]
        return self._against(few.sides[side], nearest(other, few.sides[1 - side].points))[0]

    def _against(self, side: Sample, classes: Ints) -> tuple[Optimizer, Scatter]:
        sample = Sample.of(side.points, classes, int(classes.max()) + 1, side.weights)
        scatter = Scatter(sample)
        shrinkage = min(0.05 + 10 * side.points.shape[1] / len(side), 0.9)
        whitener = scatter.whitener(shrinkage, plainness=np.sqrt(self.criterion.vq_weight))
        return Optimizer(sample, self.criterion, whitener, self.solver, self.rng), scatter

    def loss(
        self, pair: Pair, start: Both, smoothing: float
    ) -> tuple[Loss, Floats, Callable[[Floats], Both]]:
        """Return minus the smoothed criterion, its starting point, and the map to prototypes."""
        maps: list[LocalParametrization | PlaneParametrization] = []
        steepness = []
        for side, centres in enumerate(start):
            if centres.shape[1] <= _FLAT and len(centres) > centres.shape[1] + 1:
                maps.append(local := LocalParametrization(centres[None], 0.8 * smoothing))
                steepness.append(local.steepness[nearest(centres, pair.sides[side].points)])
            else:
                maps.append(self._as_dc(pair, start, side).parametrize(centres[None], smoothing))
                steepness.append(np.ones(len(pair.x)))
        soft = SoftAssociation(
            pair, self.criterion, (steepness[0], steepness[1]), sum(map(len, start))
        )
        factor = per_nat(self.criterion, pair, (len(start[0]), len(start[1])))
        weight = self.criterion.vq_weight / 2

        def both_sides(position: Floats) -> list[tuple[Floats, Floats, PullBack]]:
            left, right = np.split(position, [maps[0].start.size])
            return [maps[0](left), maps[1](right)]

        def loss(position: Floats) -> tuple[float, Floats]:
            planes, moved, pull_backs = zip(*both_sides(position), strict=True)
            value, planes_grads = soft((planes[0][0], planes[1][0]))
            value, gradients = -factor * value, []
            for i, sample in enumerate(pair.sides):
                prototypes_grad = None
                if weight > 0:
                    cost, slope = Quantization(sample).cost(moved[i])
                    value, prototypes_grad = value + weight * float(cost[0]), weight * slope
                gradients.append(pull_backs[i](-factor * planes_grads[i][None], prototypes_grad))
            return value, np.concatenate(gradients)

        def prototypes(position: Floats) -> Both:
            left, right = both_sides(position)
            return left[1][0], right[1][0]

        return loss, np.concatenate([maps[0].start, maps[1].start]), prototypes

    def optimize(self, pair: Pair, start: Both, smoothing: float, n_steps: int) -> Both:
        """Follow the gradient on both sides at once."""
        loss, position, prototypes = self.loss(pair, start, smoothing)
        return prototypes(descend(loss, position, n_steps, self.solver))

    def resized(self, pair: Pair, prototypes: Both) -> Both:
        """Bring each side to its size with no empty cell, as DC would."""
        sides = list(prototypes)
        for i, (side, count) in enumerate(zip(pair.sides, self.shape, strict=True)):
            if len(sides[i]) == count == len(np.unique(nearest(sides[i], side.points))):
                continue
            optimizer = self._as_dc(pair, (sides[0], sides[1]), i)
            sides[i] = optimizer.resized(sides[i][None], count)[0]
        return sides[0], sides[1]

    def _rows(self, pair: Pair, per_entry: int, at_least: int) -> Pair:
        return pair.subsample(max(at_least, per_entry * self.shape[0] * self.shape[1]), self.rng)

    def _kmeans(self, pair: Pair) -> Both:
        """Return K-means of each side."""
        found = []
        for side, count in zip(pair.sides, self.shape, strict=True):
            few = side.subsample(max(3000, 60 * count), self.rng)
            starts = kmeans(few, count, self.rng, n_starts=4, n_steps=12)
            best = starts[Quantization(side).cost(starts)[0].argmin()]
            found.append(lloyd(side.subsample(100_000, self.rng), best[None], n_steps=40)[0])
        return found[0], found[1]

    def _even_cells(self, side: Sample, count: int) -> Floats:
        """Cover a side with cells of nearly equal weight: a few K-means steps from random rows."""
        rows = np.argsort(self.rng.exponential(size=len(side)) / side.weights)[:count]
        return lloyd(side, side.points[rows][None].astype(float), n_steps=4)[0]

    def _start(self, pair: Pair) -> Both:
        """Partition each side in turn by DC, with the other's cells for classes.

        The first classes are a fine cover of X: of all of it if it is flat, else of its canonical
        axes.
        """
        few = self._rows(pair, per_entry=6, at_least=3000)
        first = few.x
        if first.points.shape[1] > _FLAT:
            axes, _, correlations = canonical_axes(few.x.points, few.y.points)
            first = first.moved(
                first.points @ axes.T * (correlations / (correlations[0] or 1)) ** 2
            )
        count = max(self.shape[0], min(20, len(first) // 10))
        cover = self._even_cells(first, count)
        classes, sides = nearest(cover, first.points), [cover, cover]
        for i in (1, 0, 1):
            side, count = few.sides[i], self.shape[i]
            if side.points.shape[1] <= _FLAT and count > _FEW_CELLS:
                sides[i] = (
                    cover if i == 0 and len(cover) == count else self._even_cells(side, count)
                )
            else:
                optimizer, scatter = self._against(side, classes)
                # The other side's first cells are arbitrary, so one start ignores them.
                starts = kmeans_starts(optimizer, scatter, count, n_each=2, plain=True)
                sides[i] = optimizer.best(optimizer.optimize(starts, SMOOTHINGS[0], n_steps=12))[0]
            classes = nearest(sides[i], side.points)
            if i == 0 and sides[0] is cover:
                break
        return self.resized(pair, (sides[0], sides[1]))

    @property
    def _is_kmeans(self) -> bool:
        return self.criterion.vq_weight == 1 or min(self.shape) == 1

    def _all_rows(self, pair: Pair) -> Pair:
        return self._rows(pair, per_entry=100, at_least=50_000)

    def _sharpened(self, pair: Pair) -> Iterator[Step]:
        """Yield a start, and then the fit at each smoothing. Sharper fits take more rows."""
        smoothings = list(SMOOTHINGS)
        if self.smoothing is not None:
            smoothings = [*(s for s in SMOOTHINGS if s > 1.2 * self.smoothing), self.smoothing]
        prototypes = self._start(pair)
        yield Step(prototypes, smoothings[0], "sharpening", 0.3)
        for number, smoothing in enumerate(smoothings, 1):
            rows = self._rows(pair, per_entry=5 * 2**number, at_least=5000)
            prototypes = self.resized(pair, self.optimize(rows, prototypes, smoothing, n_steps=25))
            yield Step(prototypes, smoothing, "sharpening", 0.3 + 0.6 * number / len(smoothings))

    def fresh(self, pair: Pair) -> Iterator[Step]:
        """Search from scratch, sharpening for as long as held-out rows gain by it."""
        if self._is_kmeans:
            yield Step(self._kmeans(pair), np.inf)
            return
        pair = self._all_rows(pair)
        masks = fold_masks(pair.x, 5, self.rng, min_train=max(self.shape) + 1)
        if self.smoothing is not None or not masks:
            for step in self._sharpened(pair):
                yield step
            yield Step(step.solution, step.settings)
            return
        train, validation = map(pair.take, masks[0])
        steps = self._sharpened(train)
        yield next(steps)

        def held_out(prototypes: Both) -> Floats:
            return gains(train.table(prototypes), *validation.labels(prototypes))

        selector = Selector[Step | None]([validation.x])
        few = len(pair.x) < _FEW_ROWS
        selector.offer(None, held_out(self._kmeans(train)) if few else np.zeros(len(validation.x)))
        margin = 1 if len(pair.x) < _FEW_PER_ENTRY * self.shape[0] * self.shape[1] else 0
        for step in steps:
            bits = held_out(step.solution)
            mean, standard_error = selector.mean_and_error(bits)
            if not (mean > 2 * standard_error and selector.offer(step, bits, margin)):
                break
            yield step
        if (best := selector.best) is None:
            yield Step(self._kmeans(pair), np.inf)
        else:
            final = self.optimize(pair, best.solution, best.settings, n_steps=15)
            yield Step(self.resized(pair, final), best.settings)

    def resume(self, pair: Pair, prototypes: Both, smoothing: float) -> Iterator[Step]:
        """Continue an earlier fit, whose sizes may differ, at its smoothing."""
        smoothing = self.smoothing or smoothing
        if self._is_kmeans or np.isinf(smoothing):
            yield from self.fresh(pair)
            return
        few, pair = self._rows(pair, per_entry=3, at_least=2000), self._all_rows(pair)
        eased = max(smoothing, SMOOTHINGS[1])
        prototypes = self.optimize(few, self.resized(few, prototypes), eased, n_steps=5)
        for softness, progress in [(eased, 0.3), (smoothing, 0.6)]:
            yield Step(prototypes, smoothing, "adapting", progress)
            prototypes = self.resized(pair, self.optimize(pair, prototypes, softness, n_steps=18))
        yield Step(prototypes, smoothing)

    def challenge(self, pair: Pair, prototypes: Both, smoothing: float) -> Iterator[Step]:
        """Continue an earlier fit, search afresh, and end on the better."""
        if self._is_kmeans or np.isinf(smoothing):
            return self.fresh(pair)
        return better_of_warm_and_fresh(
            self.resume(pair, prototypes, smoothing),
            self.fresh(pair),
            objective=partial(objective, self.criterion, pair),
            comparable=lambda warm, fresh: warm >= fresh / 2,
            near_tie=_NEAR_TIE,
        )
