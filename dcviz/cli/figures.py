"""The figure files that `dcviz fit` is asked for."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Figures:
    """Files, and the views that go with them in order. A file with no view gets the main one."""

    paths: list[Path]
    views: list[str]
    width: str | None
    height: str | None

    def check(self) -> None:
        """Refuse, before the fit, what could not be written."""
        from dcviz.export.figures import saving
        from dcviz.export.figures.paper import Paper

        if len(self.views) > len(self.paths):
            raise ValueError("Each --view needs a --figure to be written to.")
        if self._size and not self.paths:
            raise ValueError("A figure's width or height needs a --figure.")
        for path in self.paths:
            saving.check(path)
        Paper.of(**self._size)

    def prepare(self, result: Any) -> list[Callable[[], list[str]]]:
        """Lay the figures out. Return functions that write one each, and tell what it left out."""
        if not self.paths:
            return []
        from dcviz.export.figures import views

        pairs = zip_longest(self.paths, self.views)
        return [views.prepare(result, path, view, **self._size) for path, view in pairs]

    @property
    def _size(self) -> dict[str, Any]:
        given = {"width": self.width, "height": self.height}
        # A bare number is of millimetres, as in `save_figure`.
        return {
            side: f"{text}mm" if text[-1:].isdecimal() else text
            for side, text in given.items()
            if text is not None
        }
