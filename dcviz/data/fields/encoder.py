"""The `Encoder` of a table with fields, each of which stands for its principal components."""

from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
import pandas as pd
import xarray as xr

from dcviz.core.types import Floats, Ints, Mask
from dcviz.data.encoder import Encoder, Feature, read_features
from dcviz.data.encoding import Encoding
from dcviz.data.fields.basis import Basis, sums_by_group
from dcviz.data.fields.column import Field, fields_in
from dcviz.data.fields.cubes import UNNAMED
from dcviz.data.fields.grid import Grid
from dcviz.data.scaling import Scale, Scaler
from dcviz.data.schema.missing import Missing, codes_of
from dcviz.data.table import Table
from dcviz.data.treatment import Reason, Treatment

FIELD_NAMES = "field_names"


def prefix_of(number: int) -> str:
    """Return how the names of a field's variables begin in a model's state."""
    return f"field{number}_"


def grids_in(state: xr.Dataset) -> dict[str, Grid]:
    """Return the grids of a fitted model's fields, if it has any."""
    names = state[FIELD_NAMES].values if FIELD_NAMES in state else ()
    return {
        name: Grid.from_json(state[f"{prefix_of(number)}grid"].item())
        for number, name in enumerate(names)
    }


@dataclass(frozen=True)
class FieldEncoder(Encoder):
    """Its features are those of any plain columns, and then each field's components.

    These are named as "z EOF 1", and are in standard deviations. Once scaled, the distance between
    two rows is the root mean square, over the area, of the difference between their fields.
    """

    bases: dict[str, Basis]

    @property
    def n_plain(self) -> int:
        """The number of features before the fields'."""
        return len(self.plan) - sum(len(basis.eofs) for basis in self.bases.values())

    @property
    def used_columns(self) -> list[str]:
        """The columns that a table must have: the plain ones, and the fields."""
        return list(dict.fromkeys([*self.sources[: self.n_plain], *self.bases]))

    def components_of(self, name: str) -> slice:
        """Return the positions of a field's features."""
        first = self.sources.index(self.bases[name].feature_names(name)[0], self.n_plain)
        return slice(first, first + len(self.bases[name].eofs))

    def fields_of(self, table: Table, model_name: str = "the model") -> dict[str, Field]:
        """Return a table's fields under the model's names."""
        given = fields_in(table.frame)
        if len(given) == len(self.bases) == 1 and UNNAMED in (*given, *self.bases):
            return dict(zip(self.bases, given.values(), strict=True))
        if lacking := [name for name in self.bases if name not in given]:
            dims = self.bases[lacking[0]].grid.template.dims
            raise ValueError(
                f"X lacks the field {lacking[0]!r}, along {dims}, that {model_name} was fitted on."
            )
        return {name: given[name] for name in self.bases}

    def raw(self, table: Table, model_name: str = "the model") -> Floats:
        """Return the plain features in the user's units, and the fields' components."""
        given = self.fields_of(table, model_name)
        parts = [basis.components(given[name], name) for name, basis in self.bases.items()]
        if plan := self.plan[: self.n_plain]:
            frame = table.matched(self.columns, self.sources[: len(plan)], True, model_name)
            parts.insert(0, read_features(frame, plan))
        return np.hstack(parts)

    def unexplained(self, table: Table) -> Mask:
        """Tell which rows have a field of a shape that the training rows lacked."""
        given = self.fields_of(table)
        found = [basis.unexplained(given[name], name) for name, basis in self.bases.items()]
        return np.asarray(np.any(found, axis=0))

    def sums(
        self, given: dict[str, Field], labels: Ints, count: int, weights: Floats
    ) -> dict[str, Floats]:
        """Return what `patterns` need of some rows. The sums of several tables add up."""
        return {
            f"{prefix_of(number)}patterns": sums_by_group(
                basis.matched(given[name], name), np.nan_to_num(basis.mean), labels, count, weights
            )
            for number, (name, basis) in enumerate(self.bases.items())
        }

    def patterns(self, sums: dict[str, Any], dim: str) -> dict[str, Any]:
        """Return the variables that hold each cluster's mean fields, with NaN for no value."""
        variables = {}
        for number, basis in enumerate(self.bases.values()):
            prefix = prefix_of(number)
            totals, weights = sums[f"{prefix}patterns"]
            means = np.nan_to_num(basis.mean) + totals / np.where(weights > 0, weights, np.nan)
            variables[f"{prefix}patterns"] = (dim, f"{prefix}cell"), means
        return variables

    def to_dataset(self) -> xr.Dataset:
        """Return the state, with each field's under names that begin with `prefix_of` it."""
        variables: dict[str, Any] = {FIELD_NAMES: ("field", np.array(list(self.bases), object))}
        for number, basis in enumerate(self.bases.values()):
            variables |= basis.to_variables(prefix_of(number))
        return super().to_dataset().assign(variables)

    @classmethod
    def from_dataset(cls, state: xr.Dataset) -> Self:
        """Invert `to_dataset`."""
        plain, names = Encoder.from_dataset(state), enumerate(state[FIELD_NAMES].values)
        bases = {name: Basis.stored_in(state, prefix_of(number)) for number, name in names}
        return cls(**{own.name: getattr(plain, own.name) for own in fields(plain)}, bases=bases)


def with_codes(field: Field, name: str, missing: Missing) -> Field:
    """Let a field have the missing-value codes that were named. None is guessed."""
    is_named = missing is not None and not isinstance(missing, str)
    if is_named and (not isinstance(missing, dict) or name in missing):
        return replace(field, missing_codes=codes_of(np.empty(0), name, missing))
    return field


def extremes(field: Field) -> Floats:
    """Return each row's least and greatest value, which no order of the cells changes."""
    return field.by_row(
        lambda block: np.column_stack([np.fmin.reduce(block, 1), np.fmax.reduce(block, 1)])
    ).astype(float)


def with_fields(
    plain: Encoding | None,
    table: Table,
    bases: dict[str, Basis],
    left_out: dict[str, Reason],
    scale: Scale,
) -> tuple[FieldEncoder, list[Treatment]]:
    """Extend the encoding of a table's `plain` columns, if it has any, by its fields."""
    treatments = {name: Treatment.left_out(name, reason) for name, reason in left_out.items()}
    plan: list[Feature] = []
    scaler = Scaler.fit(np.empty((0, 0)), scale, np.zeros(0, bool))
    if plain is not None:
        treatments |= {own.column: own for own in plain.treatments}
        plan, scaler = list(plain.encoder.plan), plain.encoder.scaler
    for name, basis in bases.items():
        zeros = np.zeros(len(basis.eofs))
        plan += [Feature(own, "number") for own in basis.feature_names(name)]
        scaler = scaler.extended(median=zeros, offset=zeros, spread=1 / basis.deviations)
        treatments[name] = Treatment(
            name,
            "field",
            scaling="equal cells" if basis.grid.areas is None else "area",
            missing_codes=basis.missing_codes,
            n_cells=len(basis.grid),
            n_masked=int(np.isnan(basis.mean).sum()),
            n_eofs=0 if basis.is_whole else basis.n_eofs,
            n_local=basis.n_local,
        )
    columns: pd.Index = table.frame.columns
    encoder = FieldEncoder(list(columns), True, "", plan, scaler, bases)
    return encoder, [treatments[name] for name in columns]
