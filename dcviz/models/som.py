"""The self-organizing map in a learning metric, as an estimator."""

from collections.abc import Generator
from functools import partial
from typing import Any, Literal, Self

import numpy as np
import xarray as xr

from dcviz.core.metric import som
from dcviz.core.metric.distances import Distance, Metric
from dcviz.core.metric.lattice import Kind, Lattice
from dcviz.core.types import Floats, Ints
from dcviz.data.scaling import Scale
from dcviz.data.schema.missing import Missing
from dcviz.data.target import Bins, OutcomeName
from dcviz.models.base import SEARCHED_ROWS
from dcviz.models.grid import GridClusterer
from dcviz.models.metric_state import MetricLearner
from dcviz.models.partitions import MapUnits
from dcviz.models.results import describe_as_is
from dcviz.models.rows import EncodedRows
from dcviz.models.space import Space
from dcviz.models.steps import Step, finish, lazily, relay
from dcviz.models.streaming import add_quantity_sums, memory

MOST_UNITS = 10_000
# A stream's map orders itself over this many rows per unit.
_STREAM_PACE = 10


class LearningMetricSOM(GridClusterer, MetricLearner):
    """A self-organizing map whose distances follow what matters to a target.

    Parameters
    ----------
    shape : tuple of int or "auto", default="auto"
        (rows, columns), up to 10,000 units. "auto" is a square of about 2.5 √n, at most 20 × 20.
    fisher_mix : float, default=0.9
        From 0, an ordinary SOM that needs no y, to 1, the Fisher metric alone.
    lattice : {"hex", "rect"}, default="hex"
        Whether a unit has six neighbours or four.
    density, distance
        As in `LearningMetric`.
    n_epochs : int, default=20
        The length of training.
    radius : float or "auto", default="auto"
        The final width of the Gaussian neighbourhood, in steps between units. Wider maps are
        smoother and fit less closely. "auto" runs from 0.45 when Euclidean to 0.9 when Fisher.
    solver : {"batch", "online"}, default="batch"
        "batch", or "online" for the algorithm that `partial_fit` uses.
    warm_start : bool, default=False
        Continue from the last map, even of another shape, and reuse its density on the same rows.
    scale, missing, outcome, bins, progress, random_state
        As in `DiscriminativeClustering`.

    Attributes
    ----------
    labels_ : ndarray of shape (rows,)
        Each row's winning unit. Units are numbered row by row.
    result_ : xarray.Dataset
        As for `DiscriminativeClustering`, by ``unit``, with the coordinates ``grid_x``, ``grid_y``.

    References
    ----------
    J. Sinkkonen, *Learning Metrics and Discriminative Clustering*, thesis, 2003.

    Examples
    --------
    >>> import dcviz
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> model = dcviz.LearningMetricSOM((3, 3)).fit(X[::2], y[::2])
    >>> model.score(X[1::2], y[1::2]) > 1  # bits per unseen row
    True
    """

    def __init__(
        self,
        shape: tuple[int, int] | Literal["auto"] = "auto",
        *,
        fisher_mix: float = 0.9,
        lattice: Kind = "hex",
        density: Any = "auto",
        distance: Distance | Literal["auto"] = "auto",
        n_epochs: int = 20,
        radius: float | Literal["auto"] = "auto",
        solver: Literal["batch", "online"] = "batch",
        scale: Scale = "auto",
        missing: Missing = "auto",
        outcome: OutcomeName = "auto",
        bins: Bins = "auto",
        warm_start: bool = False,
        progress: bool = True,
        random_state: Any = 0,
    ) -> None:
        self.shape = shape
        self.fisher_mix = fisher_mix
        self.lattice = lattice
        self.density = density
        self.distance = distance
        self.n_epochs = n_epochs
        self.radius = radius
        self.solver = solver
        self.scale = scale
        self.missing = missing
        self.outcome = outcome
        self.bins = bins
        self.warm_start = warm_start
        self.progress = progress
        self.random_state = random_state

    def _needs_target(self) -> bool:
        return self.fisher_mix != 0

    def _check_parameters(self) -> None:
        self._check_metric_parameters()
        self._check_grid_parameters(MOST_UNITS)
        self._require_choice("solver", "batch", "online")
        self._require_number("n_epochs", 1, 100_000, whole=True)
        self._require_number("radius", 0.05, 100, also=("auto",))

    def _new_lattice(self, rows: EncodedRows) -> Lattice:
        return self._lattice(som.automatic_shape(len(rows.sample)))

    def _rows_needed(self, n_columns: int) -> int:
        return max(SEARCHED_ROWS, 150 * len(self._lattice((20, 20))))

    def _radius(self, space: Space) -> float:
        """A Fisher map has islands of one class, and needs a wider radius to stay ordered."""
        mix = self.fisher_mix if space.metric.fisher else 0
        extra = {"hellinger": 0.45, "path": 0.25, "local": 0.1}[space.metric.distance]
        return 0.45 + extra * mix if self.radius == "auto" else self.radius

    def _start(
        self, rows: EncodedRows, lattice: Lattice, units: Floats | None
    ) -> Generator[Step, None, tuple[Space, Floats, dict[str, Any]]]:
        """Place the units, unless they are given, and learn the metric."""
        if units is None:
            units = som.principal_start(lattice, rows.sample.subsample(3000, self._rng()).points)
        space = Space(Metric(rows.unit**2), rows.centre, rows.unit)
        if self.fisher_mix == 0:
            return space, units, {}
        meanwhile = lazily(_result, rows, lattice, space, units, {})
        fitting = self._estimate_density(rows)
        estimate = yield from relay(fitting, "estimating the density", meanwhile, 0, 0.6)
        return self._mixed_space(rows, estimate, self.fisher_mix), units, self._adopt(estimate)

    def _steps(self, rows: EncodedRows, like: Ints | None) -> Generator[Step, None, None]:
        lattice = self._new_lattice(rows)
        earlier = self._continued(rows, lattice)
        space, units, attrs = yield from self._start(rows, lattice, earlier)
        sample, radius = rows.sample, self._radius(space)
        trainer = som.Trainer(lattice, space.metric, sample.points, sample.weights, self._rng())
        if self.solver == "batch":
            first = som.first_radius(lattice) * (1 if earlier is None else 0.35)
            epochs = trainer.batch(units, som.schedule(first, radius, self.n_epochs))
        else:
            epochs = trainer.online_epochs(
                units, radius, self.n_epochs, ordered=earlier is not None
            )
        for epoch, units in enumerate(epochs, 1):
            seen = {"radius": float(radius), "rows_seen": epoch * len(sample)}
            build = lazily(_result, rows, lattice, space, units, attrs | seen)
            yield Step("training the map", 1 - 0.4 * (1 - epoch / self.n_epochs), build)

    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Present each row once to the on-line algorithm.

        The first call fixes the scaling, the classes, the metric and an automatic shape, and
        orders the map, so its rows should be a fair sample. The labels, sizes and centroids are
        those of the latest call.

        Parameters
        ----------
        X, y, sample_weight
            As for `fit`. Later calls need y only for the contingency table, which forgets old
            rows as the map moves.

        Returns
        -------
        self

        Examples
        --------
        >>> import dcviz
        >>> from sklearn.datasets import load_iris
        >>> X, y = load_iris(return_X_y=True)
        >>> dcviz.LearningMetricSOM((3, 3)).partial_fit(X, y).partial_fit(X).labels_.shape
        (150,)
        """
        if self.__sklearn_is_fitted__():
            self._check_parameters()
            earlier, lattice, space = self.result_, self._partition().lattice, self._space
            if y is not None and "contingency" not in earlier:
                raise ValueError("This map began without y, so it knows no classes. Start anew.")
            rows = self._new_rows(self._new_table(X, y, sample_weight))
            units, attrs = space.inward(earlier["prototypes"].values), earlier.attrs
        else:
            rows = self._prepare(self._checked(X, y, sample_weight))
            rows = rows.searched or rows
            earlier, lattice = None, self._new_lattice(rows)
            space, units, attrs = finish(self._start(rows, lattice, None))
        counted, seen = rows.weights > 0, attrs.get("rows_seen", 0)
        x, radius = space.inward(rows.points[counted]).astype(np.float32), self._radius(space)
        trainer = som.Trainer(lattice, space.metric, x, rows.weights[counted], self._rng())
        pace = _STREAM_PACE * len(lattice)
        if earlier is None:
            *_, units = trainer.batch(units, som.schedule(som.first_radius(lattice), radius, 20))
            seen = min(4 * len(x), 4 * pace)
        units = trainer.online(units, radius, seen, pace)
        progress = {"radius": float(radius), "rows_seen": seen + len(x)}
        result = _result(rows, lattice, space, units, attrs | progress)
        if earlier is not None and "contingency" in earlier:
            before, after = (
                partial(space.winners, prototypes=state["prototypes"].values)
                for state in (earlier, result)
            )
            kept = 1 if y is None else memory(before, after, rows, space.centre, space.unit)
            result["contingency"].values += kept * earlier["contingency"].values
            add_quantity_sums(result, earlier, kept)
        self._state = result
        if earlier is None:
            self._warn_if_flat()
        return self


def _result(
    rows: EncodedRows, lattice: Lattice, space: Space, units: Floats, attrs: dict[str, Any]
) -> xr.Dataset:
    prototypes = units * space.unit + space.centre
    return describe_as_is(rows, MapUnits(prototypes, space, lattice)).assign_attrs(attrs)
