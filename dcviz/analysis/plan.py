"""From a table and the user's wishes to a method and counts of clusters."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from dcviz.data.columns import Columns
from dcviz.data.geography import geometry_of
from dcviz.data.schema import kinds
from dcviz.models.associative import AssociativeClustering
from dcviz.models.clusterer import Clusterer
from dcviz.models.discriminative import DiscriminativeClustering
from dcviz.models.fisher_kmeans import FisherKMeans
from dcviz.models.mda2 import MDA2
from dcviz.models.regionalization import Regionalization
from dcviz.models.rules import DiscriminativeRules
from dcviz.models.som import LearningMetricSOM
from dcviz.models.topographic import TopographicDC

# The parameters that every estimator has for turning columns into features and classes.
ENCODING_PARAMETERS = ("scale", "bins", "missing", "outcome")
# On a map, free borders are a `Regionalization`'s. Only they have these settings.
BORDERS, FREE_SETTINGS = ("convex", "free"), ("size", "floor", "averaging")


@dataclass(frozen=True)
class Method:
    """An estimator, and its baseline: one that ignores the target, or for rules, planes.

    Attributes
    ----------
    baseline_settings, shared, baseline_estimator
        The baseline's own parameters, those that it takes from the model, and its class if that
        is another.
    first_result_after
        The seconds of training before a step is worth showing.
    """

    title: str
    estimator: type[Clusterer]
    baseline_name: str
    baseline_settings: dict[str, Any]
    shared: tuple[str, ...]
    baseline_estimator: type[Clusterer] | None = None
    first_result_after: float = 0

    def with_algorithm(self, settings: dict[str, Any]) -> "Method":
        """Return the method that the settings ``algorithm`` and ``borders`` choose, if any."""
        usual = "free" if settings.keys() & FREE_SETTINGS else "convex"
        if (borders := settings.get("borders", usual)) not in BORDERS:
            raise ValueError(f"borders must be 'convex' or 'free', not {borders!r}.")
        if borders == "free" and self.estimator in _WITH_BORDERS:
            return self._with_free_borders()
        if self.estimator is not DiscriminativeClustering:
            return self
        name = str(settings.get("algorithm", "dc")).lower()
        if name not in _BY_ALGORITHM:
            choices = " or ".join(map(repr, _BY_ALGORITHM))
            raise ValueError(f"algorithm must be {choices}, not {settings['algorithm']!r}.")
        return _BY_ALGORITHM[name]

    def _with_free_borders(self) -> "Method":
        """Return the method of connected regions, with this one's baseline."""
        return replace(
            self,
            title="Connected regions",
            estimator=Regionalization,
            baseline_estimator=self.estimator,
        )

    def for_model(self, model: Any) -> "Method":
        """Return the method of a model that `model` made, with its own title and baseline."""
        if isinstance(model, Regionalization) and self.estimator in _WITH_BORDERS:
            return self._with_free_borders()
        return next((own for own in _BY_ALGORITHM.values() if type(model) is own.estimator), self)

    def require_known(self, settings: dict[str, Any]) -> None:
        """Refuse a setting that the chosen estimator lacks."""
        method = self.with_algorithm(settings)
        known = set(method.estimator().get_params())
        if self.estimator is DiscriminativeClustering:
            known.add("algorithm")
        if self.estimator in _WITH_BORDERS:
            known |= {"borders", "size"} if method.estimator is Regionalization else {"borders"}
        if unknown := set(settings) - known:
            raise ValueError(f"{method.title} has no setting {min(unknown)!r}.")

    def model(self, columns: Columns, settings: dict[str, Any]) -> Clusterer:
        """Return the estimator, not yet fitted, with those of the settings that it has."""
        estimator = self.with_algorithm(settings).estimator
        settings = {"geographic": bool(columns.coords), "geometry": "auto"} | settings
        if settings["geometry"] == "auto" and self.estimator is DiscriminativeClustering:
            settings["geometry"] = geometry_for(columns, settings["features"])
        is_documents = settings["geometry"] not in ("euclidean", "auto")
        if estimator is Regionalization:
            if not columns.coords:
                raise ValueError("Free borders and a floor need a map: give coords, or shapes.")
            if isinstance(counts := settings.get("n_clusters"), tuple | list) and len(counts) == 2:
                settings |= dict(zip(("n_clusters", "n_types"), counts, strict=True))
        elif estimator is not self.estimator and columns.coords:
            raise ValueError("Regions on a map need discriminative clustering.")
        known = estimator().get_params()
        if estimator is not self.estimator and "geometry" not in known and is_documents:
            title = self.with_algorithm(settings).title
            raise ValueError(f"{title} cannot take documents. Choose numbers or categories.")
        return estimator(**{name: value for name, value in settings.items() if name in known})

    def baseline(self, model: Any) -> Clusterer:
        """Return the baseline, not yet fitted, that is comparable to a fitted model."""
        method, given = self.for_model(model), model.get_params()
        shared = (*method.shared, *ENCODING_PARAMETERS, "random_state", "geographic")
        settings = {name: given[name] for name in shared if name in given}
        if method.baseline_estimator is LearningMetricSOM:
            lattice = model._partition().lattice
            settings["shape"] = lattice.rows, lattice.columns
        if isinstance(model, DiscriminativeRules):  # there may be fewer than were asked for
            settings["n_clusters"] = len(model._partition())
        estimator = method.baseline_estimator or method.estimator
        if estimator is AssociativeClustering and isinstance(model, Regionalization):
            settings["n_clusters"] = model.n_clusters, model.result_.sizes["y_cluster"]
            del settings["bins"], settings["outcome"]
        return estimator(**settings | method.baseline_settings)


