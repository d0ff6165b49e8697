"""The Profiles view: the groups side by side, and one group's features against all rows'."""

import numpy as np

from dcviz.analysis.describe import segments
from dcviz.analysis.describe.measures import measure_of
from dcviz.analysis.describe.profiles import profiles
from dcviz.analysis.describe.traits import Bar, Traits
from dcviz.analysis.result import Result
from dcviz.analysis.selection import Selection
from dcviz.plots import cards, markup, style
from dcviz.plots.base import HEADER_HEIGHT, Chapter, Pane, Section, View
from dcviz.plots.markup import heading, text

N_BARS, _COMPARED_FEATURES = 8, 12
# A cell gets its deepest tint at so many standard deviations. Text stays legible on that tint.
_DEEPEST_AT, _DEEPEST_TINT = 1.5, 0.45
_ABOVE, _BELOW = "#e66101", "#3b8bd0"


def comparison_table(result: Result) -> str:
    """Return the features in which the groups differ most, with each group's value, tinted."""
    traits, names = segments.portraits(result).traits, segments.names(result)
    groups = [k for k in measure_of(result).order if result.sizes[k]]
    head = [heading(markup.badge(k, result.colours[k]), tooltip=text(names[k])) for k in groups]
    lines = []
    for feature in traits.telling(_COMPARED_FEATURES):
        bars = [traits.bar(k, feature, by_mean=True) for k in groups]
        name = f'<th scope="row" class="words">{text(bars[0].name)}</th>'
        overall = f'<td class="muted">{bars[0].overall}</td>'
        lines.append(f"<tr>{name}{''.join(map(_tinted, bars))}{overall}</tr>")
    head = [heading("feature", "words"), *head, heading("all rows")]
    return markup.table("comparison", "The groups side by side", "".join(head), lines)


def _tinted(bar: Bar) -> str:
    tint = round(255 * _DEEPEST_TINT * min(abs(bar.deviation) / _DEEPEST_AT, 1))
    colour = _ABOVE if bar.deviation > 0 else _BELOW
    return f'<td style="background:{colour}{tint:02x}">{bar.value}</td>'


class ProfilesView(View):
    """What sets the selection apart, or else the leading group, beside all groups' values."""

    title = "Profiles"

    def __init__(self, result: Result, height: int) -> None:
        tallest, note = height - HEADER_HEIGHT, "means; orange is high, and blue low"
        self.panes = [
            Pane(title="Side by side", note=note, tallest=tallest),
            Pane(title="", tallest=tallest),
        ]

    def update(self, result: Result, selection: Selection | None) -> None:
        """Write both tables."""
        comparison, own = self.panes
        comparison.html = comparison_table(result)
        selection = selection or Selection(int(measure_of(result).order[0]))
        cluster = selection.cluster
        colour = style.NEUTRAL if cluster is None else style.COLOURS[result.colours[cluster]]
        if cluster is not None and selection.is_cluster:
            traits, group = segments.portraits(result).traits, cluster
            own.title = f"{result.group_name.title()} {cluster}"
            own.note = segments.names(result)[cluster]
        else:
            chosen = selection.mask(result).astype(int)
            traits, group = Traits(profiles(result.described, chosen, 2)), 1
            own.title, own.note = f"{chosen.sum():,} selected rows", ""
        own.html = cards.bars(traits, group, colour, N_BARS)

    @classmethod
    def report(cls, result: Result) -> list[Section]:
        """Return a card for each group, and the groups side by side if they fit on a page."""
        sections = [cards.section(result)]
        if np.count_nonzero(result.sizes) <= _COMPARED_FEATURES:
            sections.append(Section(Chapter.PICTURES, cls.still(result).panes[:1]))
        return sections
