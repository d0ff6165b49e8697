"""The segment table, which leads the page and the report."""

from html import escape
from typing import Any

import numpy as np

from dcviz.analysis.describe import places, segments
from dcviz.analysis.describe.measures import Column, Measure, measure_of
from dcviz.analysis.describe.rates import percent, write_lift
from dcviz.analysis.result import Result
from dcviz.analysis.selection import Selection
from dcviz.data.conditions import Condition
from dcviz.data.schema.kinds import spell
from dcviz.models.partitions import RulePartition
from dcviz.plots import markup, style
from dcviz.plots.base import Answer, Chapter, Pane, Section, View
from dcviz.plots.markup import heading, text

# On a page, more groups than this scroll within so many pixels.
_SHOWN_WHOLE, _TALLEST = 8, 390
# A self-organizing map is its own main finding, and must not be pushed off the screen.
_SHOWN_ABOVE_A_MAP = 6
_LONGEST_NAME = 120
# A condition's usual words name so many categories, and count the rest.
_FEW_CATEGORIES = 6
# Bars from zero would look alike if all figures were above this share of the largest.
_FAR_FROM_ZERO = 0.7
_LIFT = "The group's figure divided by that of all rows."
_STABILITY = "How well the group comes back in fits to other rows, from 0 to 1."


