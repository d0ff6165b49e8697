"""Setting rows aside, so that every class is on both sides and every group on one."""

from heapq import heapreplace

import numpy as np

from dcviz.core.types import Ints


def assign_folds(
    classes: Ints, n_folds: int, rng: np.random.Generator, groups: Ints | None = None
) -> Ints:
    """Deal rows, or whole groups, into folds numbered from 0.

    Unlike scikit-learn's stratified splitters this accepts classes of any size. Groups go
    largest first to the lightest fold, so with fewer groups than folds the last stay empty.
    """
    if groups is not None:
        _, first, group, sizes = np.unique(
            groups, return_index=True, return_inverse=True, return_counts=True
        )
        order = _stratified_order(classes[first], rng)
        loads, of_group = [(0, fold) for fold in range(n_folds)], np.empty(len(first), np.intp)
        for index in order[np.argsort(-sizes[order], kind="stable")].tolist():
            load, of_group[index] = loads[0]
            heapreplace(loads, (load + int(sizes[index]), loads[0][1]))
        return of_group[group]
    order = _stratified_order(classes, rng)
    folds = np.empty(len(classes), np.intp)
    folds[order] = np.arange(len(classes)) % n_folds
    return folds


def _stratified_order(classes: Ints, rng: np.random.Generator) -> Ints:
    shuffled = rng.permutation(len(classes))
    return shuffled[np.argsort(classes[shuffled].astype(np.int16), kind="stable")]
