"""From a table and the user's wishes to a method, the columns' roles, and a study."""

from dataclasses import dataclass
from typing import Any

from dcviz.data.geography import geometry_of
from dcviz.data.schema import kinds
from dcviz.data.source import Source
from dcviz.models.associative import AssociativeClustering
from dcviz.models.clusterer import Clusterer
from dcviz.models.discriminative import DiscriminativeClustering
from dcviz.models.som import LearningMetricSOM
from dcviz.models.topographic import TopographicDC


@dataclass(frozen=True)
class Method:
    """An estimator, and its baseline: the `blind` settings under which the target is ignored."""

    title: str
    estimator: type[Clusterer]
    baseline_name: str
    blind: dict[str, Any]
    shared: tuple[str, ...]
    blind_estimator: type[Clusterer] | None = None

    def baseline(self, model: Any) -> Clusterer:
        """Return the baseline, not yet fitted, that is comparable to a fitted model."""
        given, kept = (
            model.get_params(),
            (*self.shared, "scale", "bins", "random_state", "geographic"),
        )
        settings = {name: given[name] for name in kept if name in given}
        if self.blind_estimator is not None:
            settings["shape"] = model.grid.rows, model.grid.columns
        return (self.blind_estimator or self.estimator)(**settings | self.blind)


METHODS = {
    "dc": Method(
        "Discriminative clustering",
        DiscriminativeClustering,
        "K-means",
        {"vq_weight": 1},
        ("n_clusters", "geometry"),
    ),
    "som": Method(
        "Self-organizing map",
        LearningMetricSOM,
        "Euclidean map",
        {"fisher_mix": 0},
        ("shape", "radius", "lattice", "n_epochs"),
    ),
    "topographic": Method(
        "Topographic DC",
        TopographicDC,
        "Euclidean map",
        {"fisher_mix": 0},
        ("lattice",),
        LearningMetricSOM,
    ),
    "ac": Method(
        "Associative clustering",
        AssociativeClustering,
        "K-means on each side",
        {"vq_weight": 1},
        ("n_clusters",),
    ),
}
_MAPS = ("som", "topographic")


def require_method(name: str) -> str:
    """Return a method's name in lower case, or refuse it."""
    if str(name).lower() not in METHODS:
        raise ValueError(f"method must be {' or '.join(map(repr, METHODS))}, not {name!r}.")
    return name.lower()


def choose_method(
    table: Any, method: str | None, target: Any, features: Any, paired: Any, coords: Any
) -> tuple[str, Any]:
    """Return the method and the coordinates that these roles imply."""
    geometry = geometry_of(table)
    if geometry is not None and coords is None and features is None and method not in _MAPS:
        coords = geometry.name
    if method is None:
        method = "ac" if paired is not None or (coords is not None and target is None) else "dc"
    method = require_method(method)
    if coords is not None and (features is not None or method in _MAPS):
        raise ValueError(
            "Regions take the coordinates as their only features, and the method 'dc' or 'ac'."
        )
    if paired is not None and method != "ac":
        raise ValueError("Only associative clustering ('ac') has paired columns.")
    return method, coords


def assign_roles(
    source: Source, method: str, target: Any, features: Any, paired: Any, spare: Any = ()
) -> tuple[dict[str, Any], dict[str, str]]:
    """Return the features and the target or paired columns, and why any column is left out.

    Columns that are `spare` are not paired unless they are named.
    """
    own = None if features is None else source.named(features, "a feature")
    if method != "ac":
        target = source.suggested.get("target") if target is None else target
        if target is None:
            raise ValueError("Say which column matters: name a target.")
        (target,) = source.named([target], "the target")
        own = source.default_features(target) if own is None else own
        return {"target": target, "features": own}, source.unused
    if target is not None:
        raise ValueError("Associative clustering has no target. Make that a paired column.")
    if not source.coords and own is None:
        raise ValueError("Name the first set of columns, as features or coords.")
    if paired is None:
        paired, echoes = source.default_paired([*(own or ()), *spare])
        return {"features": own or [], "paired": paired}, source.unused | echoes
    return {"features": own or [], "paired": source.named(paired, "a paired column")}, source.unused


def sides(source: Source, columns: dict[str, Any]) -> tuple[Any, Any]:
    """Return X, and the target or the paired columns."""
    if "paired" not in columns:
        (target,) = source.named([columns["target"]], "the target")
        features = [name for name in columns["features"] if name != target]
        return source.features(features), source.table[target]
    X = source.features(columns["features"])
    paired = [name for name in columns["paired"] if name not in columns["features"]]
    if not paired:
        raise ValueError("There is no column to pair with. Choose at least one.")
    return X, source.table[source.named(paired, "a paired column")]


def geometry_for(source: Source, features: Any) -> str:
    """Return the geometry that suits these features: the sphere for texts."""
    worded = len(features) and all(kinds.is_free_text(source.table[name]) for name in features)
    return "sphere" if worded else "euclidean"


def default_shape(source: Source, columns: dict[str, Any]) -> tuple[int, int]:
    """Return as many clusters and types as these columns can bear in associative clustering."""
    n_rows = len(source.table)
    count = min(max(n_rows // 30, 2), 20) if source.coords else 8
    types = min(max(n_rows // 50, 2), 6) if source.coords else 6
    some = source.table.iloc[:: n_rows // 2000 + 1]
    distinct = [len(some[columns[side]].drop_duplicates()) for side in ("features", "paired")]
    return count if source.coords else min(count, distinct[0]), min(types, distinct[1])
