"""DC's objective on a partition by rules: grow more leaves than clusters, prune, and merge.

The points of a `Sample` are here its rows' bin numbers, and all its rows have a target.
"""

from collections.abc import Generator, Iterator, Sequence
from dataclasses import replace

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
# The nats, beyond its cost, that make a split plausible, and clear.
_PLAUSIBLE, _CLEAR = 0.5, 4.0
# Counts of leaves are tried at about this ratio.
_SPACING = 1.25
# Folds are fitted until so many rows have been held out.
_N_FOLDS, _ENOUGH_ROWS = 5, 8000
# One more leaf for every cluster must add this share to the score, and so many standard errors.
_PRICE, _MARGIN = 0.025, 1.0
# A lead of so many standard errors refutes a split that the training rows spoke for.
_REFUTED = 2.0


class Search:
    """Searches of one sample for rules. Its trees are kept, so that a later search is quick."""

    def __init__(self, task: Task, sample: Sample) -> None:
        self._task, self._sample = task, sample
        self._rows = BinnedRows.of(task, sample)
        self._root = choose_root(self._rows)
        self._trees: dict[int, Tree] = {}

    def steps(
        self, n_clusters: int, n_leaves: int | None, rng: np.random.Generator
    ) -> Iterator[Step]:
        """Yield the rules of `n_leaves` leaves; or rough ones, until their count is chosen."""
        tree = self._tree(n_clusters, n_leaves)
        most = n_leaves or min(max(tree.count_worth(0), 2), _most_leaves(n_clusters))
        count = min(most, len(tree.ranking) + 1)
        if n_leaves is None and count > 2 and n_clusters > 1:
            count = yield from self._choose_count(tree, n_clusters, count, rng)
        yield self._finished(tree, count, n_clusters)

    def merged_down(
        self, counts: Sequence[int], n_leaves: int | None, rng: np.random.Generator
    ) -> Iterator[Step]:
        """Yield the rules of each of some falling counts of clusters, all from the same leaves."""
        *_, last = self.steps(counts[0], n_leaves, rng)
        yield last
        for count in counts[1:]:
            yield self._finished(self._tree(counts[0], n_leaves), last.settings, count)

    def _tree(self, n_clusters: int, n_leaves: int | None) -> Tree:
        size = int(_OVERGROWTH * max(n_leaves or 0, _most_leaves(n_clusters)))
        if size not in self._trees:
            self._trees[size] = grow(self._rows, size, self._root)
        return self._trees[size]

    def _choose_count(
        self, tree: Tree, n_clusters: int, most: int, rng: np.random.Generator
    ) -> Generator[Step, None, int]:
        """Choose the count of leaves on held-out rows, with a step for each fold."""
        plausible = int(np.clip(tree.count_worth(_PLAUSIBLE), 2, n_clusters))
        clear = int(np.clip(tree.count_worth(_CLEAR), plausible, most))
        likely = min(clear, 2 * n_clusters)
        rough = self._merged(tree, likely, n_clusters).rules
        spaced = np.geomspace(plausible, most, int(np.log(most / plausible) / np.log(_SPACING)) + 2)
        counts = sorted({2, (plausible + 2) // 2, clear, *spaced.round().astype(int).tolist()})
        held_out, gains = list[Sample](), list[Floats]()
        for train, validation in fold_masks(self._sample, _N_FOLDS, rng):
            progress = (len(held_out) + 1) / (_N_FOLDS + 1)
            yield Step(rough, likely, "choosing the number of rules", progress)
            held_out.append(self._sample.take(validation))
            rows = BinnedRows.of(self._task, self._sample.take(train))
            own = grow(rows, int(_OVERGROWTH * most), self._root)
            gains.append(_held_out_gains(self._task, own, held_out[-1], counts, n_clusters))
            if sum(map(len, held_out)) >= _ENOUGH_ROWS:
                break
        if not held_out:
            return likely
        by_count = dict(zip(counts, np.hstack(gains), strict=True))
        return _fewest_good(Selector(held_out), by_count, plausible, clear, n_clusters)

    def _merged(self, tree: Tree, n_leaves: int, n_clusters: int) -> Tiling:
        leaves = tree.leaves(n_leaves)
        boxes, table = [tree.nodes[leaf].box for leaf in leaves], tree.table(leaves)
        return Tiling.of(self._rows, boxes, table, merge_leaves(self._task, table, n_clusters))

    def _finished(self, tree: Tree, n_leaves: int, n_clusters: int) -> Step:
        """Prune a tree, merge its leaves, and shorten the rules."""
        tiling = shifted(generalized(self._merged(tree, n_leaves, n_clusters), n_leaves))
        if len(tiling.rules) < n_clusters:
            kinds = replace(tiling, labels=by_kind(tiling, n_clusters))
            tiling = kinds if kinds.keeps_limits(n_leaves) else tiling
        bins, is_enough = self._task.bins, self._rows.holds_enough
        return Step([narrowed(bins, rules, is_enough) for rules in tiling.rules], n_leaves)


def _most_leaves(n_clusters: int) -> int:
    return max(_LEAVES_PER_CLUSTER * n_clusters, _LEAVES_OF_FEW_CLUSTERS)


def _fewest_good(
    selector: Selector, gains: dict[int, Floats], plausible: int, clear: int, n_clusters: int
) -> int:
    """Return the fewest leaves that do as well as any that pay their way, by held-out `gains`.

    A few rows cannot show that a split is real, so the training rows count too. The `plausible`
    leaves, at most one for each cluster, stay unless they are refuted. The `clear` ones need to
    pay their way, and any more must also lead by more than chance.
    """
    scores = {count: np.nan_to_num(selector.mean_and_error(own)[0]) for count, own in gains.items()}
    price = _PRICE * max(*scores.values(), 0) / n_clusters
    counts = [count for count in gains if count >= plausible]
    best = max(counts, key=lambda count: scores[count] - price * count)
    for count in gains:
        lead, standard_error = selector.mean_and_error(gains[count] - gains[best])
        if count < plausible and lead > _REFUTED * standard_error:
            return count
        if clear <= count < best and lead > -_MARGIN * standard_error:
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
