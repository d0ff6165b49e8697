"""DC's objective on a partition by rules: grow more leaves than clusters, prune, and merge.

The points of a `Sample` are here its rows' bin numbers, and all its rows have a target.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from dcviz.core.kernel.sample import Sample
from dcviz.core.kernel.steps import SearchStep
from dcviz.core.rules.bins import Box
from dcviz.core.rules.merging import merge_leaves, sums_by
from dcviz.core.rules.simplify import by_kind, simplified
from dcviz.core.rules.task import Task
from dcviz.core.rules.tree import Tree, grow
from dcviz.core.stats.holdout import Selector, fold_masks
from dcviz.core.types import Floats

# Each cluster's rules, and the count of the leaves that they were made of.
Step = SearchStep[list[list[Box]], int]

# More rules than this to a cluster are no longer a few; but two clusters may need this many.
_LEAVES_PER_CLUSTER, _LEAVES_OF_FEW_CLUSTERS = 5, 16
# A tree is grown to so many times the leaves that may be kept, to see past weak splits.
_OVERGROWTH = 1.5
# Until the count is chosen, steps have this many.
_LIKELY_PER_CLUSTER = 2
# Counts of leaves are tried at about this ratio.
_SPACING = 1.25
# Folds are fitted until so many rows have been held out.
_N_FOLDS, _ENOUGH_ROWS = 5, 8000
# Fewer leaves are as good if they fall short by less than so many standard errors, or this share.
_MARGIN, _TOLERANCE = 0.5, 0.01


def most_leaves(n_clusters: int) -> int:
    """Return the most leaves that are tried for so many clusters."""
    return max(_LEAVES_PER_CLUSTER * n_clusters, _LEAVES_OF_FEW_CLUSTERS)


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
        for count in counts:
            yield Step(rules_of(self.task, tree, last.settings, count), last.settings)

    def _tree(self, n_clusters: int) -> Tree:
        return _grown(self.task, self.sample, max(self.n_leaves or 0, most_leaves(n_clusters)))

    def _steps(self, tree: Tree, n_clusters: int) -> Iterator[Step]:
        most = min(self.n_leaves or most_leaves(n_clusters), len(tree.ranking) + 1)
        if self.n_leaves is not None or most <= 2 or n_clusters == 1:
            yield Step(rules_of(self.task, tree, most, n_clusters), most)
            return
        count = min(_LIKELY_PER_CLUSTER * n_clusters, most)
        rules = rules_of(self.task, tree, count, n_clusters)
        spaced = np.geomspace(2, most, int(np.log(most / 2) / np.log(_SPACING)) + 2)
        counts = sorted({*np.round(spaced).astype(int).tolist(), min(n_clusters, most)})
        held_out: list[Sample] = []
        gains = []
        for train, validation in fold_masks(self.sample, _N_FOLDS, self.rng):
            progress = (len(held_out) + 1) / (_N_FOLDS + 1)
            yield Step(rules, count, "choosing the number of rules", progress)
            held_out.append(self.sample.take(validation))
            own = _grown(self.task, self.sample.take(train), most)
            gains.append(_held_out_gains(self.task, own, held_out[-1], counts, n_clusters))
            if sum(map(len, held_out)) >= _ENOUGH_ROWS:
                break
        chosen = _fewest_good(held_out, counts, gains) if held_out else min(n_clusters, most)
        yield Step(rules_of(self.task, tree, chosen, n_clusters), chosen)


def rules_of(task: Task, tree: Tree, n_leaves: int, n_clusters: int) -> list[list[Box]]:
    """Prune a tree, merge its leaves, and return each cluster's rules, the largest first."""
    leaves = sorted(tree.leaves(n_leaves), key=lambda leaf: -task.sizes(tree.nodes[leaf].sums))
    boxes, table = [tree.nodes[leaf].box for leaf in leaves], tree.table(leaves)
    labels = merge_leaves(task, table, n_clusters)
    labels = by_kind(task.bins, boxes, task.sizes(table), labels, n_clusters)
    return [simplified(task.bins, boxes, labels, cluster) for cluster in range(labels.max() + 1)]


def _grown(task: Task, sample: Sample, n_leaves: int) -> Tree:
    statistics = sample.statistics
    if statistics is None:
        statistics = np.eye(sample.n_classes)[sample.classes]
    statistics = statistics * sample.weights[:, None].astype(float)
    return grow(task, sample.points.astype(np.int32), statistics, int(_OVERGROWTH * n_leaves))


def _fewest_good(held_out: list[Sample], counts: list[int], by_fold: list[Floats]) -> int:
    """Return the fewest leaves that do as well as any, given each fold's `_held_out_gains`."""
    selector, gains = Selector[int](held_out), np.hstack(by_fold)
    scores = np.nan_to_num([selector.mean_and_error(own)[0] for own in gains])
    best = int(scores.argmax())
    for count, own, score in zip(counts[:best], gains, scores, strict=False):
        is_near = score >= scores[best] - _TOLERANCE * abs(scores[best])
        if is_near or not selector.leads(gains[best], own, _MARGIN):
            return count
    return counts[best]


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
