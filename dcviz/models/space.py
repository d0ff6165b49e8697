"""A learning metric as a model keeps it."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import xarray as xr

from dcviz.core.kernel.blocks import row_slices
from dcviz.core.metric.densities import ClassifierDensity, SoftmaxDensity
from dcviz.core.metric.distances import Metric
from dcviz.core.types import Floats, Ints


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

    def fisher_part(self) -> Self:
        """Return the same space with no Euclidean part."""
        metric = replace(self.metric, euclidean=0, fisher=self.metric.fisher or 1)
        return replace(self, metric=metric)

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
