"""Learning a metric for an estimator, and keeping it in the estimator's Dataset."""

import warnings
from collections.abc import Generator, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, Literal

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from dcviz.core.kernel.sample import Sample
from dcviz.core.metric import density_selection
from dcviz.core.metric.densities import ClassifierDensity, SoftmaxDensity
from dcviz.core.metric.density_fits import PATHS
from dcviz.core.metric.density_selection import Estimate
from dcviz.core.metric.distances import Distance, Metric
from dcviz.core.types import Ints
from dcviz.models.base import Estimator
from dcviz.models.rows import EncodedRows
from dcviz.models.space import Space
from dcviz.models.steps import Step


class FlatMetricWarning(UserWarning):
    """The features say nothing about the target, so distances are Euclidean.

    Examples
    --------
    >>> import warnings
    >>> import dcviz
    >>> with warnings.catch_warnings():
    ...     warnings.simplefilter("error", dcviz.FlatMetricWarning)  # to stop at one
    """


def column_numbers(sources: Any) -> Ints:
    """Number the columns that features come from, in the order in which they first appear."""
    return pd.factorize(np.asarray(sources, object))[0]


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

    def iter_fit(self, *arguments: Any, **keywords: Any) -> Iterator[Step]:
        """Do `Estimator.iter_fit`, and warn if the metric that it ends with is flat."""
        steps = super().iter_fit(*arguments, **keywords)

        def watched() -> Iterator[Step]:
            for step in steps:
                if step.done:
                    self._warn_if_flat()
                yield step

        return watched()

    def _warn_if_flat(self) -> None:
        if not self.result_.attrs.get("density_informative", True):
            words = "The features do not predict the target on unseen rows"
            warnings.warn(f"{words}, so the metric is Euclidean.", FlatMetricWarning, stacklevel=4)

    @property
    def _space(self) -> Space:
        return Space.from_dataset(self.result_, self._classifier)

    def _estimate_density(self, rows: EncodedRows) -> Generator[float, None, Estimate]:
        """Fit p(c | x), yielding progress; not again for these rows, or in a warm start."""
        settings = repr(self.density), self.distance == "local", repr(self.random_state)
        key = rows.sample.fingerprint, rows.centre.tobytes(), rows.unit, settings
        if getattr(self, "warm_start", False) and self._estimate and self._estimate[0] == key:
            return self._estimate[1]
        if key not in rows.densities:
            rows.densities[key] = yield from self._fit_density(rows)
        self._estimate = key, rows.densities[key]
        return self._estimate[1]

    def _fit_density(self, rows: EncodedRows) -> Generator[float, None, Estimate]:
        """The density's classes are in the target's order, which `rows.sample`'s are not."""
        sample, rng, ranks = rows.sample.labelled(), self._rng(), rows.order.ranks
        if not isinstance(self.density, str):
            found = density_selection.validated(sample, partial(self._classify, rows), rng)
            return replace(found, density=replace(found.density, ranks=None))  # type: ignore[type-var]
        forms = list(PATHS) if self.density == "auto" else [self.density]
        found = yield from density_selection.estimate(sample, forms, rng)
        density: Any = found.density
        if self.density == "auto" and not found.informative:
            density = SoftmaxDensity.flat(sample.class_weights, rows.points.shape[1])
            found = replace(found, form="flat")
        elif self.distance == "local":
            density = density_selection.softened_for_local(density, sample, rng)
        return replace(found, density=replace(density, psi=density.psi[:, ranks]))

    def _classify(self, rows: EncodedRows, sample: Sample) -> ClassifierDensity:
        model = clone(self.density)
        unseeded = [
            name
            for name, value in model.get_params().items()
            if name.endswith("random_state") and value is None
        ]
        model.set_params(**dict.fromkeys(unseeded, int(self._rng().integers(2**31))))
        points = rows.from_core(sample.points.astype(np.float64))
        classes = np.argsort(rows.order.ranks)[sample.classes]
        if np.ptp(rows.sample.weights) == 0:
            model.fit(points, classes)
        elif has_fit_parameter(model, "sample_weight"):
            model.fit(points, classes, sample_weight=sample.weights)
        else:
            drawn = self._rng().choice(
                len(sample), len(sample), p=sample.weights / sample.weights.sum()
            )
            model.fit(points[drawn], classes[drawn])
        density = ClassifierDensity(
            model, sample.n_classes, rows.centre, rows.unit, ranks=rows.order.ranks
        )
        return density.with_step_for(sample.points[:: len(sample) // 50 + 1])

    def _mixed_space(self, rows: EncodedRows, estimate: Estimate | None, mix: float) -> Space:
        """Mix the metric. An uninformative density gets no weight, which would amplify noise."""
        density = None if estimate is None else estimate.density
        distance = "hellinger" if self.distance == "auto" else self.distance
        mix = mix if estimate is not None and estimate.informative else 0
        metric = Metric.mixed(density, distance, mix, rows.sample.points, rows.sample.weights)
        return Space(metric, rows.centre, rows.unit)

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
