"""The sheets that follow the labelled rows in Excel: the segment table, and a working formula."""

import numpy as np
import pandas as pd

from dcviz.analysis.describe import segments
from dcviz.analysis.result import Result
from dcviz.export import tables
from dcviz.io.writing.excel import Sheet
from dcviz.models.formulas.refusals import refusal

# The formulas stand beside the table's first rows, as many as make this many cells.
_FORMULA_CELLS, _FEWEST_ROWS = 20_000, 5
_TOO_WIDE = "This model has too many features for a sheet. Use its SQL, or the saved model."


def sheets(result: Result) -> list[Sheet]:
    """Return the sheets. If there can be no formula, its sheet says why."""
    cause, formulas = refusal(result.encoder, result.partition), []
    if not cause:
        formulas = _formulas(result)
        cause = "" if all(sheet.fits for sheet in formulas) else _TOO_WIDE
    if cause:
        formulas = [Sheet("formula", pd.DataFrame({"no formula": [cause]}))]
    return [Sheet("segments", tables.segment_table(result)), *formulas]


def _formulas(result: Result) -> list[Sheet]:
    from dcviz.models.formulas import calculation, spreadsheet

    steps = calculation.calculation_of(result.encoder, result.partition)
    width = sum(map(len, steps.steps.values())) + len(steps.scores)
    first = slice(max(_FORMULA_CELLS // width, _FEWEST_ROWS))
    names = np.array(segments.names(result), object)
    if result.regions is not None:
        names = names[result.regions]
    clusters = np.where(result.placed, result.cells, -1)[first]
    return spreadsheet.sheets(steps, _inputs(result, first), clusters.tolist(), names.tolist())


def _inputs(result: Result, rows: slice) -> pd.DataFrame:
    """Return the columns that the model reads, in types that a sheet can calculate with."""
    columns = {}
    for feature, values in zip(result.encoder.plan, result.rows.raw[rows].T, strict=True):
        if feature.role in ("number", "date"):
            columns[feature.column] = tables.as_dates(values) if feature.role == "date" else values
        elif feature.role in ("level", "rate"):
            columns[feature.column] = result.inputs.columns.table[feature.column].array[rows]
    return pd.DataFrame(columns)
