"""Reading a quantity's columns as numbers, with an error that names any value that cannot be."""

import numpy as np
import pandas as pd

from dcviz.core.types import Floats, Mask
from dcviz.data.schema import kinds

# How tables say that the event happened, and that it has not.
_HAPPENED = {"1", "true", "t", "yes", "y", "event", "dead", "died", "deceased", "churned", "failed"}
_CENSORED = {"0", "false", "f", "no", "n", "none", "censored", "alive", "living", "active"}


def finite(column: pd.Series, kind: kinds.Kind) -> Floats:
    """Read a target's column as numbers, with NaN for gaps."""
    numbers = kinds.as_numbers(column, kind)
    if np.isinf(numbers).any():
        raise ValueError(f"The target {column.name!r} has infinite values. Replace them with NaN.")
    return numbers


def refuse(column: pd.Series, wrong: Mask, demand: str) -> None:
    """Raise an error that names the first few `wrong` values, if there are any."""
    if not wrong.any():
        return
    values = ", ".join(map(kinds.key, column[wrong].unique()[:3]))
    count, first = np.count_nonzero(wrong), column.index[wrong.argmax()]
    rows = f"row {first}" if count == 1 else f"{count:,} rows, the first being row {first}"
    raise ValueError(f"{demand}, but {column.name!r} has {values} in {rows}.")


def events(column: pd.Series, known: dict[str, int] | None = None) -> dict[str, int]:
    """Return 1 for each code that means the event, and 0 for each that means censoring.

    Of two codes, one that is understood settles the other, unless that is a number.
    """
    values = kinds.as_categories(column)[1]
    names, meanings = [kinds.key(value) for value in values], dict(known or {})
    for name in set(names) - set(meanings):
        if (word := name.strip().casefold()) in _HAPPENED | _CENSORED:
            meanings[name] = int(word in _HAPPENED)
    unknown = [name for name in names if name not in meanings]
    is_word = kinds.kind_of(column) == "category" and not any(map(str.isdigit, names))
    if known is None and len(names) == 2 and len(unknown) == 1 and is_word:
        return meanings | {unknown[0]: 1 - sum(meanings.values())}
    if unknown:
        listed = ", ".join(map(repr, names[:6])) + (" and more" if len(names) > 6 else "")
        raise ValueError(
            f"The event {column.name!r} must say yes or no, as 1 and 0 do, but it holds {listed}. "
            f"Say which one is the event, as in '{column.name}={unknown[-1]}', or in Python "
            "compare the column with it."
        )
    return meanings
