"""An explorer's settings as parameters, and what they ask of the pipeline."""

from collections.abc import Container
from contextlib import suppress
from typing import Any, ClassVar

import numpy as np
import param
from pandas.api.types import is_list_like

from dcviz.analysis import roles
from dcviz.data.columns import Columns, TargetColumns
from dcviz.data.schema import kinds
from dcviz.data.target import OUTCOMES
from dcviz.data.treatment import Reason

# The settings that say how a numeric target is read, with their defaults.
PLAIN_READING: dict[str, Any] = {"outcome": "auto", "bins": "auto", "event": None, "exposure": None}


class _OneOrMore(param.Selector):
    """One of the objects, or a list of some."""

    def _validate(self, value: Any) -> None:
        for one in value if isinstance(value, list | tuple) and value else [value]:
            super()._validate(one)


class Settings(param.Parameterized):
    """The settings that every method has. Controls, Python and links all change these alone."""

    target = _OneOrMore(doc="The column, or numeric columns, that the structure should matter to.")
    event = param.Parameter(doc='Whether the time in `target` ended: a column, or "column=code".')
    exposure = param.Parameter(doc="The column of what the counts in `target` are per.")
    features = param.ListSelector(doc="The columns to cluster by. The target is never used.")
    outcome = param.Selector(objects=list(OUTCOMES))
    cluster_names = param.Dict(default={}, doc="Names by number. They follow their clusters.")
    positive = param.Parameter(doc="The class whose rate is shown. By default the rarer of two.")
    scale = param.Selector(objects=["auto", "standard", None])
    bins = param.Parameter(default="auto")
    missing = param.Parameter(default="auto")
    random_state = param.Integer(default=0, bounds=(0, None))

    method: ClassVar[str]
    column_settings: ClassVar[tuple[str, ...]] = ("target", "event", "exposure", "features")

    def __init__(
        self,
        table: Any,
        target: Any = None,
        features: Any = None,
        weights: Any = None,
        groups: Any = None,
        coords: Any = None,
        paired: Any = None,
        spare: Any = (),
        time: Any = None,
        spoilt: Any = (),
        event: Any = None,
        exposure: Any = None,
        ahead: int | None = None,
        names: Any = None,
        **settings: Any,
    ) -> None:
        known = set(type(self).param) - {"name", *roles.COLUMN_ROLES}
        if self.method == "ac":
            known -= {"bins", "outcome"}
        if unknown := set(settings) - known:
            raise TypeError(
                f"explore() has no setting {min(unknown)!r}. It has {', '.join(sorted(known))}."
            )
        named = weights, groups, time, names, event, exposure
        if any(is_list_like(name) and not isinstance(name, tuple) for name in named) or (
            is_list_like(target) and not isinstance(target, list | tuple)
        ):
            raise TypeError(
                "target, event, exposure, weights, groups, time and names are names of columns, "
                "not values."
            )
        if ahead is not None and self.method == "ac":
            raise ValueError("Associative clustering has no target to take from a later row.")
        super().__init__(**settings)
        columns = Columns.of(table, coords, weights, groups, time).with_names(names).looking(ahead)
        columns = self.columns = columns.without(spoilt, Reason.STRAY_TEXT)
        target = str(target) if target is not None and str(target) in columns.table else target
        assigned, self._unpaired = roles.assign(
            columns, self.method, target, features, paired, spare, event=event, exposure=exposure
        )
        wanted = roles.columns_in(assigned)
        if self.method == "dc":
            wanted += [name for name in columns.unused if kinds.is_free_text(columns.table[name])]
        for name in assigned.keys() - PLAIN_READING:
            self.param[name].objects = columns.offered(*wanted)
        self.param.update(**self._defaults(assigned) | settings | assigned)
        self.setting_names = (*self.column_settings, *sorted(known))
        self._ticks = _Ticks(
            columns, self.param.features.objects, roles.target_of(columns, assigned)
        )

    def value_of(self, name: str) -> Any:
        """Return a setting, with an array as a list, which can be compared."""
        value = getattr(self, name)
        return value.tolist() if isinstance(value, np.ndarray) else value

    def changed_settings(self) -> dict[str, Any]:
        """Return the settings that differ from their defaults, other than `column_settings`."""
        values = self._other_settings().items()
        return {name: value for name, value in values if value != self.param[name].default}

    def offers(self, columns: dict[str, Any]) -> bool:
        """Tell whether these columns are all in the explorer's menus."""
        # An event or an exposure may be any column of the table.
        listed = roles.columns_in(columns | {"event": None, "exposure": None})
        return set(listed) <= set(self.param.features.objects)

    def all_for(self, setting: str) -> list[str]:
        """Return the columns that "all" ticks in a setting's list."""
        return list(self.param[setting].objects)

    def targets(self) -> list[str]:
        """List the target's column, or its several ones."""
        return roles.columns_in({"target": self.target})

    def barred_features(self) -> list[str]:
        """List the target's columns, with its event or exposure, unless it is taken later."""
        return [] if self.columns.ahead else roles.columns_in(self._target_roles())

    def is_quantity(self, name: str) -> bool:
        """Tell whether a column has numbers or dates, and more than the two of a yes or no."""
        column = self.columns.table[name]
        if kinds.kind_of(column) == "category":
            return False
        return column.head(1000).nunique() > 2 or column.nunique() > 2

    def _defaults(self, columns: dict[str, Any]) -> dict[str, Any]:
        """Return the settings whose defaults depend on the table."""
        return {}

    def _target_roles(self) -> dict[str, Any]:
        first, *others = self.targets()
        beside = {role: getattr(self, role) for role in ("event", "exposure")}
        named = {role: str(name) for role, name in beside.items() if name is not None}
        return {"target": (first, *others) if others else first} | named

    def _columns_in_use(self) -> dict[str, Any]:
        taken = self.barred_features()
        features = tuple(str(name) for name in self.features if str(name) not in taken)
        return self._target_roles() | {"features": features}

    def _other_settings(self) -> dict[str, Any]:
        names = self.setting_names[len(self.column_settings) :]
        return {name: self.value_of(name) for name in names}

    def _settings(self) -> dict[str, Any]:
        return self._columns_in_use() | self._other_settings()

    def _follow_target(self, changed: Container[str]) -> None:
        """Fit the reading and the features to a new target, but for what was `changed` with it."""
        if not any(role in changed for role in ("target", "event", "exposure")):
            return
        unfit = self._unfit_readings() if "target" in changed else []
        following = {name: PLAIN_READING[name] for name in unfit if name not in changed}
        # The fit reports a target that cannot be.
        with suppress(KeyError, ValueError):
            target = roles.target_of(self.columns, self._target_roles() | following)
            features = self._ticks.carried(self.features, target, chosen="features" in changed)
            following["features"] = features
        self.param.update(**following)

    def _unfit_readings(self) -> list[str]:
        first, *others = self.targets()
        if others or not self.is_quantity(first):
            return list(PLAIN_READING)
        beside = {role: getattr(self, role) for role in ("event", "exposure")}
        return [role for role in beside if first in roles.columns_in({role: beside[role]})]