class SegmentTable:
    """A result's segment table as HTML. If it `is_live` it has controls: see `Pane.on_action`."""

    def __init__(self, result: Result, is_live: bool = False) -> None:
        self._result, self._is_live = result, is_live
        self._measure = measure = measure_of(result)
        self._table = segments.table(result, measure)
        self._further = [*_size_column(result), *measure.columns()]
        # While the figures are awaited their columns stay, so that nothing jumps.
        self._has_lift = not measure.is_known or bool(self._table["lift"].notna().any())
        self._has_cases = self._has_lift and bool(measure.cases)
        shown_whole = _SHOWN_ABOVE_A_MAP if result.is_map else _SHOWN_WHOLE
        self._scrolls = is_live and result.n_clusters > shown_whole
        # Types, sizes and whole rules leave a definition too little room beside the figures.
        is_of_rules = isinstance(result.partition, RulePartition)
        self._is_crowded = result.is_associative or is_of_rules or "size" in self._table
        self._start, self._end = _axis(measure)

    def html(self, selected: int | None = None) -> str:
        """Return the table, with the `selected` group marked."""
        lines = [self._line(row, row.Index == selected) for row in self._table.itertuples()]
        write, ends = self._measure.write_interval, self._table[["low", "high"]].dropna().to_numpy()
        letters = max((len(write(low, high)) for low, high in ends), default=6)
        table = markup.table("segments", "Segments", self._head(), lines, self._foot())
        look = f"--value-width:{0.95 * letters:.1f}ch"
        if self._scrolls:
            look += f";--dcviz-tallest:{_TALLEST}px"
        return f'<div class="{"crowded" * self._is_crowded}" style="{look}">{table}</div>'

    def _head(self) -> str:
        measure = self._measure
        hint = "<br><small>click to select, ✎ to rename</small>" if self._is_live else ""
        cells = [
            heading(f"{measure.noun}{hint}", "name words"),
            heading("rows", "number"),
            heading(f"{self._title()}<br><small>in new rows, 95% interval</small>", "figure words"),
            *(heading(text(column.title), _kind(column)) for column in self._further),
        ]
        if self._has_lift:
            cells.append(heading("lift", "number", _LIFT))
        if self._has_cases:
            cases = "cases" if measure.cases == "it" else measure.cases.split()[-1]
            cells.append(heading(f"share of {cases}", "number"))
        cells.append(heading("stability", "number", _STABILITY))
        return "".join([*cells, heading("definition", "definition words")])

    def _title(self) -> str:
        """Name the figure, with a menu of the others if there are some."""
        measure = self._measure
        if not (self._is_live and len(measure.choices()) > 1):
            return text(measure.title)
        options = "".join(
            f'<option value="{index}"{" selected" if name == measure.choice else ""}>'
            f"{text(name, 60)}</option>"
            for index, name in enumerate(measure.choices())
        )
        menu = f'<select data-key="shown" aria-label="What is shown">{options}</select>'
        return f"{text(measure.before_choice)} {menu}"

    def _line(self, row: Any, is_selected: bool) -> str:
        number = row.Index
        cells = [
            f'<th scope="row" class="name words">{self._name(number, row.name, is_selected)}</th>',
            _number(f"{row.rows:,}", percent(row.share)),
            f'<td class="figure">{self._figure(row)}</td>',
            *(_further(column, number) for column in self._further),
        ]
        if self._has_lift:
            cells.append(_number(escape(write_lift(row.lift))))
        if self._has_cases:
            cells.append(
                _number("" if np.isnan(row.share_of_cases) else percent(row.share_of_cases))
            )
        stability = "" if np.isnan(row.stability) else f"{row.stability:.2f}"
        cells.append(_number(stability, segments.stability_word(row.stability)))
        cells.append(f'<td class="definition words">{definition(self._result, row)}</td>')
        marked = ' class="selected"' if is_selected else ""
        if not self._is_live:
            return f"<tr{marked}>{''.join(cells)}</tr>"
        return f'<tr data-select="{number}"{marked}>{"".join(cells)}</tr>'

    def _name(self, number: int, name: str, is_selected: bool) -> str:
        colour = self._result.colours[number]
        if not self._is_live:
            return f"<div>{markup.badge(number, colour)} <b>{text(name)}</b></div>"
        which, name = f"{self._measure.noun} {number}", escape(name)
        pressed = f'aria-pressed="{str(is_selected).lower()}"'
        return (
            f'<div><button {markup.badge_style(colour)} data-key="select {number}" '
            f'aria-label="Select {which}" {pressed}>{number}</button><b>{name}</b>'
            f'<input hidden value="{name}" maxlength="{_LONGEST_NAME}" '
            f'aria-label="Name of {which}"><button class="rename" data-key="rename {number}" '
            f'aria-label="Rename {which}" title="Rename">✎</button></div>'
        )

    def _figure(self, row: Any) -> str:
        measure = self._measure
        if not measure.is_known:
            return '<div><span class="value"><b>…</b><small>&nbsp;</small></span></div>'
        labelled = measure.estimates["labelled"].values[row.Index]
        if labelled == 0 or np.isnan(row.estimate):
            return f'<div class="muted">{"not known" if labelled else "no labelled row"}</div>'
        colour, place = style.COLOURS[self._result.colours[row.Index]], self._place
        start, kind = (0, "") if self._start <= 0 else (row.estimate, "point")
        track = markup.track(
            markup.span(place(start), place(row.estimate), kind, colour),
            markup.span(place(measure.overall), place(measure.overall), "mark"),
            markup.span(place(row.low), place(row.high), "whisker"),
        )
        interval = f"<br><small>{measure.write_interval(row.low, row.high)}</small>"
        value = f'<span class="value"><b>{measure.write(row.estimate)}</b>{interval}</span>'
        basis = f"<small>from {labelled:,} labelled</small>" if labelled < row.rows else ""
        return f"<div>{value}{track}</div>{basis}"

    def _foot(self) -> str:
        measure, figure = self._measure, ""
        if measure.is_known:
            place = self._place(measure.overall)
            value = f'<span class="value"><b>{measure.write(measure.overall)}</b></span>'
            figure = f"<div>{value}{markup.track(markup.span(place, place, 'mark'))}</div>"
        hint = f" <small>scroll for all {len(self._table)}</small>" if self._scrolls else ""
        cells = [
            f'<th scope="row" class="name words"><b>All rows</b>{hint}</th>',
            _number(f"{self._table['rows'].sum():,}"),
            f'<td class="figure">{figure}</td>',
            *(_further(column, None) for column in self._further),
            *[_number("")] * (self._has_lift + self._has_cases),
        ]
        return "".join([*cells, _number(""), '<td class="definition"></td>'])

    def _place(self, value: float) -> float:
        return float(np.clip((value - self._start) / (self._end - self._start), 0, 1))


