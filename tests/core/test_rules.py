"""The search for rules, against enumeration and closed forms."""

from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import betaln

from dcviz.core.outcomes.classes import Classes
from dcviz.core.rules.bins import Bins, Variable
from dcviz.core.rules.generalize import generalized
from dcviz.core.rules.merging import merge_leaves
from dcviz.core.rules.shifting import shifted
from dcviz.core.rules.simplify import narrowed, simplified
from dcviz.core.rules.surrogate import best_box
from dcviz.core.rules.task import Task
from dcviz.core.rules.thresholds import round_dates, round_numbers
from dcviz.core.rules.tiling import BinnedRows, Tiling
from dcviz.core.rules.tree import choose_root, grow

# A number with gaps, one without, five categories, and two.
BINS = Bins(
    [
        Variable(0, 7, has_gaps=True, roundness=np.zeros(5)),
        Variable(1, 6, roundness=np.zeros(5)),
        Variable(2, 5),
        Variable(3, 2),
    ]
)
EVERY_CELL = np.array(list(product(*map(sorted, map(BINS.all_of, range(4))))), np.int32)
TASK = Task(Classes(), BINS, max_conditions=3, min_size=5, prior_rows=10)


def rows_of(binned, classes, task=TASK):
    return BinnedRows(task, binned, np.eye(2)[classes.astype(int)])


def random_rows(seed, count=400):
    rng = np.random.default_rng(seed)
    binned = rng.choice(EVERY_CELL, count)
    effects = rng.normal(size=len(BINS))[binned].sum(axis=1)
    return rows_of(binned, effects + rng.logistic(size=count) > 0)


def inside(box, binned=EVERY_CELL):
    met = [np.isin(binned[:, variable], list(kept)) for variable, kept in box.items()]
    return np.all([np.ones(len(binned), bool), *met], axis=0)


def tiling_of(rows, n_leaves, n_clusters):
    tree = grow(rows, n_leaves)
    leaves = tree.leaves(n_leaves)
    boxes, table = [tree.nodes[leaf].box for leaf in leaves], tree.table(leaves)
    return Tiling.of(rows, boxes, table, merge_leaves(rows.task, table, n_clusters))


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([14, 15, 16], [14, 15]),
        ([0.07, 0.08, 0.31], [0.07, 0.2]),
        ([-3.2, 4.9, 1234.5, 1_987_000], [0, 1000, 1_000_000]),
        (np.float32([0.1, 0.2]).astype(float), [0.15]),
    ],
)
def test_thresholds_are_the_roundest_numbers_between_values(values, expected):
    assert round_numbers(np.array(values, float), 10)[0].tolist() == expected


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=20))
def test_a_threshold_parts_each_two_neighbouring_values(values):
    distinct = np.unique(values)
    thresholds, roundness = round_numbers(np.sort(values), 30)
    assert np.all((distinct[:-1] <= thresholds) & (thresholds < distinct[1:]))
    assert np.isfinite(roundness).all()


def test_dates_are_parted_at_the_start_of_the_longest_period():
    stamps = ["2023-12-20", "2024-01-09", "2024-05-02", "2024-06-03", "2024-06-03T17:20"]
    days = np.array(stamps, "datetime64[s]").astype(float) / 86_400
    found = np.round(round_dates(days, 10)[0] * 86_400).astype("datetime64[s]")
    expected = ["2024-01-01", "2024-04-01", "2024-06-01", "2024-06-03T17"]
    np.testing.assert_array_equal(found, np.array(expected, "datetime64[s]"))


def test_evidence_is_the_bayes_factor_under_a_beta_prior_at_the_whole():
    part, whole = np.array([9.0, 3]), np.array([20.0, 30])
    prior = 1 + 10 * whole / 50
    marginals = [betaln(*(prior + own)) - betaln(*prior) for own in (part, whole - part, whole)]
    expected = marginals[0] + marginals[1] - marginals[2]
    assert TASK.evidence(part[None], whole) == pytest.approx([expected])


@pytest.mark.parametrize("seed", range(4))
def test_the_best_set_of_categories_is_among_the_cuts(seed):
    rng = np.random.default_rng(seed)
    binned = rng.integers(7, size=(20_000, 1), dtype=np.int32)
    task = Task(Classes(), Bins([Variable(0, 7)]), max_conditions=1, min_size=1, prior_rows=1)
    rows = rows_of(binned, rng.random(20_000) < rng.random(7)[binned[:, 0]], task)
    sets = [frozenset(own) for size in (1, 2, 3) for own in combinations(range(7), size)]
    sums = np.array([rows.statistics[inside({0: own}, binned)].sum(axis=0) for own in sets])
    best = sets[task.evidence(sums, rows.statistics.sum(axis=0)).argmax()]
    assert best in grow(rows, 2).nodes[0].split.sides


