"""What a view is: figures that follow a result and a selection, described without Panel.

A view says which results it applies to, and builds its `Pane`s. The explorer shows them live, and
the report and the ``plot_*`` functions take them as still pictures.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, ClassVar, Self

from bokeh.models import BoxSelectTool, LassoSelectTool
from bokeh.plotting import figure

from dcviz.analysis.result import Result
from dcviz.analysis.selection import Selection
from dcviz.core.types import Floats

STILL_HEIGHT, REPORTED_HEIGHT = 420, 340
# What a pane's caption and menus take from the height of a tab.
HEADER_HEIGHT = 24

# A click gives a selection, None to clear it, or settings to retrain with.
Answer = Selection | dict[str, Any] | None
Click = Callable[[Result, float, float], Answer]
Action = Callable[[Result, dict[str, Any]], Answer]
Lasso = Callable[[Result, Floats], Selection | None]


@dataclass(eq=False)
class Menu:
    """An option of a view: `choices` maps labels to values. Without any it is a check box."""

    name: str
    choices: dict[str, Any] | None
    value: Any
    width: int = 150
    visible: bool = True

    def offer(self, choices: dict[str, Any], default: Any) -> None:
        """Change the choices, and keep the value if it is still among them."""
        self.choices = choices
        if self.value not in choices.values():
            self.value = default


@dataclass(eq=False)
class Pane:
    """A figure or else safe `html`, under a caption and menus if it has a `title`, even "".

    Attributes
    ----------
    title, note
        The caption, as plain text.
    on_click, on_lasso
        What a point, and the corners of a lasso or box, select.
    on_action
        Answers the controls in the HTML. A click in a row with ``data-select`` gives ``select``,
        its number. That row's ``.rename`` button opens its input, which gives ``rename`` and
        ``name``. A menu gives its ``data-key``, with the chosen position.
    tallest, share
        The height beyond which the HTML scrolls on a page, and the pane's share of the width.
    follows_size
        Whether the view is updated when a page gives the figure another size.
    """

    figure: Any = None
    html: str = ""
    title: str | None = None
    note: str = ""
    menus: Sequence[Menu] = ()
    on_click: Click | None = None
    on_lasso: Lasso | None = None
    on_action: Action | None = None
    tallest: int | None = None
    share: float = 1
    follows_size: bool = False


class Chapter(StrEnum):
    """The report's headings, in their order."""

    SEGMENTS = "The segments"
    CARDS = "Each in turn"
    PICTURES = "In pictures"
    BELIEF = "Whether to believe it"
    METHOD = "Data and method"


@dataclass
class Section:
    """A part of the report: panes in one or two `columns`, under a `note`."""

    chapter: Chapter
    panes: list[Pane] = field(default_factory=list)
    columns: int = 1
    note: str = ""


class View(ABC):
    """One way of looking at a result. It is built once, `height` pixels tall, and then updated.

    Attributes
    ----------
    title
        The name of its tab.
    main
        Whether it stands above the tabs.
    leads
        Whether it stands above even those.
    follows_training
        Whether it changes with every step, and not only with the partition or the selection.
    least_height
        What it needs on a page, if that is more than other views get.
    is_live
        Whether Python is behind it, so that controls in its HTML would work.
    """

    title: ClassVar[str]
    main: ClassVar[bool] = False
    leads: ClassVar[bool] = False
    follows_training: ClassVar[bool] = False
    least_height: ClassVar[int] = 0
    is_live: bool = True
    panes: list[Pane]

    @abstractmethod
    def __init__(self, result: Result, height: int) -> None: ...

    @staticmethod
    def applies(result: Result) -> bool:
        """Tell whether a page or report of this result has the view."""
        return True

    @abstractmethod
    def update(self, result: Result, selection: Selection | None) -> None:
        """Bring the panes up to date, in place."""

    @classmethod
    def still(cls, result: Result, height: int = STILL_HEIGHT, **options: Any) -> Self:
        """Return the view drawn once, to show with no Python behind it. `options` set its menus."""
        view = cls(result, height)
        view.is_live = False
        for pane in view.panes:
            for menu in pane.menus:
                menu.value = options.get(menu.name, menu.value)
            if pane.figure is not None:
                _remove_selection_tools(pane.figure)
        view.update(result, None)
        return view

    @classmethod
    def report(cls, result: Result) -> list[Section]:
        """Return what the report shows of the view."""
        panes = cls.still(result, REPORTED_HEIGHT).panes
        return [Section(Chapter.PICTURES, panes, columns=2)]

    @property
    def figure(self) -> figure:
        """The first pane's figure."""
        return self.panes[0].figure


def _remove_selection_tools(plot: figure) -> None:
    bar = plot.toolbar
    bar.active_drag = "auto"
    bar.tools = [t for t in bar.tools if not isinstance(t, LassoSelectTool | BoxSelectTool)]


def named(values: Sequence[Any]) -> dict[str, str]:
    """Return the choices of a menu whose labels are its values."""
    return {str(value): str(value) for value in values}


def one_of(name: str, value: Any, choices: Sequence[Any]) -> str:
    """Return an argument as text, or refuse one that is not among the `choices`."""
    listed = [str(choice) for choice in choices]
    if str(value) not in listed:
        first = ", ".join(map(repr, listed[:12]))
        raise ValueError(f"{name} must be one of {first}, not {value!r}.")
    return str(value)
