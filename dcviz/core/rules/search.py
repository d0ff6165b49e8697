"""DC's objective on a partition by rules: grow more leaves than clusters, prune, and merge.

The points of a `Sample` are here its rows' bin numbers, and all its rows have a target.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from dcviz.core.kernel.sample import Sample
from dcviz.core.kernel.steps import SearchStep
from dcviz.core.rules.bins import Box
from dcviz.core.rules.generalize import generalized
from dcviz.core.rules.merging import by_kind, merge_leaves, sums_by
from dcviz.core.rules.shifting import shifted
from dcviz.core.rules.simplify import narrowed
from dcviz.core.rules.task import Task
from dcviz.core.rules.tiling import BinnedRows, Tiling
from dcviz.core.rules.tree import Tree, choose_root, grow
from dcviz.core.stats.holdout import Selector, fold_masks
from dcviz.core.types import Floats

# Each cluster's rules, and the count of the leaves that they were made of.
Step = SearchStep[list[list[Box]], int]

# More rules than this to a cluster are no longer a few; but two clusters may need this many.
_LEAVES_PER_CLUSTER, _LEAVES_OF_FEW_CLUSTERS = 5, 16
# A tree is grown to so many times the leaves that may be kept, to see past weak splits.
_OVERGROWTH = 1.5
# The nats, beyond its cost, that make a split plausible, and clear. Until the count is chosen,
# steps have the clear ones.
_PLAUSIBLE, _CLEAR = 0.5, 4.0
# Counts of leaves are tried at about this ratio.
_SPACING = 1.25
# Folds are fitted until so many rows have been held out.
_N_FOLDS, _ENOUGH_ROWS = 5, 8000
# One more leaf for every cluster must add this share to the score, and so many standard errors.
_PRICE, _MARGIN = 0.025, 1.0
# A lead of so many standard errors refutes a split that the training rows spoke for.
_REFUTED = 2.0


@dataclass(frozen=True)
class Search:
    """A search for rules made of `n_leaves` leaves; if that is None, of as many as pay."""

    task: Task
    sample: Sample
    n_leaves: int | None
    rng: np.random.Generator

    def steps(self, n_clusters: int) -> Iterator[Step]:
        """Yield the rules: at once those of a likely count of leaves, and last the chosen ones."""
        yield from self._steps(self._tree(n_clusters), n_clusters)

    def merged_down(self, counts: Sequence[int]) -> Iterator[Step]:
        """Yield the rules of each of some falling counts of clusters, all from the same leaves."""
        tree = self._tree(counts[0])
        *_, last = self._steps(tree, counts[0])
        yield last
        for count in counts[1:]:
            yield self._step(tree, last.settings, count)

    @cached_property
    def _rows(self) -> BinnedRows:
        return BinnedRows.of(self.task, self.sample)

    @cached_property
    def _root(self) -> int | None:
        return choose_root(self._rows)

    def _tree(self, n_clusters: int) -> Tree:
        n_leaves = max(self.n_leaves or 0, _most_leaves(n_clusters))
        return grow(self._rows, int(_OVERGROWTH * n_leaves), self._root)

    def _steps(self, tree: Tree, n_clusters: int) -> Iterator[Step]:
        n_grown = len(tree.ranking) + 1
        most = min(self.n_leaves or max(tree.count_worth(0), 2), n_grown)
        most = most if self.n_leaves else min(most, _most_leaves(n_clusters))
        if self.n_leaves or most <= 2 or n_clusters == 1:
            yield self._step(tree, most, n_clusters)
            return
        plausible = int(np.clip(tree.count_worth(_PLAUSIBLE), 2, n_clusters))
        likely = self._step(
            tree, int(np.clip(tree.count_worth(_CLEAR), plausible, 2 * n_clusters)), n_clusters
        )
        spaced = np.geomspace(plausible, most, int(np.log(most / plausible) / np.log(_SPACING)) + 2)
        counts = sorted({2, (plausible + 2) // 2, *spaced.round().astype(int).tolist()})
        held_out, gains = list[Sample](), list[Floats]()
        for train, validation in fold_masks(self.sample, _N_FOLDS, self.rng):
            progress = (len(held_out) + 1) / (_N_FOLDS + 1)
            yield replace(likely, stage="choosing the number of rules", progress=progress)
            held_out.append(self.sample.take(validation))
            rows = BinnedRows.of(self.task, self.sample.take(train))
            own = grow(rows, int(_OVERGROWTH * most), self._root)
            gains.append(_held_out_gains(self.task, own, held_out[-1], counts, n_clusters))
            if sum(map(len, held_out)) >= _ENOUGH_ROWS:
                break
        chosen = plausible
        if held_out:
            by_count = dict(zip(counts, np.hstack(gains), strict=True))
            chosen = _fewest_good(Selector(held_out), by_count, plausible, n_clusters)
        yield likely if chosen == likely.settings else self._step(tree, chosen, n_clusters)

    def _step(self, tree: Tree, n_leaves: int, n_clusters: int) -> Step:
        """Prune a tree, merge its leaves, and shorten the rules."""
        leaves = tree.leaves(n_leaves)
        boxes, table = [tree.nodes[leaf].box for leaf in leaves], tree.table(leaves)
        labels = merge_leaves(self.task, table, n_clusters)
        tiling = shifted(generalized(Tiling.of(self._rows, boxes, table, labels), n_leaves))
        if len(tiling.rules) < n_clusters:
            kinds = replace(tiling, labels=by_kind(tiling, n_clusters))
            tiling = kinds if kinds.keeps_limits(n_leaves) else tiling
        bins, is_enough = self.task.bins, self._rows.holds_enough
        return Step([narrowed(bins, rules, is_enough) for rules in tiling.rules], n_leaves)


def _most_leaves(n_clusters: int) -> int:
    return max(_LEAVES_PER_CLUSTER * n_clusters, _LEAVES_OF_FEW_CLUSTERS)


def _fewest_good(
    selector: Selector, gains: dict[int, Floats], plausible: int, n_clusters: int
) -> int:
    """Return the fewest leaves that do as well as any that pay their way, by held-out `gains`.

    A few rows cannot show that a weak split is real. So the `plausible` leaves, which are at most
    one for each cluster, stay unless they are refuted.
    """
    scores = {count: np.nan_to_num(selector.mean_and_error(own)[0]) for count, own in gains.items()}
    price = _PRICE * max(*scores.values(), 0) / n_clusters
    counts = [count for count in gains if count >= plausible]
    best = max(counts, key=lambda count: scores[count] - price * count)
    for count in gains:
        if count < plausible:
            lead, standard_error = selector.mean_and_error(gains[count] - gains[best])
            if lead > _REFUTED * standard_error:
                return count
        elif count < best and not selector.leads(gains[best], gains[count], _MARGIN):
            return count
    return best


def _held_out_gains(
    task: Task, tree: Tree, sample: Sample, counts: list[int], n_clusters: int
) -> Floats:
    """Return each row's gain in bits under each count of leaves: (counts, rows)."""
    reaching = tree.route(sample.points.astype(np.int32))
    gains, clusters = np.empty((len(counts), len(sample))), np.empty(len(sample), np.intp)
    targets = sample.classes if sample.statistics is None else sample.statistics
    for position, count in enumerate(counts):
        leaves = tree.leaves(count)
        table = tree.table(leaves)
        labels = merge_leaves(task, table, n_clusters)
        for leaf, label in zip(leaves, labels, strict=True):
            clusters[reaching[leaf]] = label
        gains[position] = task.outcome.gains(sums_by(labels, table), clusters, targets)
    return gains
