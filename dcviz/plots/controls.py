"""The options of a view that are no lists: a search box for names, and a player of time."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from dcviz.analysis.describe.profiles import listed
from dcviz.analysis.result import Result
from dcviz.analysis.roster import Roster
from dcviz.analysis.selection import Selection
from dcviz.core.types import Mask
from dcviz.plots.base import Menu

# More names than these would be slow to send, and they are still found once typed.
_MOST_COMPLETIONS, _MOST_LOOKED_AT = 5000, 200_000


@dataclass(eq=False)
class Search(Menu):
    """A box whose `value` is some names. It selects their rows, and empties with the selection.

    Attributes
    ----------
    completions
        The names to offer while one is typed.
    selection
        The rows of the table that were found.
    problem
        Which names were not found, in words.
    """

    name: str = "search"
    choices: None = None
    value: str | Sequence[str] = ""
    completions: list[str] = field(default_factory=list)
    problem: str = ""
    _roster: Roster | None = None
    _found: Mask | None = None
    selection: Selection | None = None

    def submit(self, result: Result) -> Selection | None:
        """Look for the `value`, and return the rows of the table that have it."""
        self._found, self.selection, self.problem = None, None, ""
        roster = result.roster
        if roster is not None and roster.names is not None and len(self.value):
            self._found, absent = roster.find(self.value)
            own = self._found[: roster.n_rows]
            self.selection = Selection(rows=own) if own.any() else None
            self.problem = f"no name has {listed([f'“{n}”' for n in absent])}" if absent else ""
        return self.selection

    def follow(self, result: Result, selection: Selection | None, is_live: bool) -> Mask | None:
        """Keep up with a view's update, and return the roster's rows that were found, if any."""
        roster, made = result.roster, self.selection
        self.visible = roster is not None and roster.names is not None
        if is_live and not (selection is None if made is None else made.same_as(selection)):
            self.value = ""
        if roster is not self._roster and is_live:
            self.completions = _completions(roster)
        if roster is not self._roster or not len(self.value) or not is_live:
            self._roster = roster
            self.submit(result)
        return self._found if self._found is not None and self._found.any() else None


def _completions(roster: Roster | None) -> list[str]:
    if roster is None or roster.names is None or len(roster) > _MOST_LOOKED_AT:
        return []
    names = roster.names.unique()
    return sorted(filter(None, names)) if len(names) <= _MOST_COMPLETIONS else []


@dataclass(eq=False)
class Player(Menu):
    """A slider whose `value` is one of `n_steps` in time, or None for all; in `words` too."""

    name: str = "time"
    choices: None = None
    value: int | None = None
    n_steps: int = 0
    words: str = ""
    is_playing: bool = False

    def follow(self, roster: Roster | None) -> None:
        """Take over a roster's times."""
        self.n_steps = 0 if roster is None else roster.n_steps
        self.visible = self.n_steps > 0
        if self.value is not None and self.value >= self.n_steps:
            self.value = None
        self.words = (
            "all times" if roster is None or self.value is None else roster.moment(self.value)
        )
