"""The joint mixture MDA2 as an estimator."""

from collections.abc import Generator
from functools import partial
from typing import Any, Literal

import numpy as np
import xarray as xr

from dcviz.core.dc import documents
from dcviz.core.kernel.memberships import nearest, winners
from dcviz.core.kernel.sample import Sample
from dcviz.core.metric.mixtures import Joint, class_shares, gates, mda2
from dcviz.core.stats.geometry import GEOMETRIES
from dcviz.core.stats.kmeans import kmeans
from dcviz.core.stats.scores import contingency, gains, mean_and_error
from dcviz.core.stats.splits import assign_folds
from dcviz.core.types import Floats, Ints
from dcviz.data.scaling import Scale
from dcviz.data.schema.missing import Missing
from dcviz.data.target import Bins
from dcviz.models import results
from dcviz.models.clusterer import MOST_CLUSTERS, Clusterer
from dcviz.models.steps import Step, lazily
from dcviz.models.training import Training

_WIDENINGS = {"euclidean": (1, 3, 6), "sphere": (1, 8, 64)}


class MDA2(Clusterer):
    """A mixture of the features and the class together; a row goes to its likeliest component.

    It spends part of its effort on p(x), so its clusters tell less about the target than DC's.

    Parameters
    ----------
    n_clusters
        The number of components. One may end with no rows.
    geometry
        "euclidean" for Gaussian kernels, or "sphere" for von Mises-Fisher kernels on documents.
    widening
        The kernels' variance over its most likely value. Wider kernels give the class more say.
        "auto" chooses on rows set aside, as the thesis does.
    scale, missing, bins, progress, random_state
        As in `DiscriminativeClustering`.

    Examples
    --------
    >>> import dcviz
    >>> table = dcviz.datasets.load("letter")
    >>> X, y = table.drop(columns="letter"), table["letter"]
    >>> dcviz.MDA2(10).fit(X[:16000], y[:16000]).score(X[16000:], y[16000:]) > 1.4
    True
    """

    has_flat_borders = False

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        geometry: Literal["euclidean", "sphere"] = "euclidean",
        widening: float | Literal["auto"] = "auto",
        scale: Scale = "auto",
        missing: Missing = "auto",
        bins: Bins = "auto",
        progress: bool = True,
        random_state: Any = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.geometry = geometry
        self.widening = widening
        self.scale = scale
        self.missing = missing
        self.bins = bins
        self.progress = progress
        self.random_state = random_state

    def _check_parameters(self) -> None:
        self._require_number("n_clusters", 1, MOST_CLUSTERS, whole=True)
        self._require_choice("geometry", *_WIDENINGS)
        self._require_number("widening", 0.01, 10_000, also=("auto",))

    def _starts(self, sample: Sample, rng: np.random.Generator) -> list[tuple[Floats, Floats]]:
        """Return means and ψ from K-means, and from cells that each hold few classes."""
        count, few = self.n_clusters, sample.thinned(max(4000, 40 * self.n_clusters), rng)
        few = few.take(few.classes < few.n_classes)
        if self.geometry == "sphere":
            plain = documents.kmeans(GEOMETRIES["sphere"], few, count, rng, 1)
            cells = [
                documents.cells(plain, few.points),
                documents.class_cells(few, count, rng),
            ]
        else:
            sums = few.sums(few.classes, few.n_classes)
            class_means = (sums / np.maximum(few.class_weights, 1e-300)[:, None])[few.classes]
            spaces = few, few.moved(np.hstack([few.points, 5 * class_means]))
            cells = [
                nearest(one, own.points)
                for own, rivals in zip(spaces, (1, 4), strict=True)
                for one in kmeans(own, rivals, count, rng, 10)
            ]
        tables = [
            contingency(own, few.classes, (count, few.n_classes), few.weights) for own in cells
        ]
        means = [
            few.sums(own, count) / (table.sum(axis=1)[:, None] + 1e-9)
            for own, table in zip(cells, tables, strict=True)
        ]
        if self.geometry == "sphere":
            means = [GEOMETRIES["sphere"].centres(own) for own in means]
        return [
            (own, class_shares(table, few, 1)) for own, table in zip(means, tables, strict=True)
        ]

    def _steps(self, training: Training, like: Ints | None) -> Generator[Step, None, None]:
        training.require_distinct(self.n_clusters)
        rng, like = self._rng(), None if like is None else like[training.probe]
        sample = training.sample.thinned(max(40_000, 400 * self.n_clusters), rng)
        some = sample.thinned(max(10_000, 100 * self.n_clusters), rng)
        aside = assign_folds(some.classes, 4, rng, some.groups) == 1
        train = some.take(~aside) if np.count_nonzero(~aside[: some.n_labelled]) > 0 else some
        widenings = _WIDENINGS[self.geometry] if self.widening == "auto" else [self.widening]
        trials = [(start, own) for start in self._starts(train, rng) for own in widenings]
        best: tuple[float, Joint, float] | None = None
        for number, (start, widening) in enumerate(trials, 1):
            joint = mda2(train, *start, 15, widening)
            bits = gains(
                train.table(joint.density.planes),
                winners(joint.density.planes, some.points),
                some.classes,
            )
            merit = float(np.nan_to_num(mean_and_error(bits[aside], some.weights[aside])[0]))
            if changed := best is None or merit > best[0]:
                best, build = (
                    (merit, joint, widening),
                    lazily(_result, training, joint, widening, like),
                )
            yield Step("choosing the kernels' width", 0.8 * number / len(trials), build, changed)
        assert best is not None
        joint = mda2(sample, best[1].means, best[1].density.psi, 15, best[2])
        yield Step("done", 1, lazily(_result, training, joint, best[2], like))

    def _distances(self, points: Any) -> Floats:
        """A light component counts as farther, as it does in `predict`."""
        mixing, plain = self.result_["mixing"].values + 1e-300, super()._distances(points)
        handicap = self.result_.attrs["variance"] * np.log(mixing.max() / mixing)
        return plain + handicap if self.geometry == "sphere" else np.sqrt(plain**2 + 2 * handicap)

    def _planes(self) -> Floats:
        result = self.result_
        return _gates(result["prototypes"].values, result["mixing"].values, result.attrs)


def _gates(prototypes: Floats, mixing: Floats, attrs: dict[Any, Any]) -> Floats:
    return gates(prototypes, attrs["variance"], mixing, sphere="geometry" in attrs)


def _result(training: Training, joint: Joint, widening: float, like: Ints | None) -> xr.Dataset:
    attrs = {"variance": joint.variance * training.unit**2, "widening": float(widening)}
    known = attrs | ({"geometry": "sphere"} if training.is_sparse else {})
    prototypes = training.from_core(joint.means)
    labels = winners(_gates(prototypes, joint.mixing, known), training.points)
    order = results.numbering(training, labels, len(prototypes), like)
    labels = winners(_gates(prototypes[order], joint.mixing[order], known), training.points)
    describe = partial(results.with_empty_rows, training) if training.is_sparse else training.result
    return (
        describe(prototypes[order], labels)
        .assign(mixing=("cluster", joint.mixing[order]))
        .assign_attrs(attrs)
    )
