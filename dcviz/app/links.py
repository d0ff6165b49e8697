"""Addresses that open a bundled table with given settings. None can name a file."""

import json
from contextlib import suppress
from typing import TYPE_CHECKING, Any
from urllib.parse import urlencode

import numpy as np

from dcviz.app.tables import Roles

if TYPE_CHECKING:
    from dcviz.app.workbench import Workbench

_WORDS = (
    "method",
    "target",
    "marginal",
    "solver",
    "lattice",
    "density",
    "distance",
    "geometry",
    "algorithm",
    "metric_at",
)
_LISTS = ("features", "paired")
_VALUES = (
    *("on_map", "vq_weight", "fisher_mix", "equalize", "smoothing", "prior", "radius"),
    *("scale", "bins", "random_state"),
)
# As far as the sliders go, so that a link cannot ask more of the server than the page can.
_COUNTS = {"n_clusters": 100, "n_regions": 30, "shape": 40}


def wishes(query: dict[str, list[bytes]]) -> tuple[str | None, dict[str, Any]]:
    """Return the bundled table that a query names, if it asks for anything, and its settings."""
    given = {name: values[-1].decode(errors="replace") for name, values in query.items()}
    found: dict[str, Any] = {name: given[name] for name in _WORDS if name in given}
    found |= {name: given[name].split(",") for name in _LISTS if name in given}
    for name in given.keys() & {*_VALUES, *_COUNTS}:
        found[name] = given[name]
        with suppress(ValueError):
            values = json.loads(f"[{given[name].lower().replace('none', 'null')}]")
            found[name] = values[0] if len(values) == 1 else tuple(values)
        counts = np.ravel(np.array(found[name], object))
        if name in _COUNTS and any(
            isinstance(n, int | float) and n > _COUNTS[name] for n in counts
        ):
            raise ValueError(f"In a link, {name} can be at most {_COUNTS[name]}.")
    if isinstance(found.get("shape"), int):
        found["shape"] = (found["shape"],) * 2
    return given.get("data", "letter" if found else None), found


def query_of(bench: "Workbench") -> str | None:
    """Return the query that leads back to what is on screen, if the table is a bundled one."""
    explorer = bench.current
    if explorer is None or not bench.sheet.origin.bundled:
        return None
    usual, own = Roles.suggested(bench.sheet), bench.roles
    if (usual.coords, usual.weight, usual.group) != (own.coords, own.weight, own.group):
        return None  # a link has no words for these
    values = {"data": bench.sheet.label, "method": bench.method}
    values |= {"on_map": str(int(bench.on_map))} if bench.can_map else {}
    columns = {name: getattr(explorer, name) for name in explorer.column_settings}
    for name, value in (columns | explorer.changed_settings()).items():
        if name in (*_WORDS, *_LISTS, *_VALUES, *_COUNTS) and value != []:
            parts = value if isinstance(value, tuple | list) else [value]
            values[name] = ",".join(f"{p:g}" if isinstance(p, float) else str(p) for p in parts)
    return "?" + urlencode(values, safe=",")
