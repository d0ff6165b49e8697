"""A result in a few lines of plain text."""

from typing import Any

import numpy as np
import pandas as pd

from dcviz.analysis.describe.profiles import profiles
from dcviz.analysis.finding import Finding, listed
from dcviz.core.types import Ints
from dcviz.data.encoding import Encoder
from dcviz.data.schema import kinds

_MOST_LINES = 12


def _taken(table: pd.DataFrame) -> list[str]:
    return ["The table has a 'cluster' already, so the new column has a number added."] * (
        "cluster" in table.columns.str.casefold()
    )


def of_finding(finding: Finding) -> list[str]:
    """Say what was found, what the largest groups are, and what was done to the table."""
    fit, table = finding.fit, finding.source.original
    groups = profiles(fit.study.paired or fit.study, fit.labels, fit.n_clusters)
    sizes, words = groups["rows"].values, groups["description"].values
    shown = np.sort(np.argsort(-sizes, kind="stable")[:_MOST_LINES])
    lines = [
        f"{fit.n_clusters} {fit.group_name}s of {len(fit.labels):,} rows. "
        + " ".join(finding.verdict(finding.target))
        + ".",
        finding.details(),
        *(f"{k:4} {sizes[k]:9,} rows  {words[k]}" for k in shown),
        f"     and {len(sizes) - len(shown)} smaller ones" * (len(sizes) > len(shown)),
        finding.warning(),
    ]
    return [*filter(None, lines), *table.attrs.get("notes", ()), *finding.notes(), *_taken(table)]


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
        return [*lines, *table.attrs.get("notes", ()), *_taken(table)]
    encoder = Encoder.from_dataset(model.result_)
    levels: dict[str, list[str]] = {name: [] for name in encoder.sources if name in table}
    for name, role, level in zip(encoder.sources, encoder.roles, encoder.levels, strict=True):
        if name in table and role == "level":
            levels[name].append(level)
    gappy = [name for name, own in levels.items() if not own and table[name].isna().any()]
    if gappy and not encoder.scaler.projection:
        lines.append(f"Gaps filled in {listed(gappy)}.")
    if new := [
        n for n, own in levels.items() if own and kinds.codes_among(table[n], own).min() < 0
    ]:
        lines.append(f"Missing, rare or unseen categories set no flag in {listed(new)}.")
    return [*lines, *table.attrs.get("notes", ()), *_taken(table)]
