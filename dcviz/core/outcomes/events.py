"""Events over exposure, under a gamma prior on each cluster's rate: counts, and survival."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import digamma, gammaln

from dcviz.core.outcomes.amounts import tame_limits
from dcviz.core.outcomes.quantity import TINY, Quantity, ratio
from dcviz.core.stats.survival import nelson_aalen
from dcviz.core.types import Floats

# Each interval of time needs this many events for a cluster's hazard in it to be worth fitting.
_EVENTS_PER_INTERVAL, _MOST_INTERVALS = 250, 3
# The overall cumulative hazard is kept at this many times, and is straight between them.
_KNOTS = 200
# A negative binomial with less excess variance than this is Poisson's distribution.
_LEAST_OVERDISPERSION = 1e-6


@dataclass(frozen=True, kw_only=True)
class Events(Quantity):
    """d ~ Poisson(h_k e) in cluster k, with h_k ~ Gamma(n⁰, n⁰) and n⁰ the `prior`.

    An exposure e is the events expected at the overall rate, so h is a rate ratio. Both d and e
    are divided by the `dispersion` φ, which makes it a quasi-likelihood.
    """

    is_rate = True

    def _posterior(self, table: Floats) -> tuple[Floats, Floats]:
        events, exposures = self.parts(table)
        return self.prior + events / self.dispersion, self.prior + exposures / self.dispersion

    def log_likelihood(self, table: Floats) -> Floats:
        """Return log Γ(a) - a log b, with a = n⁰ + Σd / φ and b = n⁰ + Σe / φ, less its prior's."""
        shape, rate = self._posterior(table)
        before = gammaln(self.prior) - self.prior * np.log(self.prior)
        return np.asarray(np.sum(gammaln(shape) - shape * np.log(rate) - before, axis=-1))

    def slope(self, table: Floats) -> Floats:
        """Return (ψ(a) - log b) / φ by the events, and -a / bφ by the exposures."""
        (shape, rate), slope = self._posterior(table), np.zeros(table.shape)
        by_events, by_exposures = self.parts(slope)
        by_events[...], by_exposures[...] = digamma(shape) - np.log(rate), -shape / rate
        return slope / self.dispersion


@dataclass(frozen=True, kw_only=True)
class Counts(Events):
    """A row's statistics are 1, its count d, its exposure e, and d² / e.

    `rate` is the overall one. A wild count is cut down to `most` times the expected one, or to
    `most` times the mean count if less is expected.
    """

    rate: float
    mean: float
    most: float

    @classmethod
    def fit(cls, values: Floats) -> Self:
        """Measure rows of a count and its exposure, in which NaN is a gap."""
        counts, exposures = values[~np.isnan(values).any(axis=1)].T
        at_least_usual = np.maximum(exposures, exposures.mean())
        highest = tame_limits(np.sort(counts / at_least_usual))[1]
        counts = np.minimum(counts, highest * at_least_usual)
        rate = float(counts.sum() / exposures.sum())
        return cls(rate=rate, mean=float(counts.mean()), most=highest / rate)

    def statistics(self, targets: Floats) -> Floats:
        """Return the statistics of rows of a count and its exposure."""
        known = ~np.isnan(targets.sum(axis=1))
        counts, exposures = np.where(known[:, None], targets, 0).T
        expected = self.rate * exposures
        counts = np.minimum(counts, self.most * np.maximum(expected, self.mean))
        return np.column_stack([known, counts, expected, ratio(counts**2, expected)])

    def parts(self, table: Floats) -> tuple[Floats, Floats]:
        """Return Σd and Σe."""
        return table[..., 1:2], table[..., 2:3]

    def _squares(self, table: Floats) -> Floats:
        """Return each cluster's Σ (d - h e)² / e, at its own rate."""
        _, events, exposures, squares = np.moveaxis(table, -1, 0)
        return np.asarray(np.maximum(squares - ratio(events**2, exposures), 0))

    def information(self, totals: Floats) -> float:
        """Return half of Pearson's χ² per row, over φ."""
        per_row = self._squares(totals) / (totals[0] + TINY) / (2 * self.dispersion)
        return float(per_row / np.log(2))

    def variances(self, table: Floats) -> Floats:
        """Return the pooled variance, which is at least Poisson's."""
        freedom = max(table[:, 0].sum() - np.count_nonzero(table[:, 0]), 1)
        poisson = ratio(table[:, 1].sum(), table[:, 2].sum())
        return np.array([max(self._squares(table).sum() / freedom, float(poisson), TINY)])

    def overdispersion(self, table: Floats) -> float:
        """Return the α at which counts of mean m vary by m + α m² within clusters, by moments."""
        sizes, events, exposures, _ = table.T
        rates = ratio(events, exposures)
        surplus = self._squares(table).sum() - np.maximum(sizes - 1, 0) @ rates
        return max(float(ratio(surplus, rates @ events)), _LEAST_OVERDISPERSION)

    def log_densities(self, table: Floats, statistics: Floats) -> Floats:
        """Return those of the negative binomial distribution."""
        (counts, exposures), alpha = self.parts(statistics), self.overdispersion(table)
        rates = self.means(table).T + TINY
        crowding = np.log1p(alpha * exposures * rates)
        return np.asarray(counts * np.log(rates) - (counts + 1 / alpha) * crowding)


