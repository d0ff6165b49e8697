"""Setting rows aside, so that every class is on both sides and every group on one."""

import numpy as np

from dcviz.core.types import Ints


def assign_folds(
    classes: Ints, n_folds: int, rng: np.random.Generator, groups: Ints | None = None
) -> Ints:
    """Deal rows, or whole groups, into folds numbered from 0.

    Unlike scikit-learn's stratified splitters this accepts classes of any size. With fewer groups
    than folds, the last folds stay empty.
    """
    if groups is not None:
        _, first_row, group = np.unique(groups, return_index=True, return_inverse=True)
        return assign_folds(classes[first_row], n_folds, rng)[group]
    shuffled = rng.permutation(len(classes))
    order = shuffled[np.argsort(classes[shuffled].astype(np.int16), kind="stable")]
    folds = np.empty(len(classes), np.intp)
    folds[order] = np.arange(len(classes)) % n_folds
    return folds
