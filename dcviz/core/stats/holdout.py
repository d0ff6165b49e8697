"""Choosing on held-out rows. Every automatic choice splits its rows here, and is decided here."""

from collections.abc import Sequence
from typing import Generic, TypeVar

import numpy as np

from dcviz.core.kernel.sample import Sample
from dcviz.core.stats.scores import mean_and_error
from dcviz.core.stats.splits import draws, split
from dcviz.core.types import Floats, Mask

Candidate = TypeVar("Candidate")


def fold_masks(
    sample: Sample, n_folds: int, rng: np.random.Generator, min_train: int = 1
) -> list[tuple[Mask, Mask]]:
    """Return each fold's training and validation rows, which need not cover the sample.

    A fold is left out if it has no labelled row to validate on, fewer than `min_train` rows to
    train on, or only one of several classes among those.
    """
    labelled = (sample.classes < sample.n_classes) | (sample.n_classes == 0)
    masks = []
    for train, validation in split(sample.classes, n_folds, rng, sample.groups, sample.time):
        n_trained = np.count_nonzero(np.bincount(sample.classes[train & labelled]))
        enough = train.sum() >= min_train and n_trained >= min(sample.n_classes, 2)
        if enough and np.any(validation & labelled):
            masks.append((train, validation))
    return masks


def folds(
    sample: Sample, n_folds: int, rng: np.random.Generator, min_train: int = 1
) -> list[tuple[Sample, Sample]]:
    """Return the training and validation rows of each of the `fold_masks`."""
    masks = fold_masks(sample, n_folds, rng, min_train)
    return [(sample.take(train), sample.take(validation)) for train, validation in masks]


def hold_out(
    sample: Sample, n_folds: int, rng: np.random.Generator, min_train: int = 1
) -> tuple[Sample, Sample]:
    """Return the first of the `folds`; or if no rows can be spared, all of them and none."""
    if masks := fold_masks(sample, n_folds, rng, min_train):
        train, validation = masks[0]
        return sample.take(train), sample.take(validation)
    return sample, sample.take(np.zeros(len(sample), bool))


class Selector(Generic[Candidate]):
    """Keeps the candidate that gains most on the `validation` rows of one or several folds.

    Candidates come from the most cautious to the sharpest, each with its gain on every one of
    those rows. They are compared row by row, and a group or stretch of time is one draw.
    """

    best: Candidate
    best_gains: Floats

    def __init__(self, validation: Sequence[Sample]) -> None:
        self._weights = np.concatenate([rows.weights for rows in validation])
        groups = [rows.groups for rows in validation if rows.groups is not None]
        times = [rows.time for rows in validation if rows.time is not None]
        self._groups = draws(
            np.concatenate(groups) if groups else None, np.concatenate(times) if times else None
        )

    def mean_and_error(self, gains: Floats) -> tuple[float, float]:
        """Return the mean gain and its standard error, over the first folds if `gains` is short."""
        groups = None if self._groups is None else self._groups[: len(gains)]
        return mean_and_error(gains, self._weights[: len(gains)], groups)

    def leads(self, gains: Floats, other: Floats, margin: float = 0) -> bool:
        """Tell whether `gains` is ahead by at least `margin` standard errors, or nothing tells."""
        lead, standard_error = self.mean_and_error(gains - other[: len(gains)])
        return not lead < (margin * standard_error if margin else 0)

    def offer(self, candidate: Candidate, gains: Floats, margin: float = 0) -> bool:
        """Keep a candidate if it is the first or `leads` the best, and tell whether it was kept."""
        kept = not hasattr(self, "best") or self.leads(gains, self.best_gains, margin)
        if kept:
            self.best, self.best_gains = candidate, gains
        return kept
