"""Learning a metric for an estimator, and keeping it in the estimator's Dataset."""

import warnings
from collections.abc import Generator
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np
import xarray as xr
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from dcviz.core.kernel.blocks import row_slices
from dcviz.core.kernel.sample import Sample
from dcviz.core.metric import density_selection
from dcviz.core.metric.densities import ClassifierDensity, SoftmaxDensity
from dcviz.core.metric.density_fits import PATHS
from dcviz.core.metric.density_selection import Estimate
from dcviz.core.metric.distances import Distance, Metric
from dcviz.core.types import Floats, Ints
from dcviz.models.base import Estimator
from dcviz.models.training import Training


class FlatMetricWarning(UserWarning):
    """The features say nothing about the target, so distances are Euclidean."""


@dataclass(frozen=True)
class Space:
    """A metric, and the map from the scaled space to the centred one in which it works."""

    metric: Metric
    centre: Floats
    unit: float

    def inward(self, points: Floats) -> Floats:
        """Map scaled points to where the metric works."""
        return (points - self.centre) / self.unit

    def rows(self, points: Floats) -> Floats:
        """Embed scaled points for a search among prototypes."""
        return self.metric.embed(self.inward(points))

    def winners(self, points: Floats, prototypes: Floats, roots: Floats | None = None) -> Ints:
        """Return the nearest prototype of each scaled point."""
        units = self.inward(prototypes)
        parts = row_slices(len(points), 1)  # embedding all rows at once would copy the table
        return np.concatenate(
            [self.metric.winners(self.rows(points[rows]), units, roots) for rows in parts]
        )

    def distances(self, points: Floats, prototypes: Floats, roots: Floats | None = None) -> Floats:
        """Return the distance from each scaled point to each prototype."""
        return np.sqrt(self.metric.squared(self.rows(points), self.inward(prototypes), roots))

    def to_dataset(self) -> xr.Dataset:
        """Return the state. A user's classifier is not part of it."""
        metric, density = self.metric, self.metric.density
        variables: dict[str, Any] = {"metric_centre": ("feature", self.centre)}
        if isinstance(density, SoftmaxDensity):
            variables |= {
                "gate_normals": (("component", "feature"), density.planes[:, :-1]),
                "gate_offsets": ("component", density.planes[:, -1]),
                "component_classes": (("component", "category"), density.psi),
            }
        weights = {"euclidean_weight": metric.euclidean, "fisher_weight": metric.fisher}
        if metric.at_units:
            weights["metric_at_prototypes"] = 1
        if isinstance(density, ClassifierDensity):
            weights["difference_step"] = density.step
        return xr.Dataset(
            variables, attrs=weights | {"metric_unit": self.unit, "distance": metric.distance}
        )

    @classmethod
    def from_dataset(cls, state: xr.Dataset, classifier: Any = None) -> Self:
        """Invert `to_dataset`."""
        attrs, centre = state.attrs, state["metric_centre"].values
        density: SoftmaxDensity | ClassifierDensity | None = None
        if "gate_normals" in state:
            planes = np.c_[state["gate_normals"].values, state["gate_offsets"].values]
            density = SoftmaxDensity(planes, state["component_classes"].values)
        elif attrs.get("density") == "classifier":
            density = ClassifierDensity(
                classifier,
                state.sizes["category"],
                centre,
                attrs["metric_unit"],
                attrs["difference_step"],
            )
        metric = Metric(
            attrs["euclidean_weight"],
            attrs["fisher_weight"],
            density,
            attrs["distance"],
            "metric_at_prototypes" in attrs,
        )
        return cls(metric, centre, attrs["metric_unit"])


