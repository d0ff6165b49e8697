"""Training and validation rows that respect groups and time."""

from heapq import heapreplace

import numpy as np

from dcviz.core.types import Floats, Ints, Mask

# Validation begins after this share of the rows, so that the first fit has enough to learn from.
_FIRST_TRAINING = 0.35
# The same where groups are held out too, and each fold validates on all the time that is left.
_FIRST_TRAINING_OF_GROUPS = 0.6
# This share of the rows lies between training and validation, whose edges would be near twins.
_GAP = 0.03


def split(
    classes: Ints,
    n_folds: int,
    rng: np.random.Generator,
    groups: Ints | None = None,
    time: Floats | None = None,
) -> list[tuple[Mask, Mask]]:
    """Return each fold's training and validation rows. The first is the one to use alone.

    Without `time`, every row is validated once. With it, validation rows are later than all
    their training rows, by a gap, and the latest come first. A row with no time only trains.
    """
    if time is None or groups is not None:
        fold = assign_folds(classes, n_folds, rng, groups)
        # Fold 0 has the largest group, which should train.
        held = [fold == number for number in np.roll(np.arange(n_folds), -1)]
        if time is None:
            return [(~validation, validation) for validation in held]
        age, start = elapsed(time), _FIRST_TRAINING_OF_GROUPS
        return [(~own & (age < start - _GAP), own & (age >= start)) for own in held]
    age, starts = elapsed(time), np.linspace(1, _FIRST_TRAINING, n_folds + 1)
    return [
        (age < start - _GAP, (age >= start) & (age < end))
        for start, end in zip(starts[1:], starts, strict=False)
    ]


def elapsed(time: Floats) -> Floats:
    """Return the share of the rows that come before each, with ties at their middle."""
    _, place, counts = np.unique(
        np.nan_to_num(time, nan=-np.inf), return_inverse=True, return_counts=True
    )
    return np.asarray((np.cumsum(counts) - counts / 2)[place] / len(time))


def draws(groups: Ints | None, time: Floats | None, n_blocks: int = 40) -> Ints | None:
    """Number the sets of rows that count as one draw in a standard error: stretches of time."""
    return groups if time is None else (elapsed(time) * n_blocks).astype(np.intp)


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
