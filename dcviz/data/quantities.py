"""Targets that are quantities: how their columns are read, and the bins that stand in for classes.

The clusters are fitted and scored by the `Quantity` itself. The bins serve all that needs a few
classes: stratified samples, the rates of many categories, and the density of a learning metric.
"""

import json
from abc import ABC, abstractmethod
from dataclasses import asdict, dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import betainc

from dcviz.core.kernel.memberships import nearest
from dcviz.core.kernel.sample import Sample
from dcviz.core.outcomes.amounts import Amounts
from dcviz.core.outcomes.events import Counts, Survival
from dcviz.core.stats.kmeans import best_kmeans
from dcviz.core.stats.survival import kaplan_meier
from dcviz.core.types import Floats, Labels
from dcviz.data import bins
from dcviz.data.quantity_values import events, finite, refuse
from dcviz.data.schema import kinds
from dcviz.data.schema.missing import Missing, blanked, codes_of

# A profile of more columns says little of any one, and slows every step of the search.
MOST_AMOUNTS = 100
_RATE_BINS = "lowest rates", "low rates", "high rates", "highest rates"
# Events are cut into so many bins by their time, each of at least so many.
_TIME_BINS, _EVENTS_PER_BIN = 3, 30


@dataclass(frozen=True, kw_only=True)
class Response(ABC):
    """How a quantity is read from its `columns`, and its `model`.

    Attributes
    ----------
    kinds, missing_codes
        Of each column.
    cuts
        Where the bins lie, in a form that the subclass knows.
    """

    columns: list[str]
    kinds: list[kinds.Kind]
    missing_codes: list[list[float]]
    model: Any = None
    cuts: Any = None

    outcome: ClassVar[str]
    _model: ClassVar[Any]

    @classmethod
    def fit(cls, columns: list[pd.Series], missing: Missing) -> tuple[Self, np.ndarray]:
        """Return the response, and the names of its bins."""
        unfitted = cls._described(columns, missing)
        values = unfitted.values(columns)
        values = values[~np.isnan(values).all(axis=1)]
        values = values[np.lexsort(values.T)]  # so that the order of the rows does not matter
        for name, column in zip(unfitted.columns, values.T, strict=False):
            if np.isnan(column).all():
                raise ValueError(f"The target {name!r} has no values: every row's is missing.")
        unfitted._require_variety(values)
        return replace(unfitted, model=cls._model.fit(values))._with_bins(values)

    @classmethod
    def _described(cls, columns: list[pd.Series], missing: Missing) -> Self:
        names, own_kinds = [str(own.name) for own in columns], list(map(kinds.kind_of, columns))
        codes = []
        for name, column, kind in zip(names, columns, own_kinds, strict=True):
            kinds.refuse_numbers_as_text(column)
            if kind == "category":
                not_numbers = column.notna() & pd.to_numeric(column, errors="coerce").isna()
                refuse(column, not_numbers.to_numpy(), f"A target of {cls.outcome} must be numbers")
            elif kind == "date" and cls.outcome != "amounts":
                raise ValueError(
                    f"A target of {cls.outcome} must be numbers, but {name!r} holds dates. "
                    "Subtract the date on which each row began."
                )
            found = codes_of(finite(column, kind), name, missing) if kind == "number" else ()
            codes.append(list(map(float, found)))
        own_kinds = ["date" if kind == "date" else "number" for kind in own_kinds]
        return cls(columns=names, kinds=own_kinds, missing_codes=codes)

    def _numbers(self, columns: list[pd.Series]) -> list[Floats]:
        if len(columns) != len(self.columns):
            raise ValueError(
                f"The model's target is {self.outcome} of {' and '.join(self.columns[:6])}, but y "
                f"has {len(columns)} column{'s' if len(columns) > 1 else ''}."
            )
        described = zip(columns, self.kinds, self.missing_codes, strict=False)
        return [blanked(finite(own, kind), tuple(codes)) for own, kind, codes in described]

    def _require_variety(self, values: Floats) -> None:
        if not np.any(np.nanmax(values, axis=0) > np.nanmin(values, axis=0)):
            raise ValueError(
                f"The target {self.name!r} has only one value, so there is nothing to tell apart."
            )

    @property
    def name(self) -> str:
        """What the target is called."""
        return self.columns[0]

    @property
    def edges(self) -> Floats | None:
        """Where each bin begins, if they are ranges of one number."""
        return self.cuts if len(self.columns) == 1 else None

    def unknown(self, n_rows: int) -> Floats:
        """Return the `values` of rows that came without a target."""
        return np.full((n_rows, len(self.columns) if self.outcome == "amounts" else 2), np.nan)

    @abstractmethod
    def values(self, columns: list[pd.Series]) -> Floats:
        """Return (rows, columns) numbers in the user's units, with NaN for gaps."""

    @abstractmethod
    def observed(self, values: Floats) -> tuple[Floats, Floats]:
        """Return each row's totals and exposures, whose sums give a cluster's mean as their ratio.

        Both are (rows, means), and zero where there is no target.
        """

    def labels(self, values: Floats) -> Labels:
        """Return each row's bin, or its shares of several."""
        return bins.binned(values[:, 0], self.cuts)

    def _with_bins(self, values: Floats) -> tuple[Self, np.ndarray]:
        edges = bins.quantile_edges(values[:, 0], bins.usual_count(len(values)))
        return replace(self, cuts=edges), bins.bin_names(edges, self.kinds[0], values[:, 0])

    def to_json(self) -> str:
        """Return the state."""
        return json.dumps(asdict(self), default=lambda array: array.tolist())

    @classmethod
    def from_json(cls, text: str) -> Self:
        """Invert `to_json`."""
        state = json.loads(text)
        parameters = {
            n: np.array(x) if isinstance(x, list) else x for n, x in state["model"].items()
        }
        return cls(**state | {"model": cls._model(**parameters), "cuts": np.array(state["cuts"])})