class MetricLearner(Estimator):
    """An estimator with the parameters `density`, `distance` and `fisher_mix`."""

    density: Any
    distance: Distance | Literal["auto"]
    fisher_mix: float

    _classifier: Any = None
    _estimate: tuple[Any, Estimate] | None = None

    def _check_metric_parameters(self) -> None:
        self._require_number("fisher_mix", 0, 1)
        self._require_choice("distance", "auto", "local", "path", "hellinger")
        if not hasattr(self.density, "predict_proba") and self.density not in ("auto", *PATHS):
            forms = ", ".join(map(repr, ("auto", *PATHS)))
            raise ValueError(
                f"density must be {forms} or a classifier with predict_proba, not {self.density!r}."
            )

    @property
    def space(self) -> Space:
        """The fitted metric."""
        return Space.from_dataset(self.result_, self._classifier)

    def estimate_density(
        self, training: Training, reuse: bool = False, warn: bool = True
    ) -> Generator[float, None, Estimate]:
        """Fit p(c | x), yielding progress. With `reuse`, not again for the same rows and form."""
        self._check_parameters()
        sample, rng = training.sample.labelled(), self._rng()
        settings = repr(self.density), self.distance == "local", repr(self.random_state)
        key = training.sample.fingerprint, training.centre.tobytes(), training.unit, settings
        if reuse and self._estimate is not None and self._estimate[0] == key:
            return self._estimate[1]
        if isinstance(self.density, str):
            forms = list(PATHS) if self.density == "auto" else [self.density]
            found = yield from density_selection.estimate(sample, forms, rng)
            if self.density == "auto" and not found.informative:
                flat = SoftmaxDensity.flat(sample.class_weights, training.points.shape[1])
                found = replace(found, density=flat, form="flat")
            elif self.distance == "local" and isinstance(found.density, SoftmaxDensity):
                found = replace(
                    found, density=density_selection.softened_for_local(found.density, sample, rng)
                )
        else:
            found = density_selection.validated(
                sample, lambda rows: self._classify(training, rows), rng
            )
        self._estimate = key, found
        if warn and not found.informative:
            message = (
                "The features do not predict the target on unseen rows, so the metric is Euclidean."
            )
            warnings.warn(message, FlatMetricWarning, stacklevel=2)
        return found

    def _classify(self, training: Training, rows: Sample) -> ClassifierDensity:
        model = clone(self.density)
        unseeded = [
            name
            for name, value in model.get_params().items()
            if name.endswith("random_state") and value is None
        ]
        model.set_params(**dict.fromkeys(unseeded, int(self._rng().integers(2**31))))
        points, classes = training.from_core(rows.points.astype(np.float64)), rows.classes
        if np.ptp(training.sample.weights) == 0:
            model.fit(points, classes)
        elif has_fit_parameter(model, "sample_weight"):
            model.fit(points, classes, sample_weight=rows.weights)
        else:
            drawn = self._rng().choice(len(rows), len(rows), p=rows.weights / rows.weights.sum())
            model.fit(points[drawn], classes[drawn])
        density = ClassifierDensity(model, rows.n_classes, training.centre, training.unit)
        return density.with_step_for(rows.points[:: len(rows) // 50 + 1])

    def mixed_space(self, training: Training, estimate: Estimate | None, mix: float) -> Space:
        """Mix the metric. An uninformative density gets no weight, which would amplify noise."""
        density = None if estimate is None else estimate.density
        distance = "hellinger" if self.distance == "auto" else self.distance
        mix = mix if estimate is not None and estimate.informative else 0
        metric = Metric.mixed(
            density, distance, mix, training.sample.points, training.sample.weights
        )
        return Space(metric, training.centre, training.unit)

    def _adopt(self, estimate: Estimate) -> dict[str, Any]:
        """Start using a density, and return the attributes that describe it."""
        self._classifier = getattr(estimate.density, "classifier", None)
        return {
            "density": estimate.form,
            "density_smoothness": float(estimate.smoothness),
            "density_gain": estimate.gain,
            "density_informative": int(estimate.informative),
        }

    def __getstate__(self) -> dict[str, Any]:
        return {
            name: value for name, value in super().__getstate__().items() if name != "_estimate"
        }
