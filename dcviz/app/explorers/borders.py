"""The choice of convex or free borders, which every explorer of a geographic map has."""

from typing import Any

import panel as pn
import param

from dcviz.analysis.plan import BORDERS, FREE_SETTINGS
from dcviz.app import widgets
from dcviz.app.explorer import Explorer
from dcviz.data.schema import roles
from dcviz.plots.basemap import tile_source

_ABOUT_BORDERS = (
    "Convex cells have straight borders, and may reach across water. Free regions take any shape, "
    "are connected, and can have a smallest size."
)
_ABOUT_FLOOR = "Every region has at least so much. Left empty, it has a few places."


class BorderedExplorer(Explorer):
    """With free `borders` the model is a `Regionalization`. Setting its `floor` frees them."""

    borders = param.Selector(objects=list(BORDERS))
    size = param.Parameter(doc="The column whose sum must reach the floor. By default rows count.")
    floor = param.Parameter()
    averaging = param.Parameter(default="auto")
    tiles = param.Parameter(doc="The basemap's address with {z}, {x} and {y}, or its provider.")

    def __init__(self, table: Any, **settings: Any) -> None:
        if self._need_free_borders(settings):
            settings.setdefault("borders", "free")
        if settings.get("tiles") is not None:
            tile_source(settings["tiles"])  # an error here reaches the caller
        super().__init__(table, **settings)

    def changed_settings(self) -> dict[str, Any]:
        """Return the settings that the user has made, other than the columns."""
        settings = super().changed_settings()
        if self._need_free_borders(settings):
            settings["borders"] = self.borders
        return settings

    def _need_free_borders(self, settings: dict[str, Any]) -> bool:
        given = settings.keys() & FREE_SETTINGS
        return any(settings[name] != type(self).param[name].default for name in given)

    def _retrain(self, *events: Any) -> None:
        changed = {event.name: event.new for event in events}
        if "borders" not in changed and self._need_free_borders(changed):
            self.borders = "free"
        super()._retrain(*events)

    def _border_controls(self) -> list[Any]:
        """Return the menu of borders, and the floor's controls, which show when they act."""
        if not self.columns.coords:
            return []
        own, table = self.param, self.columns.table
        numeric = roles.numeric(table, self.columns.usable)
        # A menu would show None as a blank. The space keeps a column called "rows" apart.
        sizes = {"rows": ""} | {f"{name} ": name for name in numeric if table[name].min() >= 0}
        borders = widgets.menu(own.borders, "Borders", _ABOUT_BORDERS, {b: b for b in BORDERS})
        size = widgets.labelled_menu("size", "Size of a region", "What is added up in it.")
        floor = pn.widgets.FloatInput(
            label="Smallest size",
            description=_ABOUT_FLOOR,
            value=self.floor,
            start=0,
            step=1,
            format="0,0.[000]",
            placeholder="automatic",
            css_classes=["dcviz-floor"],
            **widgets.WIDE,
        )

        def follow(*_: Any) -> None:
            size.visible = floor.visible = self.borders == "free"
            chosen = self.size or ""
            others = {} if chosen in sizes.values() else {f"{chosen} ": chosen}
            size.param.update(options=sizes | others, value=chosen)
            floor.value = self.floor

        follow()
        own.watch(follow, ["borders", "size", "floor"], precedence=1)
        size.param.watch(lambda event: own.update(size=event.new or None), "value")
        floor.param.watch(lambda event: own.update(floor=event.new), "value")
        return [borders, size, floor]
