"""A field's EOFs, which turn each row's grid into a few numbers that keep its distances."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import xarray as xr

from dcviz.core.kernel.sample import group_sums
from dcviz.core.stats.eofs import leading_eofs, local_axes
from dcviz.core.types import Floats, Ints, Mask
from dcviz.data.fields.column import Field
from dcviz.data.fields.grid import Grid
from dcviz.data.schema.missing import Codes

# The EOFs are found on a sample of so many rows, or of fewer if they have this many cells in all.
_MOST_ROWS, _FEWEST_ROWS, _MOST_CELLS = 3000, 500, 15_000_000
# A row is unlike the training rows if the EOFs leave this much more of it than of almost any.
_RESIDUAL_QUANTILE, _RESIDUAL_MARGIN = 0.999, 1.15
# What single precision leaves of a row, as a share of the field's deviation, is below this.
_ROUNDING = 1e-2
_BY_CELL = ("mean", "factor", "layer_deviations")


@dataclass(frozen=True, eq=False)
class Basis:
    """Maps a row x to its principal components, `eofs` @ (`factor` (x - `mean`)) / `deviations`.

    Attributes
    ----------
    mean, factor, layer_deviations : (cells,)
        The mean is NaN where the field is masked. The factor is the root of a cell's share of the
        area, over its layer's standard deviation.
    eofs : (axes, cells)
        Orthonormal. After the first `n_eofs` come the target's `local_axes`, or if the basis
        `is_whole` all that remain.
    deviations : (axes,)
        The standard deviation along each axis.
    residual_limit
        How much of an ordinary row the EOFs leave, at most.
    """

    grid: Grid
    mean: Floats
    factor: Floats
    layer_deviations: Floats
    eofs: Floats
    deviations: Floats
    residual_limit: float
    n_eofs: int
    is_whole: bool
    missing_codes: Codes = ()

    @classmethod
    def fit(cls, field: Field, name: str, scaled: bool, responses: Floats | None) -> Self:
        """Find the EOFs of the first rows, which should be in a random order and not blank.

        If it is `scaled`, each layer has the same variance, and all together have 1. The
        `responses` are numbers that stand for each row's target.
        """
        grid = field.grid
        sample = field[: int(np.clip(_MOST_CELLS // len(grid), _FEWEST_ROWS, _MOST_ROWS))]
        with np.errstate(invalid="ignore"):
            sums, counts = sample.total(_sums_and_counts)
            mean = (sums / counts).astype(np.result_type(field.array, np.float32)).astype(float)
        anomalies = np.empty((len(sample), len(grid)), np.float32)

        def centre(block: np.ndarray, rows: slice) -> Floats:
            own = anomalies[rows] = _anomalies(block, mean)
            return np.asarray(np.einsum("ij,ij->j", own, own, dtype=float))

        variances = sample.total(centre) / np.maximum(counts, 1)
        _require_finite(variances, name)
        areas = (counts > 0) * (1.0 if grid.areas is None else grid.areas)
        if not areas.any():
            raise ValueError(f"The field {name!r} has no values.")
        factor = np.sqrt(areas / areas.sum())
        by_layer = np.bincount(grid.layers, factor**2 * variances)
        spread = np.sqrt(by_layer / np.maximum(np.bincount(grid.layers, factor**2), 1e-300))
        if scaled:
            by_layer *= np.count_nonzero(by_layer)
            factor /= np.sqrt(np.where(by_layer > 0, by_layer, np.inf))[grid.layers]
        anomalies *= factor.astype(np.float32)
        eofs, rest = leading_eofs(anomalies)
        eofs, n_eofs, is_whole = eofs.astype(np.float32), len(eofs), rest is not None
        if rest is None and responses is not None:
            rest = local_axes(anomalies, eofs, responses[: len(sample)])
        eofs = eofs if rest is None else np.vstack([eofs, rest], dtype=np.float32)
        scores = anomalies @ eofs.T
        spectrum = np.mean(np.square(scores, dtype=float), axis=0)
        # New rows lie farther from the EOFs than those that the EOFs were fitted to.
        share = min(len(eofs) / (len(sample) + 1), 0.9)
        usual = np.quantile(_residuals(anomalies, scores), _RESIDUAL_QUANTILE)
        limit = _RESIDUAL_MARGIN * usual * np.sqrt((1 + share) / (1 - share))
        limit = max(limit, _ROUNDING * np.sqrt(spectrum.sum()))
        deviations = np.sqrt(np.where(spectrum > 0, spectrum, 1))
        return cls(
            grid=grid,
            mean=mean,
            factor=factor,
            layer_deviations=spread[grid.layers],
            eofs=eofs,
            deviations=deviations,
            residual_limit=float(limit),
            n_eofs=n_eofs,
            is_whole=is_whole,
            missing_codes=field.missing_codes,
        )

    def feature_names(self, name: str) -> list[str]:
        """Name the components of the field `name`."""
        others = "remainder" if self.is_whole else "local pattern"
        counts = {"EOF": self.n_eofs, others: len(self.eofs) - self.n_eofs}
        return [f"{name} {kind} {k + 1}" for kind, count in counts.items() for k in range(count)]

    @property
    def n_local(self) -> int:
        """The number of the target's local patterns."""
        return 0 if self.is_whole else len(self.eofs) - self.n_eofs

    @property
    def variance_shares(self) -> Floats:
        """Each axis's share of the field's variance."""
        total = np.sum((self.factor * self.layer_deviations) ** 2)
        return np.asarray(self.deviations**2 / (total or np.inf))

    def matched(self, field: Field, name: str) -> Field:
        """Return a field with its cells read as these are."""
        cells = self.grid.cells_in(field.grid, name)
        return replace(field, cells=cells, missing_codes=self.missing_codes)

    def components(self, field: Field, name: str) -> Floats:
        """Return (rows, EOFs). A gap counts as the cell's mean, and a row of gaps gets NaN."""

        def project(block: np.ndarray) -> Floats:
            anomalies = _anomalies(block, self.mean)
            with np.errstate(invalid="ignore"):
                scores = anomalies @ self._projection
            _require_finite(scores, name)
            idle = np.flatnonzero(~scores.any(axis=1))
            scores[idle[np.isnan(block[idle] - self.mean).all(axis=1)]] = np.nan
            return scores

        return self.matched(field, name).by_row(project).astype(float)

    def unexplained(self, field: Field, name: str) -> Mask:
        """Tell which rows have a shape that the training rows lacked."""

        def residuals(block: np.ndarray) -> Floats:
            weighted = _anomalies(block, self.mean) * self.factor.astype(np.float32)
            return _residuals(weighted, weighted @ self.eofs.T)

        return self.matched(field, name).by_row(residuals) > self.residual_limit

    def anomalies_of(self, components: Floats) -> Floats:
        """Return the (rows, cells) that have these components, less the mean; NaN if masked."""
        weighted = (components * self.deviations) @ self.eofs
        return np.asarray(weighted / np.where(self.factor > 0, self.factor, np.inf) + 0 * self.mean)

    @cached_property
    def _projection(self) -> Floats:
        return np.asarray((self.eofs * self.factor / self.deviations[:, None]).T, np.float32)

    def to_variables(self, prefix: str) -> dict[str, Any]:
        """Return the state, under names and dimensions that begin with the `prefix`."""
        cell, eof = f"{prefix}cell", f"{prefix}eof"
        variables: dict[str, Any] = {name: (cell, getattr(self, name)) for name in _BY_CELL}
        variables |= {
            "grid": ((), np.array(self.grid.to_json(), object)),
            "eofs": ((eof, cell), self.eofs),
            "deviations": (eof, self.deviations),
            "residual_limit": ((), self.residual_limit),
            "n_eofs": ((), self.n_eofs),
            "is_whole": ((), int(self.is_whole)),
            "missing_codes": (f"{prefix}code", np.array(self.missing_codes, float)),
        }
        return {prefix + name: variable for name, variable in variables.items()}

    @classmethod
    def stored_in(cls, state: xr.Dataset, prefix: str) -> Self:
        """Invert `to_variables`."""

        def stored(name: str) -> np.ndarray:
            return np.asarray(state.variables[prefix + name].values)

        return cls(
            grid=Grid.from_json(stored("grid").item()),
            residual_limit=float(stored("residual_limit")),
            n_eofs=int(stored("n_eofs")),
            is_whole=bool(stored("is_whole")),
            missing_codes=tuple(stored("missing_codes").tolist()),
            **{name: stored(name) for name in (*_BY_CELL, "eofs", "deviations")},
        )


