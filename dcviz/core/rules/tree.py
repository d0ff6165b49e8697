"""A tree of cuts, grown best first by the marginal likelihood, and pruned to any size."""

from dataclasses import dataclass, field
from functools import cached_property
from heapq import heappop, heappush, merge
from typing import NamedTuple

import numpy as np

from dcviz.core.outcomes.base import Outcome
from dcviz.core.rules.bins import Bins, Box
from dcviz.core.types import Floats, Ints

COST = 1.0
GROWN = 1.5


@dataclass(frozen=True)
class Task:
    """What is asked of the rules. `min_size` is the least weight of a leaf's labelled rows."""

    outcome: Outcome
    bins: Bins
    max_conditions: int
    min_size: float

    def sizes(self, table: Floats) -> Floats:
        """Return the weight of the rows behind each sum of statistics."""
        counted = table[..., self.outcome.counting]
        return np.asarray(counted @ np.ones(counted.shape[-1]))


class Split(NamedTuple):
    """A node's best cut: its gain in nats less its cost, and the bins on each side."""

    gain: float
    variable: int
    sides: tuple[frozenset[int], frozenset[int]]


@dataclass(eq=False)
class Node:
    """A box, with the sum of its rows' statistics. `children` are positions in the tree."""

    box: Box
    sums: Floats
    split: Split | None = None
    children: list[int] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class Tree:
    """Nodes, each after its parent."""

    bins: Bins
    nodes: list[Node]

    @cached_property
    def ranking(self) -> list[int]:
        """The split nodes in the reverse of the order in which weakest-link pruning removes them.

        A weak split that leads to strong ones ranks by their mean gain (Breiman et al. 1984).
        """
        runs: dict[int, list[tuple[float, list[int]]]] = {}
        for position, node in reversed(list(enumerate(self.nodes))):
            if node.split is None or not node.children:
                continue
            below = list(merge(*(runs.pop(child, []) for child in node.children), reverse=True))
            mean, run = node.split.gain, [position]
            while below and below[0][0] > mean:
                other_mean, other = below.pop(0)
                mean = (mean * len(run) + other_mean * len(other)) / (len(run) + len(other))
                run += other
            runs[position] = [(mean, run), *below]
        return [position for _, run in runs.get(0, []) for position in run]

    def leaves(self, count: int) -> list[int]:
        """Return the leaves of the tree that is pruned to at most so many."""
        kept = self.ranking[: count - 1]
        reached = {0, *(child for position in kept for child in self.nodes[position].children)}
        return sorted(reached - set(kept))

    def table(self, leaves: list[int]) -> Floats:
        """Return the sums of some nodes: (leaves, statistics)."""
        return np.array([self.nodes[position].sums for position in leaves])

    def route(self, binned: Ints) -> list[Ints]:
        """Return the rows that reach each node."""
        reaching = {0: np.arange(len(binned))}
        for position, node in enumerate(self.nodes):
            if node.split is not None and node.children:
                rows, (first, second) = reaching[position], node.children
                inside = self.bins.among(binned[rows, node.split.variable], node.split.sides[0])
                reaching[first], reaching[second] = rows[inside], rows[~inside]
        return [reaching[position] for position in range(len(self.nodes))]


def grow(task: Task, binned: Ints, statistics: Floats, n_leaves: int) -> Tree:
    """Split the leaf that gains most until there are `n_leaves`, given weighted `statistics`."""
    bins, nodes = task.bins, list[Node]()
    if not bins.variables:
        return Tree(bins, [Node({}, statistics.sum(axis=0))])
    frontier: list[tuple[float, int, Ints, Floats]] = []

    def add(box: Box, rows: Ints, histogram: Floats) -> int:
        node = Node(box, histogram[: bins.offsets[1]].sum(axis=0))
        node.split = best_split(task, node, histogram)
        if node.split is not None:
            heappush(frontier, (-node.split.gain, len(nodes), rows, histogram))
        nodes.append(node)
        return len(nodes) - 1

    add({}, np.arange(len(binned)), bins.histogram(binned, statistics))
    while frontier and len(nodes) < 2 * n_leaves - 1:
        _, position, rows, histogram = heappop(frontier)
        node = nodes[position]
        assert node.split is not None
        _, variable, sides = node.split
        inside = bins.among(binned[rows, variable], sides[0])
        parts = rows[inside], rows[~inside]
        # Only the smaller child's rows are counted. The other's histogram is what is left.
        fewer = min(parts, key=len)
        counted = bins.histogram(binned.take(fewer, axis=0), statistics.take(fewer, axis=0))
        for side, part in zip(sides, parts, strict=True):
            box = node.box | {variable: side & node.box.get(variable, side)}
            node.children.append(add(box, part, counted if part is fewer else histogram - counted))
    return Tree(bins, nodes)


def best_split(task: Task, node: Node, histogram: Floats) -> Split | None:
    """Return the cut of highest posterior probability; None if none leaves enough on each side."""
    bins, size = task.bins, task.sizes(node.sums)
    if size < 2 * task.min_size:
        return None
    order = _order_of_categories(task, node.sums, histogram)
    inside = bins.sums(histogram, order)
    sizes = task.sizes(inside)
    allowed = np.minimum(sizes, size - sizes) >= task.min_size
    cuts = np.flatnonzero(allowed & bins.open_cuts(node.box, task.max_conditions))
    if len(cuts) == 0:
        return None
    gains = (
        split_gains(task.outcome, inside.take(cuts, axis=0), node.sums)
        - COST * bins.cuts.cost[cuts]
    )
    # Cuts that part the rows alike must tie whatever the rounding, so that the first is taken.
    best = int(np.argmax(gains >= gains.max() - 1e-6))
    sides = bins.sides(cuts[best], order, task.sizes(histogram))
    return Split(float(gains[best]), int(bins.cuts.variable[cuts[best]]), sides)


def split_gains(outcome: Outcome, parts: Floats, whole: Floats) -> Floats:
    """Return the log Bayes factor for each part differing from the rest of the whole."""
    table = np.concatenate([parts, whole - parts, [whole, np.zeros_like(whole)]])
    likelihoods, count = outcome.log_likelihood(table), len(parts)
    return np.asarray(likelihoods[:count] + likelihoods[count:-2] - likelihoods[-2:].sum())


def _order_of_categories(task: Task, whole: Floats, histogram: Floats) -> Ints:
    """Sort each variable's categories by how like they are to the one that stands out most.

    With two classes that is by their rates, and the best set is then one end of the order.
    """
    bins = task.bins
    if len(bins.sortable) == 0:
        return np.arange(len(bins))
    parts, owners = histogram[bins.sortable], bins.owners[bins.sortable]
    sizes = task.sizes(parts)
    gains = np.where(sizes > 1e-9, split_gains(task.outcome, parts, whole), -np.inf)
    ranked = np.lexsort((-gains, owners))
    leaders = parts[ranked[np.searchsorted(owners, owners)]]
    contrast = task.outcome.slope(leaders) - task.outcome.slope(whole - leaders)
    return bins.order_by(np.sum(contrast * parts, axis=1) / np.maximum(sizes, 1e-9))
