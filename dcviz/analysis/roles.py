"""Which columns are the target, the features and the paired ones, and their X and y."""

from typing import Any

import pandas as pd

from dcviz.data.columns import Columns, SurvivalColumns, TargetColumns
from dcviz.data.composite import Amounts, Composite, Counts, Survival
from dcviz.data.schema import kinds
from dcviz.data.treatment import Reason

COLUMN_ROLES = ("target", "event", "exposure", "features", "paired")


def assign(
    columns: Columns,
    method: str,
    target: Any,
    features: Any,
    paired: Any,
    spare: Any = (),
    *,
    event: Any = None,
    exposure: Any = None,
) -> tuple[dict[str, Any], dict[str, Reason]]:
    """Return the settings of the `COLUMN_ROLES` that a method has, and why a column is not paired.

    Several targets come as a tuple. Columns that are `spare` are not paired unless they are named.
    """
    own = None if features is None else columns.named(features, "a feature")
    if method != "ac":
        target = columns.suggested.get("target") if target is None else target
        if target is None:
            raise ValueError("Say which column matters: name a target.")
        names = columns.named(
            target if isinstance(target, list | tuple) else [target], "the target"
        )
        roles: dict[str, Any] = {"target": names[0] if len(names) == 1 else tuple(names)}
        if event is not None:
            name, code = _split_event(columns.table, event)
            (name,) = columns.named([name], "the event")
            roles["event"] = name if code is None else f"{name}={code}"
        if exposure is not None:
            (roles["exposure"],) = columns.named([exposure], "the exposure")
        whole = target_of(columns, roles)
        assert whole is not None
        return roles | {"features": columns.default_features(whole) if own is None else own}, {}
    if not (target is None and event is None and exposure is None):
        raise ValueError("Associative clustering has no target. Make that a paired column.")
    if not columns.coords and own is None:
        raise ValueError("Name the first set of columns, as features or coords.")
    if paired is None:
        paired, echoes = columns.default_paired([*(own or ()), *spare])
        return {"features": own or [], "paired": paired}, echoes
    return {"features": own or [], "paired": columns.named(paired, "a paired column")}, {}


def _split_event(table: Any, event: Any) -> tuple[str, str | None]:
    """Return an event's column, and the code that means it if it is given as "column=code"."""
    name, equals, code = str(event).rpartition("=")
    is_plain = str(event) in table.columns or not equals
    return (str(event), None) if is_plain else (name.strip(), code.strip())


def column_or_flag(table: Any, name: str) -> Any:
    """Return a column of a pandas or Dask frame; for "column=code", whether it has that code."""
    column, code = _split_event(table, name)
    if code is None:
        return table[column]
    if not isinstance(table, pd.DataFrame):
        return table[[column]].map_partitions(column_or_flag, name, meta=(name, float))
    flags = pd.Series(kinds.codes_among(table[column], [code]) == 0, table.index, float, name)
    return flags.where(kinds.as_categories(table[column])[0] >= 0)


def lazy_like(lazy: Any, part: Any) -> Any:
    """Return the columns of a Dask frame that a column, frame or `Composite` has of its sample."""
    if isinstance(part, Composite):
        return part.of(*(lazy_like(lazy, column) for column in part.columns))
    if part.ndim == 2:
        return lazy[list(part)]
    return column_or_flag(lazy, part.name)


def _targets(settings: dict[str, Any]) -> list[str]:
    target = settings.get("target", ())
    return list(target) if isinstance(target, list | tuple) else [target]


def target_of(columns: Columns, settings: dict[str, Any]) -> TargetColumns | None:
    """Return the target's column, or all of them with its event or exposure; None if paired."""
    if "target" not in settings:
        return None
    names, event, exposure = _targets(settings), settings.get("event"), settings.get("exposure")
    if not names:
        raise ValueError("Say which column matters: name a target.")
    if event is not None and exposure is not None:
        raise ValueError("A target has an event or an exposure, but not both.")
    if event is None and exposure is None:
        return names[0] if len(names) == 1 else tuple(names)
    role = "exposure" if event is None else "event"
    other = str(exposure) if event is None else _split_event(columns.table, event)[0]
    if len(names) > 1:
        raise ValueError(f"With an {role}, the target is one column.")
    if other == names[0]:
        raise ValueError(f"{other!r} is both the target and its {role}. Choose another for one.")
    return (names[0], other) if event is None else SurvivalColumns(names[0], other)


def columns_in(settings: dict[str, Any]) -> list[str]:
    """List the columns that have a role in these settings."""
    beside = [settings[role] for role in ("event", "exposure") if settings.get(role) is not None]
    # Whether an event is "column=code" depends on the table, so its column is listed too.
    beside += [name.rpartition("=")[0] for name in beside if "=" in name]
    return [
        *_targets(settings),
        *beside,
        *settings.get("features", ()),
        *settings.get("paired", ()),
    ]


def sides(columns: Columns, roles: dict[str, Any]) -> tuple[Any, Any]:
    """Return X, and the target or the paired columns."""
    if (target := target_of(columns, roles)) is None:
        X = columns.features(roles["features"])
        paired = [name for name in roles["paired"] if name not in roles["features"]]
        if not paired:
            raise ValueError("There is no column to pair with. Choose at least one.")
        return X, columns.table[columns.named(paired, "a paired column")]
    names = columns.named(target, "the target")
    # A target that is taken from a later row may be told by its own present value.
    X = columns.features([n for n in roles["features"] if columns.ahead or n not in names])
    own = [columns.as_target(name) for name in names]
    if isinstance(target, SurvivalColumns):
        if columns.ahead:
            raise ValueError("A time to an event looks ahead already, so it takes no ahead.")
        return X, Survival(own[0], column_or_flag(columns.table, roles["event"]))
    if roles.get("exposure") is not None:
        return X, Counts(*own)
    return X, own[0] if len(own) == 1 else Amounts.of(*own)
