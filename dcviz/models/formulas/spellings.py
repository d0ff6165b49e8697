"""The spellings under which a model may know a category.

Databases differ in what letter case is, so a formula lists the spellings. Those here are only
candidates: the encoder itself is asked what it makes of each.
"""

from collections.abc import Iterable

import pandas as pd

from dcviz.data.schema import kinds

# How databases and spreadsheets write the booleans that the encoder knows as 1 and 0.
_BOOLEANS = {"1": ("true", "TRUE"), "0": ("false", "FALSE")}


def spellings(known: Iterable[str]) -> pd.Series:
    """Return, by each text that a formula may meet, the value that pandas would hold for it."""
    names = [name for name in dict.fromkeys(known) if name]
    values: dict[str, object] = {name: name for name in names}
    for name in map(kinds.tidied, names):
        for word in (name, name.casefold()):
            for text in (word, word.lower(), word.upper(), word.title(), word.capitalize()):
                values.setdefault(text, text)
    if pd.to_numeric(pd.Series(names, dtype=object), errors="coerce").notna().all():
        for name in names:
            as_float = [f"{name}.0"] if name.lstrip("-").isdecimal() else []
            for text in (*as_float, *_BOOLEANS.get(name, ())):
                values.setdefault(text, name)
    return pd.Series(list(values.values()), list(values), dtype=object)


def untidy(known: Iterable[str]) -> tuple[str, ...]:
    """Return the categories that training had with spare spaces, which must be read as they are."""
    return tuple(name for name in dict.fromkeys(known) if name != kinds.tidied(name))
