"""The explorers that follow a workbench's setup."""

from collections.abc import Callable, Iterator
from typing import Any

from dcviz.app.explorer import Explorer
from dcviz.app.methods import EXPLORERS
from dcviz.app.runtime.progress import checkpoint
from dcviz.app.tables import Sheet
from dcviz.app.workbench.setup import Setup, settings_among


class Explorers:
    """One for each method tried on the rows on screen, so that going back to one needs no fit.

    `on_built` is called with each new one as it is adopted.
    """

    def __init__(self, on_built: Callable[[Explorer, Setup], None]) -> None:
        self._on_built = on_built
        self._kept: dict[str, Explorer] = {}
        self._rows: tuple[Setup, Sheet] | None = None

    def __iter__(self) -> Iterator[Explorer]:
        return iter(list(self._kept.values()))

    def prepare(self, setup: Setup, sheet: Sheet, hurried: bool, numbered_like: Any) -> Explorer:
        """Return an explorer that can show a setup. It may take long, and changes nothing."""
        columns = setup.columns(sheet)
        kept = self._kept.get(setup.variant) if self._has_rows_of(setup, sheet) else None
        if kept is not None and kept.offers(columns):
            return kept
        checkpoint("preparing the columns")
        return build_explorer(setup, sheet, hurried, numbered_like)

    def adopt(self, setup: Setup, sheet: Sheet, explorer: Explorer | None) -> None:
        """Have a prepared explorer show the setup, and stop those that are of no more use."""
        is_outdated = not self._has_rows_of(setup, sheet)
        for variant, kept in list(self._kept.items()):
            if is_outdated or (variant == setup.variant and explorer not in (None, kept)):
                self._kept.pop(variant).stop()
        self._rows = setup, sheet
        if explorer is None:
            return
        if setup.variant in self._kept:
            _update(explorer, setup, sheet)
        else:
            self._kept[setup.variant] = explorer
            self._on_built(explorer, setup)

    def _has_rows_of(self, setup: Setup, sheet: Sheet) -> bool:
        return (
            self._rows is not None and self._rows[1] is sheet and self._rows[0].same_rows_as(setup)
        )


def build_explorer(setup: Setup, sheet: Sheet, hurried: bool, numbered_like: Any) -> Explorer:
    """Return a new explorer, once its clusters have settled or, if `hurried`, it has a picture."""
    roles = setup.roles
    columns = setup.columns(sheet)
    # A count that was chosen from the data comes out the same again, unless other settings moved.
    options = dict(setup.exact_settings if setup.settings else {})
    if setup.on_map:
        wanted = {*roles.features, *roles.targets, *columns.get("paired", ())}
        options["coords"] = roles.coords
        options["spare"] = [name for name in sheet.table if name not in wanted]
    if roles.name is not None:
        options["names"] = roles.name
    if roles.ahead is not None and setup.can_look_ahead:
        options["ahead"] = roles.ahead
    options |= {"spoilt": sheet.spoilt, "hurried": hurried, "numbered_like": numbered_like}
    table = sheet.table.copy(deep=False)
    table.attrs = {name: value for name, value in table.attrs.items() if name != "roles"}
    explorer = EXPLORERS[setup.method](
        table, weights=roles.weight, groups=roles.group, time=roles.time, **columns, **options
    )
    explorer.origin = sheet.origin
    return explorer


def _update(explorer: Explorer, setup: Setup, sheet: Sheet) -> None:
    made = settings_among(explorer.changed_settings())
    wanted: dict[str, Any] = {name: explorer.param[name].default for name in made}
    wanted |= setup.exact_settings if "n_clusters" in made else setup.settings
    wanted |= setup.columns(sheet)
    explorer.param.update(**wanted)
