"""Each special case of DC's search, on a table of the kind that it is for: with it, and without."""

from functools import partial
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest

import dcviz
from dcviz.core.dc import objective, schedule, selection
from dcviz.core.dc.objective import Criterion
from dcviz.core.dc.search import search
from dcviz.core.dc.strategies import BANDS, LDA, OBJECTIVE, TREE, Task
from dcviz.core.kernel.blocks import single_blas_thread
from dcviz.core.kernel.sample import Sample

N_TEST = 3000


def gaussians(rng, n, d, n_classes=2, used=None, gap=2.0):
    """Classes whose means differ in the first `used` columns, by about `gap` in all."""
    classes, used = rng.integers(n_classes, size=n), used or d
    x = rng.normal(size=(n, d))
    x[:, :used] += gap * rng.normal(size=(n_classes, used))[classes] / np.sqrt(2 * used)
    return x, classes


def thresholds(rng, n, d):
    x = rng.normal(size=(n, d))
    return x, 1 * (np.abs(x[:, 0]) > 1)


def patches(rng, n, d, count=30):
    """Small patches, each of one of six classes."""
    x, centres = rng.uniform(-1.7, 1.7, (n, d)), rng.uniform(-1.7, 1.7, (count, d))
    return x, np.linalg.norm(x[:, None] - centres, axis=2).argmin(axis=1) % 6


def bundled(name, columns, target, rng, n, d):
    table = dcviz.datasets.load(name).sample(n, random_state=rng)
    x, y = table[columns].to_numpy(float), table.filter(regex=target).iloc[:, 0]
    classes = pd.qcut(y, 4, labels=False) if y.dtype == float else y.factorize()[0]
    return x / x.std(), np.asarray(classes)


incomes = partial(bundled, "california", ["lon", "lat"], "(?i)inc")


def fit(table, n_rows, n_columns, n_clusters, seed):
    """Return the bits per new row, the multiplications spent on soft cells, and the strategy."""
    rng = np.random.default_rng(seed)
    x, classes = table(rng, n_rows + N_TEST, n_columns)
    x -= x.mean(axis=0)
    train, test = (
        Sample.of(x[rows], classes[rows], classes.max() + 1)
        for rows in (slice(n_rows), slice(n_rows, None))
    )
    criterion, work, soft = Criterion(equalize=0.05), [], objective.soft_memberships

    def counted(planes, x, *out):
        work.append(planes.size * len(x))
        return soft(planes, x, *out)

    with single_blas_thread(), patch.object(objective, "soft_memberships", counted):
        *_, step = search(Task(n_clusters, criterion, None, "lbfgs", rng), train)
    return np.nanmean(criterion.held_out(train, test, step.solution)), sum(work), step.settings.name


def with_and_without(off, *problem):
    on = fit(*problem)
    with patch.multiple(schedule, **off):
        return on, fit(*problem)


# What switches the case off; and the table, its rows and columns, K and a seed.
FOR_BITS = [
    ({"TRY_BANDS": False}, partial(gaussians, used=2, gap=1.5), 300, 20, 6, 0),
    ({"TRY_LDA": False}, partial(gaussians, gap=3), 150, 310, 4, 0),
    ({"SHARING_FILL": np.inf}, partial(gaussians, n_classes=20, gap=6), 1000, 10, 6, 0),
    ({"TRY_TREE": False}, thresholds, 400, 20, 3, 0),
    ({"SPARE_LEAVES": (8,)}, patches, 1000, 8, 8, 0),
    ({"IDLE_COLUMNS": np.inf}, partial(gaussians, used=8, gap=3), 200, 400, 3, 2),
    ({"FEW_ROWS_SHRINKAGES": (0.55,)}, partial(gaussians, gap=4), 150, 310, 3, 2),
    ({"PROJECT_CROWDED": False}, partial(gaussians, n_classes=3, gap=4), 150, 3, 10, 2),
    ({"MOST_SPARE_CELLS": 0}, patches, 5000, 2, 14, 1),
    ({"TREE_START": False}, incomes, 17_000, 2, 10, 0),
    ({"CROWDED_COLUMNS": 0}, incomes, 17_000, 2, 10, 0),
    ({"STEEPEN_CROWDED": False}, incomes, 17_000, 2, 10, 0),
    ({"MANY_ROWS": np.inf}, partial(patches, count=8), 31_000, 5, 8, 0),
]
FOR_SPEED = [
    ({"SKIP_DEEP_ROWS": np.inf}, partial(gaussians, n_classes=3, gap=5), 31_000, 2, 3, 0),
    ({"FEW_CLASSES": 0}, thresholds, 1000, 8, 3, 0),
    ({"SKIP_COLUMNS": np.inf}, partial(gaussians, used=2, gap=3), 200, 310, 2, 0),
    ({"ADDITIVE_SHARE": 0}, partial(gaussians, n_classes=3, used=6), 400, 20, 4, 1),
]


def switch(case):
    return next(iter(case[0]))


@pytest.mark.parametrize("case", FOR_BITS, ids=switch)
def test_the_case_gains_bits(case):
    on, off = with_and_without(*case)
    assert on[0] > max(1.01 * off[0], 0)


@pytest.mark.parametrize("case", FOR_SPEED, ids=switch)
def test_the_case_saves_work_and_loses_nothing(case):
    on, off = with_and_without(*case)
    assert on[1] < 0.95 * off[1]
    assert on[0] > 0.99 * off[0]


def test_ample_rows_need_no_cross_validation():
    with patch.object(selection, "folds", wraps=selection.folds) as folds:
        with_and_without({"AMPLE_BITS": np.inf}, patches, 3000, 2, 4, 0)
    assert folds.call_count == 1


@pytest.mark.parametrize(
    ("problem", "name"),
    [
        ((patches, 3000, 2, 4), OBJECTIVE),
        ((partial(gaussians, gap=1.5), 300, 20, 6), BANDS),
        ((partial(gaussians, gap=3), 150, 310, 4), LDA),
        ((thresholds, 400, 20, 3), TREE),
    ],
)
def test_the_strategy_that_ran_is_named(problem, name):
    assert fit(*problem, seed=0)[2] == name
