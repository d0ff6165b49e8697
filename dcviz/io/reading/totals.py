"""The labels of rows that add up other rows."""

import re

import numpy as np
import pandas as pd

from dcviz.io.reading.exclusions import Exclusion

_WORDS = "total|sum|summe|gesamt|insgesamt|yhteensä|summa|totaal|totale|итого|合[计計]"
TOTAL = re.compile(rf"((grand|sub) ?)?(totals|{_WORDS}):?", re.IGNORECASE)
LABEL_COLUMNS = 10  # a row's label, such as "Total", is among its first cells

_IN_A_LABEL = rf"(?i)\b(?:sub)?({_WORDS})s?\b"
# A total has at least two rows to add up.
_LARGEST_SHARE = 1 / 3
# A column of more labels than this holds names or texts, and would take long to search.
_MOST_LABELS = 20_000
_MOST_WORDS = 6


def likely_totals(table: pd.DataFrame) -> tuple[Exclusion, int] | None:
    """Return a test for the rows with a word for "total" in their label, and their number."""
    for name in table.columns[:LABEL_COLUMNS]:
        if pd.api.types.infer_dtype(table[name]) != "string":
            continue
        counts = table[name].value_counts()
        if len(counts) > _MOST_LABELS:
            continue
        labels = counts.index.to_series().astype(object)
        words = labels.str.extract(_IN_A_LABEL, expand=False).str.casefold()
        if words.isna().all():
            continue
        exclusion = Exclusion(name, "contains", words.mode()[0])
        passing = exclusion.mask(labels.to_frame(name))
        n_rows = int(counts[passing].sum())
        are_labels = all(len(label.split()) <= _MOST_WORDS for label in labels[passing])
        if are_labels and np.all(words[passing].notna()) and n_rows <= _LARGEST_SHARE * len(table):
            return exclusion, n_rows
    return None