_WITH_BORDERS = DiscriminativeClustering, AssociativeClustering
# A map's first epochs are a blur, and the rest follow quickly.
_MAP_DELAY = 0.012
_PLANES = Method(
    "Discriminative clustering",
    DiscriminativeClustering,
    baseline_name="K-means",
    baseline_settings={"vq_weight": 1},
    shared=("n_clusters", "geometry"),
    baseline_estimator=DiscriminativeClustering,
)
# The ways of finding clusters, among which the method "dc" lets the user choose.
_BY_ALGORITHM = {
    "dc": _PLANES,
    "rules": replace(
        _PLANES,
        title="Discriminative rules",
        estimator=DiscriminativeRules,
        baseline_name="planes",
        baseline_settings={},
    ),
    "fisher": replace(_PLANES, title="Fisher K-means", estimator=FisherKMeans),
    "mda2": replace(_PLANES, title="Joint mixture (MDA2)", estimator=MDA2),
}
ALGORITHMS = {name: method.estimator for name, method in _BY_ALGORITHM.items()}
METHODS = {
    "dc": _PLANES,
    "som": Method(
        "Self-organizing map",
        LearningMetricSOM,
        baseline_name="Euclidean map",
        baseline_settings={"fisher_mix": 0},
        shared=("shape", "radius", "lattice", "n_epochs"),
        first_result_after=_MAP_DELAY,
    ),
    "topographic": Method(
        "Topographic DC",
        TopographicDC,
        baseline_name="Euclidean map",
        baseline_settings={"fisher_mix": 0},
        shared=("lattice",),
        baseline_estimator=LearningMetricSOM,
        first_result_after=_MAP_DELAY,
    ),
    "ac": Method(
        "Associative clustering",
        AssociativeClustering,
        baseline_name="K-means on each side",
        baseline_settings={"vq_weight": 1},
        shared=("n_clusters",),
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


def geometry_for(columns: Columns, features: Any) -> str:
    """Return the geometry that suits these features: the sphere for texts."""
    is_text = len(features) and all(kinds.is_free_text(columns.table[name]) for name in features)
    return "sphere" if is_text else "euclidean"


def default_shape(columns: Columns, roles: dict[str, Any]) -> tuple[int, int]:
    """Return as many clusters and types as these columns can bear in associative clustering."""
    n_rows = len(columns.table)
    count = min(max(n_rows // 30, 2), 20) if columns.coords else 8
    types = min(max(n_rows // 50, 2), 6) if columns.coords else 6
    some = columns.table.iloc[:: n_rows // 2000 + 1]
    distinct = [len(some[roles[side]].drop_duplicates()) for side in ("features", "paired")]
    return count if columns.coords else min(count, distinct[0]), min(types, distinct[1])


def count_settings(
    columns: Columns, method: str, roles: dict[str, Any], counts: Sequence[int]
) -> dict[str, Any]:
    """Return the setting for some `counts`: of clusters, of a map's regions, or of both sides."""
    if len(counts) > (2 if method == "ac" else 1):
        raise ValueError("Only associative clustering takes two numbers of clusters.")
    if method == "ac":
        return {"n_clusters": (*counts, *default_shape(columns, roles)[len(counts) :])}
    if not counts:
        return {} if method in _MAPS else {"n_clusters": "auto"}
    return {"n_regions" if method in _MAPS else "n_clusters": counts[0]}
