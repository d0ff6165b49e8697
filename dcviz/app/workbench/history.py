"""The setups that undo and redo go through."""

from dataclasses import dataclass, replace
from typing import Self

from dcviz.app.workbench.setup import Setup

_MOST_STEPS = 100
# Changes of the same setting that follow each other this closely are one drag of its slider.
_DRAG_SECONDS = 1.0


@dataclass(frozen=True)
class History:
    """The `present` setup, those before it and those that were undone, each with the nearest last.

    Attributes
    ----------
    moved, moved_at
        The settings that a control changed to reach the present, and when.
    """

    present: Setup
    past: tuple[Setup, ...] = ()
    future: tuple[Setup, ...] = ()
    moved: frozenset[str] = frozenset()
    moved_at: float = 0

    def then(self, setup: Setup) -> Self:
        """Take a step, unless the setup is the same."""
        if setup == self.present:
            return self.amended(setup)
        return type(self)(setup, (*self.past, self.present)[-_MOST_STEPS:])

    def after_control(self, setup: Setup, now: float) -> Self:
        """Take the step that one of the explorer's controls made, or go on with a drag."""
        if setup == self.present:
            return self.amended(setup)
        before, after = self.present.settings, setup.settings
        moved = frozenset(n for n in before | after if repr(before.get(n)) != repr(after.get(n)))
        is_drag = bool(moved) and moved <= self.moved and now - self.moved_at < _DRAG_SECONDS
        history = self.amended(setup) if is_drag else self.then(setup)
        return replace(history, moved=moved, moved_at=now)

    def amended(self, setup: Setup) -> Self:
        """Put a setup in place of the present one."""
        return replace(self, present=setup)

    def undone(self) -> Self:
        """Go a step back, if there is one."""
        if not self.past:
            return self
        return type(self)(self.past[-1], self.past[:-1], (*self.future, self.present))

    def redone(self) -> Self:
        """Take the last undone step again, if there is one."""
        if not self.future:
            return self
        return type(self)(self.future[-1], (*self.past, self.present), self.future[:-1])

    def within(self, tables: set[str]) -> Self:
        """Leave out the steps on any other tables."""
        past, future = (
            tuple(setup for setup in steps if setup.table in tables)
            for steps in (self.past, self.future)
        )
        return replace(self, past=past, future=future)
