"""What was done to each column, as records. They are put into words last, and never read back."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, fields
from enum import StrEnum
from functools import cache
from operator import attrgetter
from typing import Any, Literal, Self

import numpy as np
import xarray as xr

from dcviz.data.schema.kinds import spell


class Reason(StrEnum):
    """Why a column is left out."""

    ASKED = "as asked"
    TARGET = "the target itself"
    IDENTIFIER = "an identifier or free text"
    PERSONAL = "people's names or addresses"
    CONSTANT = "the same in every row"
    EMPTY = "empty"
    RARE = "each of its categories is too rare to tell anything"
    RECODING = "a recoding of the target"
    UNIT = "it says whose rows they are, and splits keep those together"
    TIME = "it is the time, along which splits go forward"
    NAMES = "it names the rows"
    STRAY_TEXT = "numbers mixed with text"
    LISTS = "lists"
    OBJECTS = "neither numbers nor text"
    LOCATION = "it restates the location"
    NOT_TEXT = "not text"
    NOT_COUNTS = "not counts"


Use = Literal["number", "date", "category", "coordinate", "text", "counts", "field", "none"]

_SCALINGS = {
    "standard": "standardized",
    "asinh": "heavy tails drawn in (asinh), then standardized",
    "none": "left as it is",
    "constant": "constant",
    "empty": "empty, so it has no effect",
    "planar": "projected already; both axes scaled alike",
    "projected": "projected to a flat map; both axes scaled alike",
    "area": "cells weighed by their area",
    "equal cells": "all cells weighed alike",
    "simplex": "each row made a distribution",
    "sphere": "each row scaled to unit length",
    "tfidf": "each row weighted by TF-IDF, and scaled to unit length",
}


@dataclass(frozen=True)
class Treatment:
    """What was done to one column.

    Attributes
    ----------
    use, reason
        What it was read as; if "none", why.
    scaling
        How its values were put on the common scale.
    n_missing, missing_codes, gap_flag
        The count of its gaps, the numbers that were read as gaps, and the column whose flag
        marks them.
    n_levels, n_flags, n_rates
        The count of its categories or words, of those with a 0/1 flag, and of the features that
        hold a class's rate in each category.
    n_pieces
        The count of the linear pieces that a number was bent into, if it was.
    n_cells, n_masked, n_eofs, n_local
        The count of a field's cells and of those with no values, and of the EOFs and the target's
        local patterns that stand for it, unless it is kept whole.
    sampled
        Whether the choices were made on a sample of a large table.
    """

    column: str
    use: Use
    reason: Reason | None = None
    scaling: str = ""
    n_missing: int = 0
    missing_codes: tuple[float, ...] = ()
    gap_flag: str = ""
    n_levels: int = 0
    n_flags: int = 0
    n_rates: int = 0
    n_pieces: int = 0
    n_cells: int = 0
    n_masked: int = 0
    n_eofs: int = 0
    n_local: int = 0
    sampled: bool = False

    @classmethod
    def left_out(cls, column: str, reason: Reason) -> Self:
        """Return the record of a column that is not used."""
        return cls(column, "none", reason)

    def phrases(self, counted: bool = True) -> list[str]:
        """Say what was done. Unless `counted`, columns treated alike get the same phrases."""
        if self.use == "none":
            return [f"left out: {self.reason}"]
        in_sample = " in the sample searched" if self.sampled else ""
        phrases = ["date, counted in days"] if self.use == "date" else []
        if self.use == "text":
            phrases.append(f"{self.n_levels:,} words counted")
        if self.use == "field":
            phrases.append(self._field_phrase())
        if self.use == "category":
            phrases += self._category_phrases(counted, in_sample)
        if self.missing_codes:
            phrases.append(f"{spell_codes(self.missing_codes)} read as missing")
        if self.scaling:
            unsure = self.scaling in ("constant", "empty")
            phrases.append(_SCALINGS[self.scaling] + (in_sample if unsure else ""))
        if self.n_pieces:
            phrases.append(f"bent into {self.n_pieces if counted else 'a few'} linear pieces")
        if self.n_missing and self.scaling != "empty":
            phrases.append(self._gap_phrase(counted))
        if self.gap_flag:
            phrases.append(f"gaps flagged by '{self.gap_flag} is missing'")
        return phrases

    def _field_phrase(self) -> str:
        masked = f" ({self.n_masked:,} masked)" if self.n_masked else ""
        counts = {"EOF": self.n_eofs, "local pattern": self.n_local}
        axes = " and ".join(f"{n} {noun}{'s' * (n > 1)}" for noun, n in counts.items() if n)
        return f"a field of {self.n_cells:,} cells{masked}" + (f", in {axes}" if axes else "")

    def _category_phrases(self, counted: bool, in_sample: str) -> list[str]:
        phrases = []
        if self.n_flags:
            which = f"each of {self.n_flags}{in_sample}" if counted else "each common one"
            phrases.append(f"categories, with a 0/1 flag for {which}")
        if self.n_rates:
            which = f"{self.n_levels:,} categories" if counted else "categories"
            phrases.append(f"{which}, each standing for its rate of the target")
        elif self.n_flags < self.n_levels:
            which = f"the {self.n_levels - self.n_flags:,} rarest" if counted else "rare categories"
            phrases.append(f"{which} have no flag")
        return phrases

    def _gap_phrase(self, counted: bool) -> str:
        exact = counted and not (self.sampled and self.use in ("category", "coordinate"))
        count = f"{self.n_missing:,}" if exact else "some"
        if self.use == "coordinate":
            return f"{count} rows have no location, and are left unassigned"
        how = "with no flag set" if self.use == "category" else "filled with the median"
        return f"{count} missing, {how}"


def spell_codes(codes: Sequence[float]) -> str:
    """Write missing-value codes as they stand in a file."""
    return " and ".join(spell(code, digits=10) for code in codes)


_DEFAULTS = {field.name: field.default for field in fields(Treatment)[1:]}


def to_variables(treatments: Sequence[Treatment]) -> dict[str, Any]:
    """Return the variables by ``column`` that hold the records, and the same in words."""

    @cache  # the thousands of columns of a table of counts are all treated alike
    def stored(*values: Any) -> tuple[str, str]:
        own = dict(zip(_DEFAULTS, values, strict=True))
        words = "; ".join(Treatment("", **own).phrases())
        own["reason"] = None if own["reason"] is None else own["reason"].name
        return words, json.dumps({name: v for name, v in own.items() if v != _DEFAULTS[name]})

    of_record = attrgetter(*_DEFAULTS)
    words, records = zip(*(stored(*of_record(own)) for own in treatments), strict=True)
    return {
        "treatment": ("column", np.array(words, object)),
        "treatment_record": ("column", np.array(records, object)),
    }


def treatments_of(state: xr.Dataset, prefix: str = "") -> list[Treatment]:
    """Invert `to_variables`. The `prefix` is that of an associative model's second side."""
    treatments = []
    columns, records = (state[prefix + name].values for name in ("column", "treatment_record"))
    for column, record in zip(columns, records, strict=True):
        values = json.loads(record)
        values["missing_codes"] = tuple(values.get("missing_codes", ()))
        values["reason"] = Reason[values["reason"]] if "reason" in values else None
        treatments.append(Treatment(column, **values))
    return treatments