@dataclass(frozen=True, kw_only=True)
class AmountsResponse(Response):
    """One numeric column or several. The bins of several are kinds of profile, by K-means."""

    model: Amounts = None  # type: ignore[assignment]

    outcome = "amounts"
    _model = Amounts

    @property
    def name(self) -> str:
        """The columns' names, or the first few."""
        first, more = ", ".join(self.columns[:3]), len(self.columns) - 3
        return f"{first} and {more} more" if more > 0 else first

    def values(self, columns: list[pd.Series]) -> Floats:
        """Return each column, matched by its name if they all have theirs."""
        if len(columns) > MOST_AMOUNTS:
            raise ValueError(
                f"The target has {len(columns):,} columns of amounts, and the limit is "
                f"{MOST_AMOUNTS}. If they are shares of classes, set outcome='classes'."
            )
        by_name = {str(column.name): column for column in columns}
        if len(set(self.columns)) == len(self.columns) and set(self.columns) <= set(by_name):
            columns = [by_name[name] for name in self.columns]
        return np.column_stack(self._numbers(columns))

    def observed(self, values: Floats) -> tuple[Floats, Floats]:
        """Return each value, over one row."""
        return np.nan_to_num(values), 1.0 * ~np.isnan(values)

    def labels(self, values: Floats) -> Labels:
        """Return each row's bin, or of several columns its kind of profile."""
        if len(self.columns) == 1:
            return super().labels(values)
        profiles = nearest(self.cuts, self.model.standardized(values))
        return np.where(np.isnan(values).all(axis=1), -1, profiles)

    def _with_bins(self, values: Floats) -> tuple[Self, np.ndarray]:
        if len(self.columns) == 1:
            return super()._with_bins(values)
        scores = self.model.standardized(values[:: len(values) // 5000 + 1])
        count = min(bins.usual_count(len(values)), len(np.unique(scores, axis=0)))
        centres = best_kmeans(Sample.of(scores), count, np.random.default_rng(0), n_starts=2)
        centres = centres[np.argsort(centres.sum(axis=1))].astype(float)
        names = []
        for number, centre in enumerate(centres, 1):
            leading = np.abs(centre).argmax()
            direction = "high" if centre[leading] > 0 else "low"
            names.append(f"{number}: {direction} {self.columns[leading]}")
        return replace(self, cuts=centres), np.array(names, object)


@dataclass(frozen=True, kw_only=True)
class CountsResponse(Response):
    """A count, and perhaps its exposure. The `values` always have one, of 1 if none was given.

    With exposures, a count of 0 may be a low rate or a short time. So a row gets shares of four
    bins: those of the range of quantiles that its count spans, were its rate the overall one.
    `cuts` then holds the overdispersion.
    """

    model: Counts = None  # type: ignore[assignment]

    outcome = "counts"
    _model = Counts

    @property
    def name(self) -> str:
        """The count's name, per its exposure."""
        return " per ".join(self.columns)

    def values(self, columns: list[pd.Series]) -> Floats:
        """Return the counts and their exposures. A row of no exposure has no target."""
        counts, *given = self._numbers(columns)
        exposures = given[0] if given else np.ones(len(counts))
        refuse(columns[0], counts < 0, "A count cannot be negative")
        refuse(columns[-1], exposures < 0, "An exposure cannot be negative")
        refuse(columns[-1], (exposures == 0) & (counts > 0), "A count above 0 needs an exposure")
        known = (counts >= 0) & (exposures > 0)
        return np.where(known[:, None], np.column_stack([counts, exposures]), np.nan)

    def _require_variety(self, values: Floats) -> None:
        super()._require_variety(values[:, :1] / values[:, 1:])

    def observed(self, values: Floats) -> tuple[Floats, Floats]:
        """Return each count, over its exposure."""
        return np.nan_to_num(values[:, :1]), np.nan_to_num(values[:, 1:])

    def labels(self, values: Floats) -> Labels:
        """Return each row's bin, or with exposures its shares."""
        if len(self.columns) == 1:
            return super().labels(values)
        known, counts, expected, _ = self.model.statistics(values).T
        (alpha,), steps = self.cuts, np.linspace(0, 1, len(_RATE_BINS) + 1)
        chance = 1 / (1 + alpha * expected)
        high = betainc(1 / alpha, counts + 1, chance)
        low = np.where(counts > 0, betainc(1 / alpha, np.maximum(counts, 1e-9), chance), 0)
        low = np.minimum(low, high - 1e-9).clip(0)
        high = np.maximum(high, low + 1e-9)
        return _shares(np.diff(np.clip(steps, low[:, None], high[:, None])) * known[:, None])

    def _with_bins(self, values: Floats) -> tuple[Self, np.ndarray]:
        if len(self.columns) == 1:
            return super()._with_bins(values)
        alpha = self.model.overdispersion(self.model.statistics(values).sum(axis=0, keepdims=True))
        return replace(self, cuts=np.array([alpha])), np.array(_RATE_BINS, object)


@dataclass(frozen=True, kw_only=True)
class SurvivalResponse(Response):
    """A time, and the `events` codes that say whether it ended in one.

    The bins are of the event's time, and the last is of none by the `cuts`' last time. A censored
    row is shared among the later bins as the overall curve says (Efron, 1967), so that the bins do
    not tell who was followed for long.
    """

    model: Survival = None  # type: ignore[assignment]
    events: dict[str, int] | None = None

    outcome = "survival"
    _model = Survival

    @classmethod
    def _described(cls, columns: list[pd.Series], missing: Missing) -> Self:
        timed, event = super()._described(columns[:1], missing), columns[1]
        return replace(timed, columns=[*timed.columns, str(event.name)], events=events(event))

    @property
    def name(self) -> str:
        """The event's name, and the time's."""
        return f"{self.columns[1]} over {self.columns[0]}"

    def values(self, columns: list[pd.Series]) -> Floats:
        """Return the times, and a 1 for each event."""
        (time,) = self._numbers(columns)
        refuse(columns[0], time < 0, "A time to an event cannot be negative")
        meanings = events(columns[1], self.events)
        event = np.array([*meanings.values(), np.nan])[kinds.codes_among(columns[1], meanings)]
        return np.where(np.isnan(time + event)[:, None], np.nan, np.column_stack([time, event]))

    def _require_variety(self, values: Floats) -> None:
        if not values[:, 1].any():
            raise ValueError(f"The event {self.columns[1]!r} never happens: every row is censored.")
        super()._require_variety(values)

    def observed(self, values: Floats) -> tuple[Floats, Floats]:
        """Return each event, over those expected at the overall hazard: a hazard ratio."""
        time, event = np.hsplit(values, 2)
        return np.nan_to_num(event), np.nan_to_num(self.model.cumulative_hazard(time))

    def labels(self, values: Floats) -> Labels:
        """Return each row's shares of the bins."""
        time, event = np.nan_to_num(values).T
        hazards = self.model.cumulative_hazard(self.cuts)
        lived = self.model.cumulative_hazard(time)[:, None]
        surviving = np.exp(-np.maximum(hazards - lived, 0))
        shares = -np.diff(surviving, prepend=1, append=0)
        fell_in = np.searchsorted(self.cuts, time)[:, None] == np.arange(len(self.cuts) + 1)
        return _shares(np.where(event[:, None] > 0, fell_in, shares) * ~np.isnan(values[:, :1]))

    def _with_bins(self, values: Floats) -> tuple[Self, np.ndarray]:
        time, event = values.T
        count = int(np.clip(event.sum() // _EVENTS_PER_BIN, 1, _TIME_BINS))
        # Where nearly all meet the event, the last bin is of its late times.
        outlasting = kaplan_meier(time, event).survival[-1]
        levels = np.arange(1, count + 1) / (count + (outlasting < 1 / (count + 1)))
        cuts = np.unique(np.quantile(time[event > 0], levels, method="inverted_cdf"))
        spelt = [kinds.spell(cut, digits=4) for cut in cuts]
        names = [*(f"by {cut}" for cut in spelt), f"not by {spelt[-1]}"]
        return replace(self, cuts=cuts), np.array(names, object)


def _shares(amounts: Floats) -> sparse.csr_array:
    totals = amounts.sum(axis=1, keepdims=True)
    return sparse.csr_array(amounts / np.where(totals > 0, totals, 1))


RESPONSES: dict[str, type[Response]] = {
    kind.outcome: kind for kind in (AmountsResponse, CountsResponse, SurvivalResponse)
}
