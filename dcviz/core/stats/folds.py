"""Training and validation rows that respect groups and time."""

import numpy as np
from scipy.stats import rankdata

from dcviz.core.stats.splits import assign_folds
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
    return np.asarray((rankdata(np.nan_to_num(time, nan=-np.inf)) - 0.5) / len(time))


def draws(groups: Ints | None, time: Floats | None, n_blocks: int = 40) -> Ints | None:
    """Number the sets of rows that count as one draw in a standard error: stretches of time."""
    return groups if time is None else (elapsed(time) * n_blocks).astype(np.intp)
