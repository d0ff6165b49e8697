"""The features by which rows are compared with the training rows.

They are those of the Euclidean space, whatever a model's own metric: the Fisher metric is blind
to all that does not bear on the target. A document is measured by its words' number and rarity.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from dcviz.core.types import Floats, Ints, Mask
from dcviz.data.schema.kinds import Kind

_NUMERIC = ("number", "date")
_OF_DOCUMENTS: dict[str, Kind] = {"common words": "number", "rarity of words": "number"}
# A word is common in this many documents, or in a small table in this share of the commonest's.
_COMMON_DOCUMENTS, _COMMON_SHARE = 20, 0.05


@dataclass(frozen=True, kw_only=True)
class Measures:
    """Rows as `raw` features with NaN for gaps, and scaled ones that are `filled` with `medians`.

    Attributes
    ----------
    kinds
        What each column holds, by its name.
    columns, numeric
        Each feature's position among those, and whether it is the column's own number or date.
    """

    raw: Floats
    filled: Floats
    medians: Floats
    kinds: dict[str, Kind]
    columns: Ints
    numeric: Mask

    @property
    def points(self) -> Floats:
        """The scaled features, with NaN for gaps."""
        return np.where(np.isnan(self.raw), np.nan, self.filled)

    def values(self, column: str) -> Floats:
        """Return a column of numbers or dates."""
        own = self.numeric & (self.columns == list(self.kinds).index(column))
        return self.raw[:, own.argmax()]


def measures_of(
    encoder: Any, raw: Any, points: Any, frequencies: Floats | None, trained: bool = False
) -> Measures:
    """Measure encoded rows. Documents that were `trained` on are part of their `frequencies`."""
    if frequencies is not None:
        return _of_documents(raw, frequencies, trained, from_texts=bool(encoder.texts))
    kinds: dict[str, Kind] = {}
    for feature in encoder.plan:
        kinds.setdefault(feature.column, feature.role if feature.role in _NUMERIC else "category")
    roles = np.array(encoder.roles)
    width = np.count_nonzero(roles != "piece")  # pieces come last, and say nothing more
    positions = {name: position for position, name in enumerate(kinds)}
    return Measures(
        raw=raw[:, :width],
        filled=points[:, :width],
        medians=encoder.scaler.median[:width],
        kinds=kinds,
        columns=np.array([positions[name] for name in encoder.sources[:width]]),
        numeric=np.isin(roles[:width], _NUMERIC),
    )


def document_counts(counts: Any) -> Floats:
    """Return the number of documents that have each word."""
    return np.bincount(counts.indices, minlength=counts.shape[1]).astype(float)


def _of_documents(counts: Any, frequencies: Floats, trained: bool, from_texts: bool) -> Measures:
    """The `raw` measures, whose shifts are tested, are of common words alone.

    The training documents brought the rare ones in, so by those they would differ from themselves.
    """
    rows = np.repeat(np.arange(counts.shape[0]), np.diff(counts.indptr))
    others, most = frequencies[counts.indices] - trained, frequencies.max()
    surprise = np.log((most + 1) / (others + 1))

    def number_and_rarity(counted: Mask) -> tuple[Floats, Floats]:
        number, total = (
            np.bincount(rows, own, counts.shape[0]) for own in (counted, counted * surprise)
        )
        return number.astype(float), total / np.where(number > 0, number, np.nan)

    # A word enters a vocabulary with its second text, so one may owe its place to this one.
    n_known, rarity = number_and_rarity(others >= (2 if from_texts else 0))
    is_common = others >= min(_COMMON_DOCUMENTS, _COMMON_SHARE * most)
    return Measures(
        raw=np.column_stack(number_and_rarity(is_common)),
        filled=np.column_stack([np.log1p(n_known), np.nan_to_num(rarity)]),
        medians=np.ones(2),
        kinds=_OF_DOCUMENTS,
        columns=np.arange(2),
        numeric=np.ones(2, bool),
    )