def _size_column(result: Result) -> list[Column]:
    """Return, for regions that have a size such as a population, its sum in each."""
    if (sizes := places.sizes(result)) is None:
        return []
    name, sums = sizes
    return [Column(name, list(map(spell, sums)), spell(sums.sum()), [""] * len(sums))]


def _axis(measure: Measure) -> tuple[float, float]:
    """Return the ends of the bars' axis. A wild interval does not get to squeeze the others."""
    estimates = measure.estimates
    is_shown = (estimates["labelled"].values > 0) & ~np.isnan(estimates["estimate"].values)
    if not is_shown.any():
        return 0, 1
    low, middle, high = (estimates[name].values[is_shown] for name in ("low", "estimate", "high"))
    reach = np.abs(middle).max()
    start = max(np.fmin(low, middle).min(), middle.min() - reach)
    end = min(np.fmax(high, middle).max(), middle.max() + reach)
    if start > _FAR_FROM_ZERO * end > 0 and end > start:
        return start - 0.05 * (end - start), end
    start, end = min(start, 0) if middle.min() < 0 else 0, max(end, 0)
    return start, end if end > start else start + 1


def _number(value: str, below: str = "") -> str:
    below = f"<br><small>{below}</small>" if below else ""
    return f'<td class="number">{value}{below}</td>'


def _kind(column: Column) -> str:
    return "further words" if column.below is None else "median"


def _further(column: Column, group: int | None) -> str:
    """Return a further column's cell for a group, or with None for all rows."""
    words = text(column.overall if group is None else column.cells[group])
    if column.below is not None and group is not None:
        words += f"<br><small>{column.below[group]}</small>"
    return f'<td class="{_kind(column)}">{words}</td>'


def _condition(condition: Condition, complete: bool) -> str:
    n_categories = max(len(condition.categories), len(condition.seen or ()))
    words = condition.words(complete=complete and n_categories > _FEW_CATEGORIES)
    return f'<span class="condition">{text(words)}</span>'


def definition(result: Result, row: Any, complete: bool = False) -> str:
    """Return the definition in a row of `segments.table`, and how well it fits if it is a rule.

    Each condition is set off, so that an "or" within one is not taken for an "or" between rules.
    If it is `complete` it lists every category.
    """
    described = segments.portraits(result).rules
    rules = described[row.Index].rules if described else ()
    if not (rules and all(rule.conditions for rule in rules)):
        return text(row.definition)
    lines = (" and ".join(_condition(own, complete) for own in rule.conditions) for rule in rules)
    fit = segments.fit_words(row.coverage, row.purity)
    return "<br><b>or</b> ".join(lines) + (f" <small>{fit}</small>" if fit else "")


class SegmentsView(View):
    """A click selects a group. Names can be edited, and the figure that is shown chosen."""

    title = "Segments"
    leads = True

    def __init__(self, result: Result, height: int) -> None:
        self.panes = [Pane(on_action=_acted)]

    def update(self, result: Result, selection: Selection | None) -> None:
        """Write the table."""
        selected = selection.cluster if selection and selection.is_cluster else None
        self.panes[0].html = SegmentTable(result, self.is_live).html(selected)

    @classmethod
    def report(cls, result: Result) -> list[Section]:
        """Return the table."""
        return [Section(Chapter.SEGMENTS, cls.still(result).panes)]


def _acted(result: Result, action: dict[str, Any]) -> Answer:
    """Answer what was done in the table, unless it is about a group that has since gone."""
    choices, groups = measure_of(result).choices(), range(result.n_clusters)
    match action:
        case {"select": int(number)} if number in groups:
            return Selection(number)
        case {"shown": int(index)} if index in range(len(choices)):
            return {"positive": choices[index]}
        case {"rename": int(number), "name": str(name)} if number in groups:
            names = dict(enumerate(result.names)) | {number: " ".join(name.split())}
            return {"cluster_names": {group: name for group, name in names.items() if name}}
    return {}
