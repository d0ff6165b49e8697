"""A result in a few lines of plain text."""

from typing import Any

import numpy as np
import pandas as pd

from dcviz.analysis.describe import headline, notes
from dcviz.analysis.describe.profiles import listed
from dcviz.analysis.describe.rates import group_profiles
from dcviz.analysis.result import Result
from dcviz.core.types import Ints
from dcviz.data.encoder import Encoder
from dcviz.data.schema import kinds

_MOST_LINES = 12


def _table_notes(table: pd.DataFrame, *others: str) -> list[str]:
    """Return the notes from reading a table, `others`, and one if the labels' name is taken."""
    lines = [*table.attrs.get("notes", ()), *others]
    if "cluster" in table.columns.str.casefold():
        lines.append("The table has a 'cluster' already, so the new column has a number added.")
    return lines


def of_result(result: Result) -> list[str]:
    """Say what was found, what the largest groups are, and what was done to the table."""
    groups = group_profiles(result)
    sizes, words = groups["rows"].values, groups["line"].values
    stability = ["–" if np.isnan(own) else f"{own:.2f}" for own in groups["stability"].values]
    shown = np.sort(np.argsort(-sizes, kind="stable")[:_MOST_LINES])
    verdict = " ".join(headline.headline(result)).strip()
    lines = [
        f"{result.n_clusters} {result.group_name}s of {len(result.labels):,} rows. {verdict}",
        headline.details(result),
        f"{'':19}  stability  in new rows (95% interval); what sets it apart",
        *(f"{k:4} {sizes[k]:9,} rows  {stability[k]:>9}  {words[k]}" for k in shown),
    ]
    if len(sizes) > len(shown):
        lines.append(f"     and {len(sizes) - len(shown)} smaller ones")
    if warning := notes.warning(result):
        lines.append(warning)
    return lines + _table_notes(result.inputs.columns.original, *notes.notes(result))


def of_prediction(model: Any, table: pd.DataFrame, counts: Ints) -> list[str]:
    """Give the `counts` of rows with no cluster and in each, and where the model had to guess."""
    lost, sizes = counts[0], counts[1:]
    lines = [
        f"{sizes.sum():,} rows in {np.count_nonzero(sizes)} clusters; "
        f"the largest has {sizes.max(initial=0):,}."
    ]
    if lost:
        lines.append(f"Labelled −1, for want of a location: {lost:,}.")
    if "geometry" in model.result_.attrs:
        return lines + _table_notes(table)
    encoder = Encoder.from_dataset(model.result_)
    levels = {name: own for name, own in encoder.categorical.items() if name in table}
    numeric = [name for name in dict.fromkeys(encoder.sources) if name not in levels]
    gappy = [name for name in numeric if name in table and table[name].isna().any()]
    if gappy and not encoder.scaler.projection:
        lines.append(f"Gaps filled in {listed(gappy)}.")
    if new := [n for n, own in levels.items() if kinds.codes_among(table[n], own).min() < 0]:
        lines.append(f"Missing, rare or unseen categories set no flag in {listed(new)}.")
    return lines + _table_notes(table)
