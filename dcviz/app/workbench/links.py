"""The page's address, which follows the setup. None can name a path.

A table that every visitor has is ``data``, and its address holds the whole setup. Any other is
``file``, a key that only the visitor's own desk knows, and its address holds nothing of the table.
"""

import json
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self
from urllib.parse import urlencode

import numpy as np

from dcviz.app.methods import EXPLORERS
from dcviz.app.tables import Roles, Sheet
from dcviz.app.workbench.setup import ROLE_OPTIONS, SINGLE_OPTIONS, Setup, settings_among
from dcviz.export.script import Origin
from dcviz.io.reading.options import CHOICES

# As far as the sliders go, so that a link cannot ask more of the server than the page can.
_MAX_COUNTS = {"n_clusters": 100, "n_regions": 30, "shape": 40, "n_rules": 40, "max_conditions": 8}
_WITHOUT_CONTROL = ("name", "n_epochs", "averaging", "tiles")
_SETTINGS = sorted(
    {name for kind in EXPLORERS.values() for name in settings_among(dict.fromkeys(kind.param))}
    - set(_WITHOUT_CONTROL)
)
NAMES = ("data", "file", "reading", "method", "on_map", "ahead", *ROLE_OPTIONS, *_SETTINGS)
# Proxies refuse addresses that are much longer.
_MAX_LENGTH = 4000
# The settings whose values may name a class, or be codes in the table.
_FROM_THE_TABLE = ("positive", "missing", "bins")


@dataclass(frozen=True)
class Link:
    """The parts of an address that are the workbench's, as text."""

    parts: dict[str, str]

    @classmethod
    def parse(cls, query: dict[str, list[bytes]]) -> Self:
        """Take a request's query."""
        return cls({n: own[-1].decode(errors="replace") for n, own in query.items() if n in NAMES})

    @classmethod
    def to(cls, setup: Setup, sheet: Sheet, shared: Origin | None) -> Self:
        """Return the link that leads back to a setup.

        It does so for anyone if the table is `shared`, which says how the others read it.
        """
        values: dict[str, Any] = {"method": setup.method}
        if setup.can_map:
            values["on_map"] = int(setup.on_map)
        if setup.roles.ahead is not None:
            values["ahead"] = setup.roles.ahead
        values |= {
            name: value
            for name, value in setup.exact_settings.items()
            if name in _SETTINGS and not _is_too_many(name, value)
        }
        settings = {name: text for name in values if (text := _spelt(values[name])) is not None}
        if shared is not None:
            link = cls({"data": sheet.label} | settings | _role_parts(setup, sheet))
            if setup.origin.options != shared.options:
                link.parts["reading"] = json.dumps(setup.origin.options)
            if len(link.query) <= _MAX_LENGTH:
                return link
        private = {name: text for name, text in settings.items() if name not in _FROM_THE_TABLE}
        return cls({"file": setup.table} | private)

    @property
    def query(self) -> str:
        """The address's query, without its question mark."""
        return urlencode(self.parts, safe=",")

    @property
    def reading(self) -> dict[str, Any] | None:
        """The options of `read_table`, if the link has any."""
        if "reading" not in self.parts:
            return None
        with suppress(ValueError):
            options = json.loads(self.parts["reading"])
            if isinstance(options, dict) and set(options) <= set(CHOICES):
                return options
        raise ValueError("The link is damaged where it says how to read the table.")

    @property
    def options(self) -> dict[str, Any]:
        """The options of `explore` that the link gives."""
        options: dict[str, Any] = {}
        for name, text in self.parts.items():
            if name in SINGLE_OPTIONS:
                options[name] = next(iter(_names(text)), "")
            elif name in ROLE_OPTIONS:
                options[name] = _names(text)
            elif name not in ("data", "file", "reading"):
                options[name] = _value(text)
            if _is_too_many(name, options.get(name)):
                raise ValueError(f"In a link, {name} can be at most {_MAX_COUNTS[name]}.")
        if isinstance(options.get("shape"), int):
            options["shape"] = (options["shape"], options["shape"])
        return options


def _role_parts(setup: Setup, sheet: Sheet) -> dict[str, str]:
    """Spell the target, and the other roles where they differ from the suggested ones."""
    roles = setup.roles
    target = {} if setup.method == "ac" or not roles.targets else {"target": roles.targets}
    singles = {option: getattr(roles, role) or "" for option, role in SINGLE_OPTIONS.items()}
    usual = Roles.suggested(sheet, roles.targets)
    names: dict[str, Any] = target | {
        option: [name] if name else []
        for option, name in singles.items()
        if name != (getattr(usual, SINGLE_OPTIONS[option]) or "")
    }
    if roles.event is not None:
        names["event"] = [roles.coded_event]
    if roles.coords not in (None, usual.coords):
        names["coords"] = roles.coords
    if setup.method == "ac" or roles.targets:
        sets = setup.columns(sheet)
        names |= {option: sets[option] for option in ("features", "paired") if option in sets}
        is_usual = set(names.get("features", ())) == set(roles.default_features(sheet))
        if setup.method != "ac" and is_usual:
            names.pop("features", None)
    return {option: _spelt_names(own) for option, own in names.items()}


def _is_too_many(name: str, value: Any) -> bool:
    if name not in _MAX_COUNTS:
        return False
    counts = np.ravel(np.array(value, object))
    return any(isinstance(count, int | float) and count > _MAX_COUNTS[name] for count in counts)


def _value(text: str) -> Any:
    """Return a number, a truth value, None, a quoted text or a tuple of them; or else the text."""
    as_json = text if '"' in text else text.lower().replace("none", "null")
    try:
        values = json.loads(f"[{as_json}]")
    except ValueError:
        return text
    return values[0] if len(values) == 1 else tuple(values)


def _spelt(value: Any) -> str | None:
    """Invert `_value`, if that can be done. A slider's 0.30000000000000004 is 0.3."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, str):
        return value if _value(value) == value else json.dumps(value)
    parts = value if isinstance(value, tuple | list) else [value]
    if not all(isinstance(part, int | float | None) for part in parts):
        return None
    return ",".join(f"{part:.12g}" if isinstance(part, float) else str(part) for part in parts)


def _names(text: str) -> list[str]:
    if not text.startswith('"'):
        return text.split(",") if text else []
    value = _value(text)
    return list(map(str, value)) if isinstance(value, tuple) else [value]


def _spelt_names(names: Any) -> str:
    plain = ",".join(names)
    return plain if _names(plain) == list(names) else ",".join(map(json.dumps, names))
