"""The side bar's controls for the columns: the target, how it is read, and what is ticked."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import panel as pn

from dcviz.app import text, theme, widgets
from dcviz.app.settings import PLAIN_READING, Settings
from dcviz.data.schema import kinds
from dcviz.plots import style

_BIN_COUNTS = (2, 3, 4, 5, 8, 10, 20)
# A column of more values than this is not offered as an event, such as alive, dead or lost.
_MOST_EVENT_CODES = 4
# So many rows are looked at to fill a menu.
_SAMPLE_ROWS = 5000
_ABOUT_READING = (
    "Amounts are compared by their means, and counts by their rates. A time until an event may "
    "have ended without it."
)
_LINK_CSS = f"""
.bk-btn {{ padding: 1px 5px !important; background: none !important; border: none;
  color: {style.CSS_ACCENT} !important; }}
"""
_TICKS_CSS = """
.bk-input-group { height: auto; white-space: normal; }
label { display: flex; align-items: start; overflow-wrap: anywhere; margin-bottom: 3px; }
label input { flex: none; }
"""
_BOX = {
    "overflow": "auto",
    "background": style.CSS_PAPER,
    "border": f"1px solid {theme.BORDER}",
    "border-radius": "4px",
}


def role_controls(settings: Settings, on_map: bool) -> tuple[list[Any], list[Any]]:
    """Return the controls for the top of the side bar, and those for under "more"."""
    if "paired" in settings.param:
        features = [] if on_map else [_ticks(settings, "features", "Features", list, height=105)]
        height = 168 if on_map else 105
        paired = _ticks(settings, "paired", "Paired with", lambda: settings.features, height)
        return [*features, paired], []
    target = _TargetControls(settings)
    top = [target.menu, target.reading]
    if not on_map:
        top.append(_ticks(settings, "features", "Features", settings.barred_features, height=168))
    return top, [target.others.layout]


class _TickList:
    """Columns to tick, under a count of them. `choose` is given those that the user has ticked."""

    def __init__(
        self, name: str, label: str, height: int, choose: Callable[[list[str]], None]
    ) -> None:
        self._label, self._choose = label, choose
        self._ticked: set[str] = set()
        # What "all" ticks.
        self.every: Callable[[], list[str]] = lambda: list(self._boxes.options)
        self._boxes = pn.widgets.CheckBoxGroup(
            stylesheets=[_TICKS_CSS],
            css_classes=[f"dcviz-{name}"],
            margin=(2, 6),
            sizing_mode="stretch_width",
        )
        self._boxes.param.watch(lambda event: self._tick(event.new), "value")
        self._title = widgets.html(margin=(0, 0, 0, 8))
        box = pn.Column(
            self._boxes,
            styles=_BOX | {"max-height": f"{height}px"},
            max_height=height,
            **widgets.WIDE,
        )
        links = [
            self._link("all", lambda _: self._tick(self.every())),
            self._link("none", lambda _: self._tick([])),
        ]
        head = pn.Row(self._title, *links, sizing_mode="stretch_width", margin=(4, 4, 0, 0))
        self.layout = widgets.column(head, box)

    def show(self, offered: list[str], ticked: list[str]) -> None:
        """Show these columns, which calls nothing."""
        self._ticked = set(ticked)
        self._title.value = text.caption(self._label, f"{len(ticked)} of {len(offered)}")
        self._boxes.param.update(options=offered, value=ticked)

    def _tick(self, names: list[str]) -> None:
        if set(names) != self._ticked:
            self._choose(names)

    @staticmethod
    def _link(label: str, act: Callable[[Any], None]) -> pn.widgets.Button:
        return pn.widgets.Button(
            label=label, on_click=act, margin=0, height=20, stylesheets=[_LINK_CSS]
        )


def _ticks(
    settings: Settings, setting: str, label: str, taken: Callable[[], list[str]], height: int
) -> pn.Column:
    """Return a setting's columns to tick, without those that another role has `taken`."""
    in_order, first = settings.param[setting].objects, set(getattr(settings, setting))
    names = sorted(in_order, key=lambda name: name not in first)

    def choose(ticked: list[str]) -> None:
        hidden = set(taken()) & set(getattr(settings, setting))
        setattr(settings, setting, [name for name in in_order if name in {*ticked, *hidden}])

    def follow(*_: Any) -> None:
        barred = set(taken())
        ticked = [name for name in getattr(settings, setting) if name not in barred]
        ticks.show([name for name in names if name not in barred], ticked)

    ticks = _TickList(setting, label, height, choose)
    ticks.every = lambda: [name for name in settings.all_for(setting) if name not in taken()]
    follow()
    settings.param.watch(follow, list(settings.column_settings), precedence=1)
    return ticks.layout


