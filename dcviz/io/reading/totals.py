"""Rows that add up other rows."""

import re

import numpy as np
import pandas as pd

from dcviz.io.reading.exclusions import Exclusion

# These mean a total also inside a longer label. "Summa" there may as well be a village.
_PLAIN_WORDS = "total|gesamt|insgesamt|yhteensä|totaal|totale|итого|合[计計]"
TOTAL = re.compile(rf"((grand|sub) ?)?(totals|sum|summe|summa|{_PLAIN_WORDS}):?", re.IGNORECASE)
LABEL_COLUMNS = 10  # a row's label, such as "Total", is among its first cells

_IN_A_LABEL = rf"(?i)\b(?:sub)?({_PLAIN_WORDS})s?\b"
# A total has at least two rows to add up.
_LARGEST_SHARE = 1 / 3
# A column of more labels than this holds names or texts, and would take long to search.
_MOST_LABELS = 20_000
_MOST_WORDS = 6
# A row is the sum of all others if it is so to within rounding and withheld cells, in so many of
# the first columns of numbers, and among too many rows for that to be chance.
_TOLERANCE, _FEWEST_SUMS, _SUMMED_COLUMNS, _FEWEST_ROWS = 0.01, 2, 30, 10


def likely_totals(table: pd.DataFrame) -> tuple[Exclusion, int] | None:
    """Return a test for rows that look like totals, and their number."""
    labelled = [
        table[name]
        for name in table.columns[:LABEL_COLUMNS]
        if pd.api.types.infer_dtype(table[name]) == "string"
    ]
    for column in labelled:
        if (found := _called_totals(column)) is not None:
            return found
    if labelled and (row := _sum_of_the_others(table)) is not None:
        for column in labelled:
            if (column == column.iloc[row]).sum() == 1:
                return Exclusion(str(column.name), "is", column.iloc[row]), 1
    return None


def _called_totals(column: pd.Series) -> tuple[Exclusion, int] | None:
    counts = column.value_counts()
    if len(counts) > _MOST_LABELS:
        return None
    labels = counts.index.to_series().astype(object)
    words = labels.str.extract(_IN_A_LABEL, expand=False).dropna()
    if words.empty:
        return None
    exclusion = Exclusion(str(column.name), "contains", words.str.lower().mode()[0])
    passing = labels[exclusion.mask(labels.to_frame(exclusion.column))]
    are_labels = all(own in words.index and len(own.split()) <= _MOST_WORDS for own in passing)
    n_rows = int(counts[passing].sum())
    return (exclusion, n_rows) if are_labels and n_rows <= _LARGEST_SHARE * len(column) else None


def _sum_of_the_others(table: pd.DataFrame) -> int | None:
    """Return the position of the row that holds half of several columns' sums, if one does."""
    rows = []
    for name in table.select_dtypes(np.number, exclude="timedelta").columns[:_SUMMED_COLUMNS]:
        values = np.nan_to_num(table[name].to_numpy(float, na_value=np.nan), posinf=0, neginf=0)
        largest, others = values.max(), values.sum() - values.max()
        if np.count_nonzero(values) >= _FEWEST_ROWS and abs(largest - others) < _TOLERANCE * others:
            rows.append(int(values.argmax()))
    commonest = max(rows, key=rows.count, default=None)
    return commonest if commonest is not None and rows.count(commonest) >= _FEWEST_SUMS else None
