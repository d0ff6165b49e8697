"""Connected regions of any shape as an estimator."""

from collections.abc import Generator, Iterator
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any, Literal, Self

import numpy as np
import xarray as xr
from scipy import sparse

from dcviz.core.regions import search
from dcviz.core.regions.attributes import Attributes
from dcviz.core.regions.floors import FloorError
from dcviz.core.regions.places import Places
from dcviz.core.stats.kmeans import best_kmeans
from dcviz.core.stats.numbering import filled
from dcviz.core.types import Floats, Ints
from dcviz.data.chunks import is_lazy
from dcviz.data.scaling import Scale
from dcviz.data.schema.missing import Missing
from dcviz.data.sizes import SizedTable, sized, with_sizes
from dcviz.data.table import Table, as_pandas, as_table
from dcviz.data.target import Bins, OutcomeName, Target
from dcviz.data.validation import attach
from dcviz.models import results
from dcviz.models.clusterer import MOST_CLUSTERS
from dcviz.models.located_rows import LocatedRows
from dcviz.models.paired import PairedClusterer, along_first_axis
from dcviz.models.preparation import encode_pair
from dcviz.models.region_results import describe_regions
from dcviz.models.rows import EncodedRows
from dcviz.models.steps import Step

# By default a region has five places; on a small map one in forty, but at least two.
_DEFAULT_FLOOR, _SMALLEST_SHARE, _NOT_ALONE = 5, 1 / 40, 2