@given(st.integers(0, 1000))
def test_pruning_keeps_the_best_subtree_at_any_price(seed):
    tree = grow(random_rows(seed), 12)

    def best(position, price):
        node = tree.nodes[position]
        if not node.children:
            return 0
        return max(0, node.split.gain - price + sum(best(own, price) for own in node.children))

    for price in (-1, 0, 1, 3, 10):
        assert tree.worths(price).max() == pytest.approx(best(0, price))


@given(st.integers(0, 1000), st.integers(2, 14), st.integers(2, 5))
def test_rules_hold_every_cell_once_and_keep_to_the_limits(seed, n_leaves, n_clusters):
    rows = random_rows(seed)
    plain = tiling_of(rows, n_leaves, n_clusters)
    for tiling in (plain, shifted(generalized(plain, n_leaves))):
        held = np.array([inside(box) for box in tiling.boxes])
        assert np.all(held.sum(axis=0) == 1)
        sums = [rows.statistics[inside(box, rows.binned)].sum(axis=0) for box in tiling.boxes]
        np.testing.assert_allclose(tiling.table, sums, atol=1e-9)
        assert len(tiling.all_rules) <= n_leaves
        for cluster, rules in enumerate(tiling.rules):
            rules = narrowed(BINS, rules, rows.holds_enough)
            met = np.any([inside(rule) for rule in rules], axis=0)
            np.testing.assert_array_equal(met, tiling.labels[held.argmax(axis=0)] == cluster)
            for rule in rules:
                assert len(rule) <= 3
                assert inside(rule, rows.binned).sum() >= 5
                for number in {0, 1} & set(rule):
                    assert np.all(np.diff(sorted(rule[number] - {0})) == 1)


def test_leaves_of_one_cluster_are_joined_and_lose_needless_conditions():
    low, high, no, yes = map(frozenset, (range(7, 10), range(10, 13), [18], [19]))
    boxes = [{1: low}, {1: high, 3: no}, {1: high, 3: yes}]
    assert simplified(BINS, boxes, np.array([0, 0, 1]), 0) == [{1: low}, {3: no}]
    boxes = [{1: side, 3: answer} for side in (low, high) for answer in (no, yes)]
    assert simplified(BINS, boxes, np.array([0, 1, 0, 1]), 1) == [{3: yes}]


def test_alike_leaves_are_merged_even_where_more_clusters_are_allowed():
    table = np.array([[900.0, 100], [100, 300], [450, 52], [200, 200], [52, 148]])
    assert merge_leaves(TASK, table, 5).tolist() == [0, 1, 0, 2, 1]
    assert merge_leaves(TASK, table, 2).tolist() == [0, 1, 0, 1, 1]


def test_a_stretch_without_the_rare_class_needs_more_evidence():
    others = [[1500.0, 20], [1600, 180]]
    assert merge_leaves(TASK, np.array([[570.0, 0], *others]), 3).tolist() == [0, 0, 1]
    assert merge_leaves(TASK, np.array([[5700.0, 0], *others]), 3).tolist() == [0, 1, 2]


def test_the_first_split_is_chosen_by_what_follows_it():
    binned = np.tile(EVERY_CELL, (3, 1))
    by_first, by_second = binned[:, 1] >= 10, binned[:, 2] >= 15
    rows = rows_of(binned, np.where(binned[:, 3] == 18, by_first, by_second))
    assert grow(rows, 2).nodes[0].split.variable != 3
    assert choose_root(rows) == 3


def test_a_threshold_moves_to_where_the_clusters_part():
    rows = rows_of(EVERY_CELL, EVERY_CELL[:, 1] >= 11)
    boxes = [{1: frozenset(range(7, 9))}, {1: frozenset(range(9, 13))}]
    tiling = Tiling(rows, boxes, np.array([*map(rows.sums, boxes)]), np.arange(2))
    assert shifted(tiling).boxes == [{1: frozenset(range(7, 11))}, {1: frozenset([11, 12])}]


def test_the_surrogate_of_a_box_is_that_box():
    box = {0: frozenset([0, 4, 5, 6]), 1: frozenset([9, 10]), 2: frozenset([13, 16])}
    assert best_box(BINS, EVERY_CELL, inside(box), np.ones(len(EVERY_CELL)), 3) == box
