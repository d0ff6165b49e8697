"""Addresses that open a bundled table with given settings. None can name a file."""

import json
from typing import Any
from urllib.parse import urlencode

import numpy as np

from dcviz.app.explorer import Explorer
from dcviz.app.tables import Roles
from dcviz.app.workbench.setup import EXAMPLE, Setup

_WORDS = (
    *("method", "target", "marginal", "solver", "lattice", "density", "distance", "geometry"),
    *("algorithm", "metric_at"),
)
_LISTS = ("features", "paired")
_VALUES = (
    *("on_map", "vq_weight", "fisher_mix", "equalize", "smoothing", "prior", "radius"),
    *("scale", "bins", "random_state"),
)
# As far as the sliders go, so that a link cannot ask more of the server than the page can.
_MAX_COUNTS = {"n_clusters": 100, "n_regions": 30, "shape": 40}


def parse_query(query: dict[str, list[bytes]]) -> tuple[str | None, dict[str, Any]]:
    """Return the bundled table that a query names, if it asks for anything, and its options."""
    given = {name: values[-1].decode(errors="replace") for name, values in query.items()}
    options: dict[str, Any] = {name: given[name] for name in _WORDS if name in given}
    options |= {name: given[name].split(",") for name in _LISTS if name in given}
    options |= {name: _parse(given[name]) for name in (*_VALUES, *_MAX_COUNTS) if name in given}
    for name, limit in _MAX_COUNTS.items():
        counts = np.ravel(np.array(options.get(name), object))
        if any(isinstance(count, int | float) and count > limit for count in counts):
            raise ValueError(f"In a link, {name} can be at most {limit}.")
    if isinstance(options.get("shape"), int):
        options["shape"] = (options["shape"], options["shape"])
    return given.get("data", EXAMPLE if options else None), options


def _parse(text: str) -> Any:
    """Return a number, a truth value, None or a tuple of them; failing that, the text."""
    try:
        values = json.loads(f"[{text.lower().replace('none', 'null')}]")
    except ValueError:
        return text
    return values[0] if len(values) == 1 else tuple(values)


def query_of(setup: Setup, explorer: Explorer | None) -> str | None:
    """Return the query that leads back to what is on screen, if the table is a bundled one."""
    if explorer is None or not setup.sheet.origin.bundled:
        return None
    if not setup.same_rows_as(Setup(setup.sheet, Roles.suggested(setup.sheet))):
        return None  # a link has no words for the location, weights and groups
    values = {"data": setup.sheet.label, "method": setup.method}
    if setup.can_map:
        values["on_map"] = str(int(setup.on_map))
    columns = {name: getattr(explorer, name) for name in explorer.column_settings}
    if setup.method == "dc":  # it may have been chosen under other settings
        columns["n_clusters"] = explorer.n_clusters
    for name, value in (columns | explorer.changed_settings()).items():
        if name in (*_WORDS, *_LISTS, *_VALUES, *_MAX_COUNTS) and value != []:
            parts = value if isinstance(value, tuple | list) else [value]
            values[name] = ",".join(f"{p:g}" if isinstance(p, float) else str(p) for p in parts)
    return "?" + urlencode(values, safe=",")