class _TargetControls:
    """The target's `menu`; and for a quantity, its `reading` and the `others` that may join it."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._readings: dict[str, dict[str, Any]] = {}
        self.menu = widgets.labelled_menu("target", "Target", "The variable that you care about.")
        self.reading = widgets.labelled_menu("reading", "Read as", _ABOUT_READING)
        self.others = _TickList("targets", "More targets", 105, self._join)
        self._is_following = False
        self._follow()
        settings.param.watch(self._follow, ["target", *PLAIN_READING], precedence=1)
        self.menu.param.watch(lambda event: self._set(target=event.new), "value")
        self.reading.param.watch(lambda event: self._set(**self._readings[event.new]), "value")

    def _set(self, **changes: Any) -> None:
        if not self._is_following:
            self._settings.param.update(**changes)

    def _join(self, others: list[str]) -> None:
        first = self._settings.targets()[0]
        self._set(target=[first, *others] if others else first)

    def _follow(self, *_: Any) -> None:
        settings = self._settings
        first, *others = settings.targets()
        present = {name: settings.value_of(name) for name in PLAIN_READING}
        is_quantity = settings.is_quantity(first)
        readings = self._readings_of(first) if is_quantity and not others else {}
        self._readings = {"automatic": PLAIN_READING} | readings
        if present not in self._readings.values():  # it was set from Python
            self._readings[_reading_name(**present)] = present
        chosen = next(name for name, own in self._readings.items() if own == present)
        self._is_following = True
        try:
            self.menu.param.update(options=list(settings.param.target.objects), value=first)
            self.reading.param.update(
                options=list(self._readings), value=chosen, visible=len(self._readings) > 1
            )
            offered = [name for name in self._quantities if name != first] if is_quantity else []
            self.others.show(list(dict.fromkeys([*offered, *others])), others)
            self.others.layout.visible = bool(offered or others)
        finally:
            self._is_following = False

    def _readings_of(self, target: str) -> dict[str, dict[str, Any]]:
        changes: list[dict[str, Any]] = [{"outcome": "amounts"}, {"outcome": "counts"}]
        changes += [{"bins": count} for count in (*_BIN_COUNTS, None)]
        changes += [{"event": event} for name, event in self._events if name != target]
        changes += [{"exposure": name} for name in self._quantities if name != target]
        readings = [PLAIN_READING | change for change in changes]
        return {_reading_name(**reading): reading for reading in readings}

    @cached_property
    def _quantities(self) -> list[str]:
        return list(filter(self._settings.is_quantity, self._settings.param.target.objects))

    @cached_property
    def _events(self) -> list[tuple[str, str]]:
        """Each column of few values, with each event that it could stand for."""
        table = self._settings.columns.table
        sample, events = table.iloc[:: len(table) // _SAMPLE_ROWS + 1], []
        for name in self._settings.param.target.objects:
            if not kinds.holds_collections(sample[name]):
                codes = kinds.as_categories(sample[name])[1]
                if 1 < len(codes) <= _MOST_EVENT_CODES:
                    events += [(name, f"{name}={kinds.key(code)}") for code in codes[::-1]]
        return events


def _reading_name(outcome: str, bins: Any, event: str | None, exposure: str | None) -> str:
    if event is not None:
        return f"time until {event}"
    if exposure is not None:
        return f"counts per {exposure}"
    if bins is None:
        return "a class for each value"
    if isinstance(bins, list | tuple):
        return f"bins at {', '.join(map(str, bins))}"
    return outcome if bins == "auto" else f"{bins} bins"
