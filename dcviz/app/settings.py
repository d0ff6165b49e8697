"""An explorer's settings as parameters, and what they ask of the pipeline."""

from typing import Any, ClassVar

import param
from pandas.api.types import is_list_like

from dcviz.analysis import plan
from dcviz.data.columns import Columns
from dcviz.data.schema import kinds
from dcviz.data.treatment import Reason


class Settings(param.Parameterized):
    """The settings that every method has. Controls, Python and links all change these alone."""

    target = param.Selector(doc="The column that the structure should matter to.")
    features = param.ListSelector(doc="The columns to cluster by. The target is never used.")
    cluster_names = param.Dict(default={}, doc="Names by number. They follow their clusters.")
    positive = param.Parameter(doc="The class whose rate is shown. By default the rarer of two.")
    scale = param.Selector(objects=["auto", "standard", None])
    bins = param.Parameter(default="auto")
    missing = param.Parameter(default="auto")
    random_state = param.Integer(default=0, bounds=(0, None))

    method: ClassVar[str]
    column_settings: ClassVar[tuple[str, ...]] = ("target", "features")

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
        **settings: Any,
    ) -> None:
        known = set(type(self).param) - {"name", *plan.COLUMN_ROLES}
        if self.method == "ac":
            known.remove("bins")
        if unknown := set(settings) - known:
            raise TypeError(
                f"explore() has no setting {min(unknown)!r}. It has {', '.join(sorted(known))}."
            )
        named = target, weights, groups, time
        if any(is_list_like(name) and not isinstance(name, tuple) for name in named):
            raise TypeError("target, weights, groups and time are names of columns, not values.")
        super().__init__(**settings)
        columns = Columns.of(table, coords, weights, groups, time)
        columns = self.columns = columns.without(spoilt, Reason.STRAY_TEXT)
        roles, self._unpaired = plan.assign_roles(
            columns, self.method, target, features, paired, spare
        )
        wanted = plan.columns_in(roles)
        if self.method == "dc":
            wanted += [name for name in columns.unused if kinds.is_free_text(columns.table[name])]
        for name in roles:
            self.param[name].objects = columns.offered(*wanted)
        self.param.update(**self._defaults(roles) | settings | roles)
        self.setting_names = (*self.column_settings, *sorted(known))
        self._ticks = _Ticks(columns, list(self.param.features.objects))

    def changed_settings(self) -> dict[str, Any]:
        """Return the settings that differ from their defaults, other than the columns."""
        names = self.setting_names[len(self.column_settings) :]
        return {n: getattr(self, n) for n in names if getattr(self, n) != self.param[n].default}

    def offers(self, columns: dict[str, Any]) -> bool:
        """Tell whether these columns are all in the explorer's menus."""
        return set(plan.columns_in(columns)) <= set(self.param.features.objects)

    def _defaults(self, columns: dict[str, Any]) -> dict[str, Any]:
        """Return the settings whose defaults depend on the table."""
        return {}

    def _columns_in_use(self) -> dict[str, Any]:
        features = tuple(str(name) for name in self.features if str(name) != str(self.target))
        return {"target": str(self.target), "features": features}

    def _settings(self) -> dict[str, Any]:
        names = self.setting_names[len(self.column_settings) :]
        return self._columns_in_use() | {name: getattr(self, name) for name in names}

    def _follow_target(self, changed: dict[str, Any]) -> None:
        """Give a new target its features, unless they were `changed` together with it."""
        if "target" in changed and "features" not in changed:
            before, after = str(changed["target"].old), str(self.target)
            self.features = self._ticks.carried(self.features, before, after)


class _Ticks:
    """Remembers which features are ticked, also while a target keeps some of them out."""

    def __init__(self, columns: Columns, offered: list[str]) -> None:
        self._columns, self._offered = columns, offered
        self._ticked: dict[str, bool] = {}
        self._edited = False  # until then, each target gets its default features
        # For each target, the recodings of it that the user wanted all the same.
        self._allowed: dict[str, set[str]] = {}

    def carried(self, features: list[str], before: str, after: str) -> list[str]:
        """Return the features for the target `after`, given those of the target `before`."""
        columns, chosen = self._columns, set(features) - {before}
        is_default = chosen == set(columns.default_features(before))
        self._allowed[before] = chosen & set(columns.recodings(before))
        barred = self._barred(before)
        self._ticked |= {name: name in chosen for name in self._offered if name not in barred}
        self._edited |= not is_default
        if not self._edited:
            return columns.default_features(after)
        barred = self._barred(after)
        return [name for name in self._offered if self._ticked.get(name) and name not in barred]

    def _barred(self, target: str) -> set[str]:
        return {target, *self._columns.recodings(target)} - self._allowed.get(target, set())
