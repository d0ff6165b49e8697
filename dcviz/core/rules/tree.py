"""A tree of cuts, grown best first by the marginal likelihood, and pruned to any size."""

from dataclasses import dataclass, field
from functools import cached_property
from heapq import merge
from typing import NamedTuple

import numpy as np

from dcviz.core.rules.bins import Bins, Box
from dcviz.core.rules.task import Task
from dcviz.core.rules.tiling import BinnedRows
from dcviz.core.types import Floats, Ints

# The share of log(variables) that a variable costs at its first use. Columns are correlated, so
# they amount to fewer separate tries than there are.
_VARIABLE_COST = 0.5
# So many first splits are tried, each with a tree of so many leaves.
_N_ROOTS, _TRIAL_LEAVES = 4, 8
# There a split must gain so many nats to count, and a tree so many more than a greedier one.
_TRIAL_NATS, _LEAD = 2.0, 6.0


class Split(NamedTuple):
    """A node's cut: its gain in nats less its cost, and the bins on each side."""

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

    def worths(self, nats: float) -> Floats:
        """Return what 1, 2, 3 and more leaves gain, if each split costs so many nats more."""
        splits = (self.nodes[position].split for position in self.ranking)
        return np.cumsum([0, *(split.gain - nats for split in splits if split)])

    def count_worth(self, nats: float) -> int:
        """Return the count of leaves whose `worths` are highest."""
        return int(self.worths(nats).argmax()) + 1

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


@dataclass(frozen=True, eq=False)
class _Leaf:
    """A node that could be split: its rows, their histogram, and what each possible cut gains."""

    position: int
    rows: Ints
    histogram: Floats
    order: Ints
    cuts: Ints
    gains: Floats


def grow(training: BinnedRows, n_leaves: int, root: int | None = None) -> Tree:
    """Split the leaf that gains most until there are `n_leaves`.

    A cut costs less on a variable, and nothing at a threshold, that the tree already uses. Rules
    then have fewer things to say, and more of them can be joined. The first split is of the
    variable `root`, if it can be.
    """
    task, binned, statistics = training.task, training.binned, training.statistics
    bins, nodes, frontier = task.bins, list[Node](), list[_Leaf]()
    if not bins.variables:
        return Tree(bins, [Node({}, statistics.sum(axis=0))])
    cut_costs = bins.cuts.cost.copy()
    variable_costs = np.full(len(bins.variables), _VARIABLE_COST * np.log(len(bins.variables)))

    def add(box: Box, rows: Ints, histogram: Floats) -> int:
        node = Node(box, histogram[: bins.offsets[1]].sum(axis=0))
        order = _order_of_categories(task, node.sums, histogram)
        cuts, gains = _possible_cuts(task, node, bins.sums(histogram, order))
        if not nodes and (is_root := bins.cuts.variable[cuts] == root).any():
            cuts, gains = cuts[is_root], gains[is_root]
        if len(cuts):
            frontier.append(_Leaf(len(nodes), rows, histogram, order, cuts, gains))
        nodes.append(node)
        return len(nodes) - 1

    add({}, np.arange(len(binned)), training.histogram)
    while frontier and len(nodes) < 2 * n_leaves - 1:
        costs = cut_costs + variable_costs[bins.cuts.variable]
        leaf = max(frontier, key=lambda own: np.max(own.gains - costs[own.cuts]))
        frontier.remove(leaf)
        net = leaf.gains - costs[leaf.cuts]
        # Cuts that part the rows alike must tie whatever the rounding, so that the first is taken.
        cut = leaf.cuts[np.argmax(net >= net.max() - 1e-6)]
        variable, node = int(bins.cuts.variable[cut]), nodes[leaf.position]
        sides = bins.sides(cut, leaf.order, task.sizes(leaf.histogram))
        node.split = Split(float(net.max()), variable, sides)
        variable_costs[variable] = 0
        if bins.variables[variable].is_ordered:
            cut_costs[cut] = 0
        inside = bins.among(binned[leaf.rows, variable], sides[0])
        parts = leaf.rows[inside], leaf.rows[~inside]
        # Only the smaller child's rows are counted. The other's histogram is what is left.
        fewer = min(parts, key=len)
        counted = bins.histogram(binned.take(fewer, axis=0), statistics.take(fewer, axis=0))
        for side, part in zip(sides, parts, strict=True):
            box = node.box | {variable: side & node.box.get(variable, side)}
            histogram = counted if part is fewer else leaf.histogram - counted
            node.children.append(add(box, part, histogram))
    return Tree(bins, nodes)


def choose_root(rows: BinnedRows) -> int | None:
    """Return the variable, of the few that gain most at once, that leads to the best small tree.

    A greedy first split often cuts through a kind of row, whose parts then need a rule each.
    """
    task, bins = rows.task, rows.task.bins
    if len(bins.variables) < 2:
        return None
    histogram, node = rows.histogram, Node({}, rows.statistics.sum(axis=0))
    order = _order_of_categories(task, node.sums, histogram)
    cuts, gains = _possible_cuts(task, node, bins.sums(histogram, order))
    losses = np.round(bins.cuts.cost[cuts] - gains, 6)
    ranked = bins.cuts.variable[cuts[np.argsort(losses, kind="stable")]]
    best, to_beat = None, -np.inf
    for root in ranked[np.sort(np.unique(ranked, return_index=True)[1])][:_N_ROOTS].tolist():
        worth = grow(rows, _TRIAL_LEAVES, root).worths(_TRIAL_NATS).max()
        if worth > to_beat:
            best, to_beat = root, worth + _LEAD
    return best


def _possible_cuts(task: Task, node: Node, inside: Floats) -> tuple[Ints, Floats]:
    """Return the cuts that keep to the limits, and their gains, given the sums `inside` each."""
    sizes = task.sizes(inside)
    allowed = task.is_enough(np.minimum(sizes, task.sizes(node.sums) - sizes))
    cuts = np.flatnonzero(allowed & task.bins.open_cuts(node.box, task.max_conditions))
    return cuts, task.evidence(inside.take(cuts, axis=0), node.sums)


def _order_of_categories(task: Task, whole: Floats, histogram: Floats) -> Ints:
    """Sort each variable's categories by how like they are to the one that stands out most.

    With two classes that is by their rates, and the best set is then one end of the order.
    """
    bins = task.bins
    if len(bins.sortable) == 0:
        return np.arange(len(bins))
    parts, owners = histogram[bins.sortable], bins.owners[bins.sortable]
    sizes = task.sizes(parts)
    gains = np.where(sizes > 1e-9, task.evidence(parts, whole), -np.inf)
    ranked = np.lexsort((-gains, owners))
    leaders = parts[ranked[np.searchsorted(owners, owners)]]
    contrast = task.outcome.slope(leaders) - task.outcome.slope(whole - leaders)
    return bins.order_by(np.sum(contrast * parts, axis=1) / np.maximum(sizes, 1e-9))
