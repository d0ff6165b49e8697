"""Where a server keeps each browser's desk, so that a reload finds it."""

import threading
from collections import Counter
from collections.abc import Hashable

from dcviz.app.runtime.memory import release_soon
from dcviz.app.workbench.desk import Desk

# Long enough for a lunch with the laptop closed.
KEPT_MINUTES = 60
# For the desks of all absent visitors together. Those who left first lose theirs first.
MOST_BYTES = 500_000_000
MOST_DESKS = 200


class Shelf:
    """Lends a desk to the pages of one visitor, and keeps it for a time after the last has gone."""

    def __init__(self, seconds: float = 60 * KEPT_MINUTES) -> None:
        self._seconds = seconds
        self._lock = threading.RLock()
        self._desks: dict[Hashable, Desk] = {}
        self._n_pages: Counter[Hashable] = Counter()
        self._expiries: dict[Hashable, threading.Timer] = {}  # of the absent, as they left

    def take(self, visitor: Hashable) -> Desk:
        """Return a visitor's desk, or a new one, for a page that is opening."""
        with self._lock:
            if visitor in self._expiries:
                self._expiries.pop(visitor).cancel()
            self._n_pages[visitor] += 1
            return self._desks.setdefault(visitor, Desk())

    def put_back(self, visitor: Hashable) -> None:
        """Note that one of a visitor's pages has closed."""
        with self._lock:
            self._n_pages[visitor] -= 1
            if self._n_pages[visitor] > 0:
                return
            del self._n_pages[visitor]
            history = self._desks[visitor].history
            if history is None or not (
                history.past or history.future or self._desks[visitor].n_bytes
            ):
                del self._desks[visitor]  # those who only look take nobody's place
                return
            expiry = self._expiries[visitor] = threading.Timer(self._seconds, self._drop, [visitor])
            expiry.daemon = True
            expiry.start()
            while len(self._expiries) > MOST_DESKS or self._n_bytes() > MOST_BYTES:
                self._drop(next(iter(self._expiries)))

    def _n_bytes(self) -> int:
        return sum(self._desks[visitor].n_bytes for visitor in self._expiries)

    def _drop(self, visitor: Hashable) -> None:
        with self._lock:
            if visitor in self._expiries:  # or else a page has just come back
                self._expiries.pop(visitor).cancel()
                del self._desks[visitor]
                release_soon()