class Regionalization(PairedClusterer):
    """Connected regions of any shape, which tell as much as possible about y.

    Polygons are neighbours if they share a border, and points if their Voronoi cells do, on land.
    An island is joined to its nearest land. Neighbours are merged, the likest first, and places
    then cross borders while that gains and every region stays connected and above the floor.

    Parameters
    ----------
    n_clusters : int, default=20
        The number of regions.
    floor : float, optional
        The least that `size` must add up to in each region; without a size, the fewest rows. By
        default a region has five places, or on a small map two, so that no outlier is one alone.
    n_types : int, default=6
        Where y is a table, its rows are also sorted into so many types, by K-means. They describe
        the regions and score them, and have no part in finding them.
    vq_weight : float, default=0
        From 0 (regions that follow y) to 1 (compact ones).
    averaging : float or "auto", default="auto"
        How many times each place is averaged with its neighbours. "auto" is more for a noisier y.
    geographic : True or "planar", default=True
        "planar" says that small coordinates, as on a site plan, are not degrees.
    outcome, bins, scale, missing, progress, random_state
        As in `DiscriminativeClustering`. `scale` is that of a table y.
    warm_start : bool, default=False
        Begin with unions or parts of the last fit's regions, and keep their numbers.

    Attributes
    ----------
    labels_ : ndarray of shape (rows,)
        The region of each training row; -1 if it has no location.
    result_ : xarray.Dataset
        As for `DiscriminativeClustering`, or with a table y for `AssociativeClustering`. For
        prototypes it has ``place_position`` and ``place_region``. ``neighbours`` lists the pairs
        of places that are, ``row_place`` is each row's place, and ``region_size`` each region's
        sum of the sizes.

    References
    ----------
    S. Kaski, *Discriminative Clustering*, for the criterion. The merges are those of Ward's method,
    and the moves those of Openshaw's automatic zoning procedure.

    Examples
    --------
    >>> import dcviz
    >>> counties = dcviz.datasets.load("counties", shapes=True)
    >>> Y, people = counties.filter(like="_1990"), counties["population_1990"]
    >>> model = dcviz.Regionalization(12, floor=5_000_000).fit(counties, Y, size=people)
    >>> bool(people.groupby(model.labels_).sum().min() >= 5_000_000)
    True
    """

    def __init__(
        self,
        n_clusters: int = 20,
        floor: float | None = None,
        *,
        n_types: int = 6,
        vq_weight: float = 0.0,
        averaging: float | Literal["auto"] = "auto",
        geographic: Literal[True, "planar"] = True,
        outcome: OutcomeName = "auto",
        bins: Bins = "auto",
        scale: Scale = "auto",
        missing: Missing = "auto",
        warm_start: bool = False,
        progress: bool = True,
        random_state: Any = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.floor = floor
        self.n_types = n_types
        self.vq_weight = vq_weight
        self.averaging = averaging
        self.geographic = geographic
        self.outcome = outcome
        self.bins = bins
        self.scale = scale
        self.missing = missing
        self.warm_start = warm_start
        self.progress = progress
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None, size: Any = None, **roles: Any) -> Self:  # type: ignore[override]
        """Find the regions. A fit that fails or is interrupted leaves the last one in place.

        Parameters
        ----------
        X : GeoDataFrame, GeoSeries, or two columns of coordinates
            The places. Rows at one location are one place.
        y : array-like of shape (rows,) or (rows, columns)
            A table of attributes, which may have gaps and categories; or a target as for
            `DiscriminativeClustering`: classes, an amount, `Counts` or `Survival`.
        size : array-like of shape (rows,), optional
            What the floor is of, such as each row's population. A gap counts as 0.
        **roles
            ``sample_weight``, ``groups`` and ``time``, as for the other estimators.

        Returns
        -------
        self

        Examples
        --------
        >>> import dcviz
        >>> places = [[24, 60], [25, 60], [26, 60], [27, 60]]
        >>> dcviz.Regionalization(2, floor=10).fit(places, list("aabb"), size=[9, 1, 5, 5]).labels_
        array([0, 0, 1, 1])
        """
        return super().fit(self._with_sizes(X, size, y), y, **roles)

    def iter_fit(  # type: ignore[override]
        self, X: Any, y: Any = None, size: Any = None, **roles: Any
    ) -> Iterator[Step]:
        """Fit step by step. The first step's regions are parts of those for a smaller `n_clusters`.

        Parameters
        ----------
        X, y, size, **roles
            As for `fit`.

        Returns
        -------
        iterator of Step

        Examples
        --------
        >>> import dcviz
        >>> places = [[24, 60], [25, 60], [26, 60], [27, 60]]
        >>> next(dcviz.Regionalization(2).iter_fit(places, list("aabb"))).stage
        'merging neighbours'
        """
        return super().iter_fit(self._with_sizes(X, size, y), y, **roles)

    def fit_predict(self, X: Any, y: Any = None, size: Any = None, **roles: Any) -> Any:  # type: ignore[override]
        """Fit, and return the region of each row.

        Parameters
        ----------
        X, y, size, **roles
            As for `fit`.

        Returns
        -------
        ndarray or DataArray of shape (rows,)

        Examples
        --------
        >>> import dcviz
        >>> places = [[24, 60], [25, 60], [26, 60], [27, 60]]
        >>> dcviz.Regionalization(2).fit_predict(places, list("aabb"))
        array([0, 0, 1, 1])
        """
        labels = self.fit(X, y, size, **roles).labels_
        return self._new_table(X).answer(labels.copy(), "cluster")

    def explained(self, X: Any, y: Any) -> float:
        """Return R²: the share of a table's scaled variance that the regions' means account for.

        Parameters
        ----------
        X, y
            Places and their table of attributes, as for `fit`. The means are the training rows'.

        Returns
        -------
        float
            About 0 on unseen places for useless regions, and below it for overfitted ones.

        Examples
        --------
        >>> import dcviz
        >>> houses = dcviz.datasets.load("california")
        >>> places, Y = houses[["lon", "lat"]], houses[["median_income", "median_house_value"]]
        >>> model = dcviz.Regionalization(10).fit(places[::8], Y[::8])
        >>> model.explained(places[4::8], Y[4::8]) > 0.3
        True
        """
        if not self._pairs:
            raise ValueError("explained is for a table of attributes. For a target, use score.")
        rows = self._new_rows(self._new_table(X, y))
        if rows.paired is None:
            raise ValueError("explained needs the table of attributes, y.")
        sums, labels = self.result_["attribute_sums"].values, self._partition().label(rows)
        weights = rows.weights * ~rows.paired.encoder.blank(rows.paired.raw)
        return Attributes().explained(sums, labels, rows.paired.points, weights)

    @property
    def _pairs(self) -> bool:  # type: ignore[override]
        return self.__sklearn_is_fitted__() and "y_prototypes" in self.result_

    def _check_parameters(self) -> None:
        self._require_number("n_clusters", 1, MOST_CLUSTERS, whole=True)
        self._require_number("floor", 0, np.inf, also=(None,))
        self._require_number("n_types", 1, MOST_CLUSTERS, whole=True)
        self._require_number("vq_weight", 0, 1)
        self._require_number("averaging", 0, 100, also=("auto",))
        self._require_choice("geographic", True, "planar")
        self._require_choice("warm_start", False, True)

    # From the user's input to rows.

    def _with_sizes(self, X: Any, size: Any, y: Any) -> SizedTable:
        if y is None or is_lazy(X):
            raise ValueError(
                "Regionalization requires y to be passed, but the target y is None."
                if y is None
                else "Connected regions need all places in memory. Compute the Dask table first."
            )
        return X if isinstance(X, SizedTable) else with_sizes(as_table(X), size)

    def _checked(self, X: Any, y: Any = None, *others: Any, **roles: Any) -> Table:
        table = X if isinstance(X, Table) else self._with_sizes(X, None, y)
        if not isinstance(X, SizedTable):  # an analysis that refits does not pass the sizes again
            table = self._sized_as_fitted(table)
        table = attach(table, y, paired=self._is_table(y), outcome=self.outcome)
        checked = super()._checked(table, None, *others, **roles)
        assert isinstance(checked, Table)
        return checked

    def _is_table(self, y: Any) -> bool:
        """Tell a table of attributes from a target."""
        if self.outcome != "auto" or sparse.issparse(y):
            return False
        own = as_pandas(y)
        if isinstance(own, np.ndarray):
            return own.ndim == 2 and own.shape[1] > 1
        return isinstance(own, xr.Dataset) or getattr(own, "ndim", 1) == 2

    def _sized_as_fitted(self, table: Table) -> SizedTable:
        """Give each row the size that a training row had at its place, or else 1."""
        if not (self.__sklearn_is_fitted__() and self.result_.attrs["size"]):
            return with_sizes(table, None)
        partition: Any = self._partition()
        raw, points, blank = self._side().encoded(table)
        places = partition.nearest_places(partition.inputs(raw, points))
        sizes = self.result_["place_row_size"].values[places] * ~blank
        whole = float(self.result_["region_size"].sum())
        return sized(table, sizes, self.result_.attrs["size"], whole)

    def _encoding_key(self) -> list[Any]:
        return ["with sizes and polygons", *super()._encoding_key()]

    def _sample_size(self, table: Table) -> None:
        """A sample would not tell which places are connected."""

    def _encode_training(self, table: Table, target: Target | None) -> EncodedRows:
        assert isinstance(table, SizedTable)
        if not isinstance(table.y, Table):
            return LocatedRows.of(super()._encode_training(table, target), table)
        settings = {name: getattr(self, name) for name in ("scale", "missing", "geographic")}
        return LocatedRows.of(encode_pair(table, **settings), table)

    def _new_rows(self, table: Table, grow: bool = False) -> EncodedRows:
        own = table if isinstance(table, SizedTable) else self._sized_as_fitted(table)
        return LocatedRows.of(super()._new_rows(table), own)

    # The search.

    def _steps(self, rows: EncodedRows, like: Ints | None) -> Generator[Step, None, None]:
        assert isinstance(rows, LocatedRows)
        layout, count = rows.layout, int(self.n_clusters)
        if len(layout.places) < count:
            raise ValueError(
                f"{count:,} regions were asked for, but there are only {len(layout.places):,} "
                "distinct places. Ask for fewer regions."
            )
        earlier = None
        if self.warm_start and self._can_continue(rows):
            earlier = np.zeros(len(layout.places) + 1, np.intp)
            earlier[layout.of_rows] = self._partition().label(rows)
            earlier = earlier[:-1]
        types = None if rows.paired is None else self._types(rows.paired)
        describe = partial(describe_regions, rows, types, self._numbers_like(rows, like))
        yield from results.described(self._search(rows, earlier), describe)

    def _search(self, rows: LocatedRows, earlier: Ints | None) -> Iterator[search.Step]:
        """Search under the user's floor, or else the highest default one that can be met."""
        layout, count = rows.layout, int(self.n_clusters)
        sizes: Floats
        if self.floor is None:
            usual = int(np.clip(_SMALLEST_SHARE * len(layout.places), _NOT_ALONE, _DEFAULT_FLOOR))
            # A floor of over half a region's even share would leave the regions little freedom.
            fitting = max(min(usual, len(layout.places) // (2 * count)), _NOT_ALONE)
            sizes, floors = np.ones(len(layout.places)), [float(fitting), 0.0]
        else:
            sizes, floors = layout.total(rows.sizes), [self.floor * rows.share_of_floor]
            if rows.share_of_floor < 1:  # a fold may lack the very towns that made it possible
                floors += [floors[0] / 2, 0.0]
        weight = self.vq_weight
        places = Places.of(
            layout.graph, layout.places, *rows.by_place, sizes=sizes, floor=0, compactness=weight
        )
        smoothing = search.chosen_smoothing(places) if self.averaging == "auto" else self.averaging
        for floor in floors:
            searching = search.Search(replace(places, floor=floor), count, smoothing, self._rng())
            try:
                yield from searching.fresh() if earlier is None else searching.resume(earlier)
                return
            except FloorError as error:
                most = error.most
        raise ValueError(self._floor_refusal(rows, most))

    def _floor_refusal(self, rows: LocatedRows, most: int) -> str:
        floor, total = (f"{number:,.10g}" for number in (self.floor, rows.whole_size))
        unit = f"of {rows.size_name!r}" if rows.size_name else "rows"
        if most == 0:
            return f"The floor of {floor} {unit} allows 0 regions: the whole map has {total}."
        return (
            f"The floor of {floor} {unit} allows at most {most:,} connected "
            f"region{'' if most == 1 else 's'}, and {self.n_clusters:,} were asked for. Ask for "
            "fewer, or lower the floor."
        )

    def _types(self, paired: EncodedRows) -> tuple[Floats, Ints]:
        """Return the prototypes of Y's types, and each row's type."""
        count = min(int(self.n_types), paired.count_distinct(int(self.n_types)))
        centres = paired.from_core(best_kmeans(paired.sample, count, self._rng(), n_starts=4))
        return filled(centres[along_first_axis(centres)], paired.points, paired.weights)

    def _iter_sizes(self, rows: EncodedRows, counts: list[int]) -> Iterator[Self]:
        """Fit the most regions, and merge them down to each of the other counts."""
        model = copy(self)
        for count in counts:
            model = copy(model).set_params(n_clusters=count)._fit_rows(rows)
            yield model
            model = copy(model).set_params(warm_start=True)
