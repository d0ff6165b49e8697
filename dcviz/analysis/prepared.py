"""What the fits of one table share while its settings change."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import pandas as pd

from dcviz.analysis.describe.atlas import Atlas
from dcviz.analysis.result import (
    Inputs,
    TradeOffPoint,
)
from dcviz.analysis.roster import Roster
from dcviz.data.schema.recodings import giveaways
from dcviz.data.table import Table
from dcviz.models.clusterer import Clusterer
from dcviz.models.preparation import encode_as
from dcviz.models.rows import EncodedRows
from dcviz.models.validation.cross_validation import CrossValidation


class PreparedTable:
    """A table under one choice of columns and encoding, with all that fits of it can share."""

    def __init__(self, model: Clusterer, table: Table, inputs: Inputs) -> None:
        self.table, self._model, self._inputs = table, model, inputs
        self.rows = model._prepare(table)
        self.sample_key = sample_key(model, table)
        self.baselines: dict[tuple[str, int], TradeOffPoint] = {}
        self._roster = Roster.of(inputs.columns, inputs.dependence)
        self._folds: dict[Any, CrossValidation] = {}

    @property
    def sampled(self) -> Any:
        """The positions of `rows` in a large table; None if they are all of it."""
        return None if self.rows.population is None else self.rows.population.positions

    @cached_property
    def all_rows(self) -> EncodedRows:
        """Every row of the table. Plots draw the same ones as of the sample."""
        if self.sampled is None:
            return self.rows
        rows = encode_as(self.rows, self.table)
        vars(rows)["shown"] = self.sampled[self.rows.shown]
        return rows

    def roster(self, new: pd.DataFrame | None) -> Roster:
        """Return the table's roster with these new rows: the same object while they are."""
        if self._roster.new is not new:
            self._roster = replace(self._roster, new=new)
        return self._roster

    def folds(self, model: Clusterer) -> CrossValidation:
        """Return the splits under a model's seed."""
        if model.random_state not in self._folds:
            self._folds = {model.random_state: CrossValidation(model, self.table, self.rows)}
        return self._folds[model.random_state]

    @cached_property
    def inputs(self) -> Inputs:
        """The inputs, with the features that give the target away."""
        rows = self.rows
        if rows.target is None or rows.is_sparse or self._inputs.columns.coords:
            return self._inputs
        table = self.table if self.sampled is None else self.table.take(self.sampled)
        features = table.frame.filter(dict.fromkeys(rows.encoder.sources))  # no field's EOFs
        return replace(self._inputs, giveaways=giveaways(features, rows.classes))

    @cached_property
    def atlases(self) -> tuple[Atlas, Atlas]:
        """The places of all rows, and of those that previews show."""
        located, boundary = self._inputs.columns.located, self._inputs.boundary
        atlas = Atlas.of(self.rows.encoder.scaler, self.all_rows.points, located, boundary)
        return atlas, atlas.of_rows(self.sampled)


def sample_key(model: Clusterer, table: Table) -> Any:
    """Return what decides which sample of a large table is searched."""
    size = model._sample_size(table)
    return size and (size, model.random_state)
