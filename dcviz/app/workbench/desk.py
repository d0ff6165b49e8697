"""One user's work: the files that were opened, and how each was last set up."""

import threading
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from dcviz import datasets
from dcviz.analysis.result import Result
from dcviz.app.tables import Sheet, bundled
from dcviz.app.workbench.history import History
from dcviz.app.workbench.setup import Setup
from dcviz.core.stats.numbering import jaccard, predecessors
from dcviz.core.types import Ints

MOST_FILES = 8
# Two of the largest uploads. Past either limit, the file that was shown longest ago is dropped.
MOST_BYTES = 400_000_000
# One for each sheet, and each way of reading it that gives other columns.
_MOST_SETUPS = 100
# A name stays with a cluster that shares over half of its rows with the named one.
_SAME_CLUSTER = 0.5


@dataclass(frozen=True)
class Naming:
    """Each row's cluster in a fit, with any names that the user gave them."""

    labels: Ints
    names: tuple[str, ...]
    is_of_map: bool

    @classmethod
    def of(cls, result: Result) -> Self:
        """Take a result's names."""
        return cls(result.labels.astype(np.int16), tuple(result.names), result.is_map)

    def carried_to(self, result: Result) -> dict[int, str]:
        """Return the names by the numbers that their clusters have in another fit of those rows."""
        if len(result.labels) != len(self.labels):
            return {}
        placed = (self.labels >= 0) & (result.labels >= 0)
        before, after = self.labels[placed].astype(int), result.labels[placed]
        likeness = jaccard(before, len(self.names), after, np.ones(len(before)))
        return {
            number: self.names[earlier]
            for number, earlier in enumerate(predecessors(after, result.n_clusters, before))
            if earlier >= 0 and self.names[earlier] and likeness[earlier] > _SAME_CLUSTER
        }


class Desk:
    """Holds files as they were sent, and no table or model. A browser's pages share one.

    Attributes
    ----------
    history
        That of the page that changed last, for a new page to go on from.
    """

    def __init__(self) -> None:
        self.history: History | None = None
        self._lock = threading.RLock()
        # In each, what was shown last comes last.
        self._files: dict[str, Sheet] = {}
        self._setups: dict[tuple[str, object, int], Setup] = {}
        self._namings: dict[tuple[str, str], Naming] = {}

    @property
    def files(self) -> list[Sheet]:
        """The user's files, not yet read, with the latest first."""
        with self._lock:
            return [replace(sheet) for sheet in reversed(self._files.values())]

    @property
    def tables(self) -> set[str]:
        """The keys of all tables that can be shown."""
        with self._lock:
            return {*datasets.names(), *self._files}

    @property
    def n_bytes(self) -> int:
        """The memory that the uploads and the rows' clusters take."""
        with self._lock:
            contents = [sheet.content for sheet in self._files.values()]
            n_named = sum(naming.labels.nbytes for naming in self._namings.values())
        return n_named + sum(len(own) for own in contents if isinstance(own, bytes))

    def keep(self, sheet: Sheet, history: History) -> None:
        """Note what is on screen."""
        with self._lock:
            self.history = history
            self._setups.pop(sheet.layout, None)
            self._setups[sheet.layout] = history.present
            if len(self._setups) > _MOST_SETUPS:
                del self._setups[next(iter(self._setups))]
            if sheet.origin.bundled:
                return
            self._files.pop(sheet.key, None)
            self._files[sheet.key] = replace(sheet)  # a copy has no table
            while len(self._files) > MOST_FILES or (
                len(self._files) > 1 and self.n_bytes > MOST_BYTES
            ):
                self.forget(next(iter(self._files)))

    def forget(self, table: str) -> None:
        """Drop a file, and all that was done with it."""
        with self._lock:
            self._files.pop(table, None)
            self._setups = {key: own for key, own in self._setups.items() if key[0] != table}
            self._namings = {key: own for key, own in self._namings.items() if key[0] != table}

    def sheet(self, table: str) -> Sheet | None:
        """Return the table of that key, to be read as it last was, if it is still here."""
        with self._lock:
            if table in self._files:
                return replace(self._files[table])
            if table not in datasets.names():
                return None
            last = self.last_setup(table)
        return bundled(table).read_as({} if last is None else last.origin.options)

    def last_setup(self, table: str, sheet_name: object = ...) -> Setup | None:
        """Return how a table was last shown, or else the sheet of it that is named."""
        with self._lock:
            setups = [
                setup
                for (key, name, _), setup in self._setups.items()
                if key == table and sheet_name in (..., name)
            ]
        return setups[-1] if setups else None

    def setup_for(self, sheet: Sheet) -> Setup | None:
        """Return the last setup of this sheet, or else of its file, with the same columns."""
        table, _, columns = layout = sheet.layout
        with self._lock:
            alike = [
                own for key, own in self._setups.items() if (key[0], key[2]) == (table, columns)
            ]
            setup = self._setups.get(layout, alike[-1] if alike else None)
        return None if setup is None else setup.moved_to(sheet)

    def keep_names(self, setup: Setup, result: Result) -> None:
        """Note the numbers and the names of the clusters on screen."""
        with self._lock:
            self._namings[setup.table, setup.variant] = Naming.of(result)

    def has_names(self, setup: Setup) -> bool:
        """Tell whether clusters were named in an earlier fit."""
        naming = self._namings.get((setup.table, setup.variant))
        return naming is not None and any(naming.names)

    def numbers_for(self, setup: Setup) -> Ints | None:
        """Return each row's cluster in the last fit, so that a new one keeps its numbers."""
        naming = self._namings.get((setup.table, setup.variant))
        if naming is None or naming.is_of_map:
            return None
        return np.maximum(naming.labels, 0).astype(np.intp)

    def names_for(self, setup: Setup, result: Result) -> dict[int, str]:
        """Return the names that the clusters of a new fit were given in an earlier one."""
        naming = self._namings.get((setup.table, setup.variant))
        return {} if naming is None else naming.carried_to(result)