class _Ticks:
    """Remembers which features are ticked, also while a target keeps some of them out."""

    def __init__(self, columns: Columns, offered: list[str], target: TargetColumns | None) -> None:
        self._columns, self._offered, self._target = columns, list(offered), target
        self._ticked: dict[str, bool] = {}
        self._edited = False  # until then, each target gets its default features
        # For each target, those of its own columns and recodings that the user wanted all the same.
        self._allowed: dict[TargetColumns, set[str]] = {}

    def carried(self, features: list[str], target: TargetColumns | None, chosen: bool) -> list[str]:
        """Return the features for a new target, given the last one's or those `chosen` for it."""
        columns, before = self._columns, self._target
        if before is None or target is None or chosen or target == before:
            self._target = target
            return features
        defaults, self._target = columns.default_features(target), target
        own = set(roles.columns_in({"target": before}))
        ticked = set(features) if columns.ahead else set(features) - own
        self._edited |= ticked != set(columns.default_features(before))
        self._allowed[before] = ticked & {*own, *columns.recodings(before)}
        barred = self._barred(before)
        self._ticked |= {name: name in ticked for name in self._offered if name not in barred}
        if not self._edited:
            return defaults
        barred = self._barred(target)
        return [name for name in self._offered if self._ticked.get(name) and name not in barred]

    def _barred(self, target: TargetColumns) -> set[str]:
        own = {*roles.columns_in({"target": target}), *self._columns.recodings(target)}
        return own - self._allowed.get(target, set())
