"""Single rows on a self-organizing map: where they lie, when, and the paths of their groups."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from dcviz.analysis.result import Result
from dcviz.analysis.roster import Roster
from dcviz.analysis.selection import Selection
from dcviz.core.metric.lattice import Lattice
from dcviz.core.types import Floats, Ints, Mask
from dcviz.models.deployment import in_chunks
from dcviz.models.new_rows.reference import Reference

# More paths, or more steps of one, would be a tangle.
MOST_PATHS, TRAIL = 8, 30
# So many rows can be picked out with their names, and so many drawn as dots.
MOST_MARKED, _MOST_DOTS = 40, 3000
# Rows are spread over a disc of this radius, which lies within their unit.
_SCATTER = 0.38
# Multiples of these fill the unit square evenly (the R2 sequence).
_EVEN_STEPS = 0.7548776662, 0.5698402910
# A unit counts as selected from this part of the largest share that any unit has.
_SELECTED_SHARE = 0.2


def selected_units(result: Result, selection: Selection) -> Mask:
    """Tell which units hold much of a selection."""
    if selection.is_cluster:
        return np.asarray(result.regions == selection.cluster)
    hits = np.bincount(result.cells, minlength=len(result.lattice))
    share = np.bincount(result.cells, selection.mask(result), len(hits)) / np.maximum(hits, 1)
    return np.asarray(share > _SELECTED_SHARE * share.max())


@dataclass(frozen=True, eq=False)
class Placement:
    """The rows of a `roster` on a map.

    Attributes
    ----------
    units
        Each row's unit, or -1 if it has none.
    culprits
        For each unusual new row, by its position, the column in which it is oddest, or "".
    """

    lattice: Lattice
    roster: Roster
    units: Ints
    culprits: pd.Series

    @classmethod
    def of(cls, result: Result, roster: Roster) -> Self:
        """Take a result's rows where they are, and put the new ones in their nearest units."""
        units, culprits = np.full(len(roster), -1), pd.Series([], pd.Index([], int), object)
        units[result.positions] = np.where(result.placed, result.cells, -1)
        if roster.new is not None:
            side, reference = result.model._side(), Reference.stored_in(result.model.result_)
            chunks = in_chunks(result.model._new_table(roster.new), side)
            checks = (reference.check(side, chunk) for chunk in chunks)
            units[roster.n_rows :], odd = np.hstack([[c.clusters, c.culprits] for c in checks])
            names = np.array([*(own.column for own in reference.histograms), ""], object)
            culprits = pd.Series(names[odd[odd >= 0]], roster.n_rows + np.flatnonzero(odd >= 0))
        return cls(result.lattice, roster, units, culprits)

    def is_unusual(self, rows: Ints) -> Mask:
        """Tell which of some rows are new, and unlike the training rows."""
        return np.isin(rows, self.culprits.index)

    def spots(self, rows: Ints, by_group: Mask | bool = False) -> Floats:
        """Return a place for each row within its unit; `by_group`, the same for a group's rows."""
        groups = self.roster.groups
        keys = rows if groups is None else np.where(by_group, groups[rows], rows)
        area, turn = (np.outer(keys + 1, _EVEN_STEPS) % 1).T
        offsets = _SCATTER * np.sqrt(area) * np.exp(2j * np.pi * turn)
        return np.asarray(
            self.lattice.positions[self.units[rows]] + np.c_[offsets.real, offsets.imag]
        )

    def whole_groups(self, chosen: Mask) -> Ints:
        """Return the groups that the `chosen` rows make up, if they do, and have paths."""
        roster, none = self.roster, np.empty(0, int)
        if roster.groups is None or roster.steps is None or roster.is_series:
            return none
        groups = np.unique(roster.groups[chosen])
        if not 0 < len(groups) <= MOST_PATHS or groups[0] < 0:
            return none
        left = np.isin(roster.groups, groups) & (self.units >= 0) & ~chosen
        return none if left[: roster.n_rows].any() else groups

    def path(self, group: int, step: int | None) -> Ints:
        """Return a group's last rows up to a step, in the order of time."""
        steps = self.roster.steps
        assert steps is not None
        rows = np.flatnonzero((self.roster.groups == group) & (steps >= 0) & (self.units >= 0))
        rows = rows[np.argsort(steps[rows], kind="stable")]
        return (rows if step is None else rows[steps[rows] <= step])[-TRAIL:]

    def arrivals(self, path: Ints) -> Ints:
        """Return the rows with which a path enters another unit."""
        return path[np.diff(self.units[path], prepend=-1) != 0]


class Scene(NamedTuple):
    """The rows to draw: `paths`, rows that are `marked` and named, and a crowd of `dots`.

    It `is_following` whole groups that were chosen, even if their paths begin after the `step`.
    """

    paths: list[Ints]
    marked: Ints
    dots: Ints
    step: int | None
    is_following: bool


def scene_of(placement: Placement, chosen: Mask | None, step: int | None) -> Scene:
    """Choose what to draw of the `chosen` rows, the new ones, and those of a step in time."""
    roster, placed = placement.roster, placement.units >= 0
    chosen = np.zeros(len(roster), bool) if chosen is None else chosen & placed
    followed = placement.whole_groups(chosen)
    groups = [0] if roster.is_series and step is not None else followed
    paths = [path for group in groups if len(path := placement.path(group, step))]
    is_new = np.arange(len(roster)) >= roster.n_rows
    present = is_new
    if step is not None and roster.steps is not None:
        present = (roster.steps == step) | (is_new & (roster.steps < 0))
        chosen &= roster.steps == step
        for path in paths:
            present[path] |= is_new[path]
    is_few = len(followed) == 0 and np.count_nonzero(chosen) <= MOST_MARKED
    dots = np.flatnonzero(present & placed)
    if len(dots) > _MOST_DOTS:
        odd = placement.is_unusual(dots)
        dots = np.r_[_thinned(dots[~odd]), _thinned(dots[odd])]
    return Scene(paths, np.flatnonzero(chosen & is_few), dots, step, len(followed) > 0)


def _thinned(rows: Ints) -> Ints:
    return rows[:: len(rows) // _MOST_DOTS + 1]


def typical_by_unit(result: Result, chosen: Mask | None, count: int) -> Ints:
    """Return the positions of each unit's `count` most typical rows, those of large units first.

    They are among the drawn rows, and the `chosen` ones of the roster.
    """
    rows = result.rows.shown[result.placed[result.rows.shown]]
    rows = rows if chosen is None else rows[chosen[result.positions[rows]]]
    units = result.cells[rows]
    gaps = np.linalg.norm(result.rows.points[rows] - result.partition.places[units], axis=1)
    turns = pd.Series(gaps).groupby(units).rank(method="first").to_numpy()
    order = np.lexsort((units, -np.bincount(units, minlength=1)[units], turns))
    return result.positions[rows[order[turns[order] <= count]]]