def sums_by_group(
    field: Field, centre: Floats, labels: Ints, count: int, weights: Floats
) -> Floats:
    """Return each group's weighted sum of values less `centre`, and their weight, by cell."""

    def add(block: np.ndarray, rows: slice) -> Floats:
        anomalies, own = _centred(block, centre), weights[rows].astype(np.float32)
        sums = np.empty((2, count, len(centre)))
        if np.isnan(anomalies.min()):
            gaps = np.isnan(anomalies)
            np.copyto(anomalies, 0, where=gaps)
            sums[1] = group_sums((~gaps).astype(np.float32), labels[rows], count, own)
        else:
            sums[1] = np.bincount(labels[rows], own, count)[:, None]
        sums[0] = group_sums(anomalies, labels[rows], count, own)
        return sums

    return field.total(add)


def _require_finite(values: Floats, name: str) -> None:
    if not np.isfinite(values).all():
        raise ValueError(
            f"The field {name!r} has infinite values. Replace them with NaN to have them treated "
            "as missing."
        )


def _sums_and_counts(block: np.ndarray, rows: slice) -> Floats:
    known = np.isfinite(block)
    return np.array([np.where(known, block, 0).sum(axis=0, dtype=float), known.sum(axis=0)])


def _centred(block: np.ndarray, mean: Floats) -> Floats:
    """Subtract in the block's own precision. What is left needs only single."""
    if block.dtype == np.float32:
        return np.asarray(block - mean.astype(np.float32))
    return np.asarray(np.subtract(block, mean, out=np.empty(block.shape, np.float32)))


def _anomalies(block: np.ndarray, mean: Floats) -> Floats:
    anomalies = _centred(block, mean)
    if np.isnan(anomalies.min()):
        np.copyto(anomalies, 0, where=np.isnan(anomalies))
    return anomalies


def _residuals(weighted: Floats, scores: Floats) -> Floats:
    """Return the length of what its `scores` on the EOFs leave of each row."""
    squares = np.einsum("ij,ij->i", weighted, weighted) - np.einsum("ij,ij->i", scores, scores)
    return np.asarray(np.sqrt(np.maximum(squares, 0)))