@dataclass(frozen=True, kw_only=True)
class Survival(Events):
    """Each cluster's hazard is a multiple of the overall one, which may change between intervals.

    A row's statistics are 1, whether its event fell in each interval, and the overall hazard that
    it lived through in each.

    Attributes
    ----------
    times, hazards
        The overall cumulative hazard.
    borders
        Its values at which one interval ends and the next begins.
    """

    times: Floats
    hazards: Floats
    borders: Floats

    is_dispersed = False

    @classmethod
    def fit(cls, values: Floats) -> Self:
        """Measure rows of a time and a 1 for an event or 0 for censoring. NaN is a gap."""
        time, event = values[~np.isnan(values).any(axis=1)].T
        times, hazards = nelson_aalen(time, event)
        kept = np.unique(np.linspace(0, len(times) - 1, _KNOTS).round().astype(int))
        times, hazards = times[kept], hazards[kept]
        count = int(np.clip(event.sum() // _EVENTS_PER_INTERVAL, 1, _MOST_INTERVALS))
        ends = np.quantile(time[event > 0], np.arange(1, count) / count, method="inverted_cdf")
        borders = np.unique(np.interp(ends, times, hazards))
        return cls(times=times, hazards=hazards, borders=borders[borders < hazards[-1]])

    def cumulative_hazard(self, time: Floats) -> Floats:
        """Return the events that a row would have met by these times, at the overall hazard."""
        return np.asarray(np.interp(time, self.times, self.hazards, left=0))

    def statistics(self, targets: Floats) -> Floats:
        """Return the statistics of rows of a time and an event."""
        known = ~np.isnan(targets).any(axis=1, keepdims=True)
        time, event = np.where(known, targets, 0).T
        lived = self.cumulative_hazard(time)[:, None]
        starts, ends = np.append(0, self.borders), np.append(self.borders, np.inf)
        fell_in = np.searchsorted(self.borders, lived) == np.arange(len(starts))
        exposures = np.clip(lived, starts, ends) - starts
        return np.hstack([known, event[:, None] * fell_in, known * exposures])

    def parts(self, table: Floats) -> tuple[Floats, Floats]:
        """Return Σd and Σe by interval."""
        count = len(self.borders) + 1
        return table[..., 1 : 1 + count], table[..., 1 + count :]

    def regressands(self, statistics: Floats) -> tuple[Floats, Floats]:
        """Add the intervals up, so that the regression is of proportional hazards."""
        events, exposures = self.parts(statistics)
        return events.sum(axis=1, keepdims=True), exposures.sum(axis=1)

    def information(self, totals: Floats) -> float:
        """Return a nat for each event, about what knowing every row's hazard would gain."""
        return float(self.parts(totals)[0].sum() / (totals[0] + TINY) / np.log(2))

    def variances(self, table: Floats) -> Floats:
        """Return Poisson's."""
        return ratio(*self.parts(table.sum(axis=0))) + TINY

    def log_densities(self, table: Floats, statistics: Floats) -> Floats:
        """Return Σ d log h - h e, over the intervals."""
        (events, exposures), rates = self.parts(statistics), self.means(table).T + TINY
        return np.asarray(events @ np.log(rates) - exposures @ rates)
