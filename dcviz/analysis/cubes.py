"""What is asked of a cube, as the explorer and the command line take it."""

from typing import Any

from dcviz.data.fields.targets import as_rows, has_fields, with_stand_in

# The size of map that synoptic climatology most often uses, whose patterns fit on one page.
_SYNOPTIC_SHAPE = 4, 5


def as_asked(
    data: Any, target: Any, method: str | None, settings: dict[str, Any], *roles_of_cells: Any
) -> tuple[Any, Any, str | None, dict[str, Any]]:
    """Return the first four, with a cube as a table of fields along the target or the time.

    Fields without a target get an ordinary SOM, which is read by a column that stands in for one.
    With any of the `roles_of_cells`, which are coordinates or paired columns, a cell is a row.
    """
    if any(role is not None for role in roles_of_cells):
        return data, target, method, settings
    table = as_rows(data, target)
    if target is None and str(method or "som").lower() == "som" and has_fields(table):
        usual = {"fisher_mix": 0, "shape": _SYNOPTIC_SHAPE}
        # The clusters that may have been asked for are the map's regions.
        own = {"n_regions" if name == "n_clusters" else name: v for name, v in settings.items()}
        return *with_stand_in(table), "som", usual | own
    return table, target, method, settings
