"""The Profiles view: the groups side by side, and one group's features against all rows'."""

import numpy as np

from dcviz.analysis.describe import places, segments
from dcviz.analysis.describe.measures import measure_of
from dcviz.analysis.describe.profiles import profiles
from dcviz.analysis.describe.traits import Bar, Traits
from dcviz.analysis.result import Result
from dcviz.analysis.selection import Selection
from dcviz.plots import cards, markup, style
from dcviz.plots.base import HEADER_HEIGHT, Chapter, Pane, Section, View
from dcviz.plots.markup import heading, text

N_BARS, _COMPARED_FEATURES = 8, 12
# So many groups' values fit across a sheet of paper.
MOST_SIDE_BY_SIDE = 10
# A cell gets its deepest tint at so many standard deviations. Text stays legible on that tint.
_DEEPEST_AT, _DEEPEST_TINT = 1.5, 0.45
_ABOVE, _BELOW = "#e66101", "#3b8bd0"


def side_by_side(result: Result, title: str, lines: list[list[Bar]]) -> str:
    """Return a tinted table with a column for each group, from lines of every group's value."""
    names = segments.names(result)
    groups = [k for k in measure_of(result).order if result.sizes[k]]
    head = [heading(markup.badge(k, result.colours[k]), tooltip=text(names[k])) for k in groups]
    body = (
        f'<tr><th scope="row" class="words">{text(bars[0].name)}</th>'
        f"{''.join(_tinted(bars[k]) for k in groups)}"
        f'<td class="muted">{bars[0].overall}</td></tr>'
        for bars in lines
    )
    head = [heading(title, "words"), *head, heading("all rows")]
    return markup.table("comparison", f"The groups' {title}s side by side", "".join(head), body)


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
            Pane(title="Side by side", note=note, tallest=tallest, share=1.1),
            Pane(title="", tallest=tallest, share=0.95),
        ]

    def update(self, result: Result, selection: Selection | None) -> None:
        """Write both tables."""
        comparison, own = self.panes
        traits, groups = segments.portraits(result).traits, range(result.n_clusters)
        features = traits.telling(_COMPARED_FEATURES)
        lines = [[traits.bar(k, feature, by_mean=True) for k in groups] for feature in features]
        comparison.html = side_by_side(result, "feature", lines)
        selection = selection or Selection(int(measure_of(result).order[0]))
        cluster = selection.cluster
        colour = style.NEUTRAL if cluster is None else style.COLOURS[result.colours[cluster]]
        if cluster is not None and selection.is_cluster:
            group = cluster
            own.title = f"{result.group_name.title()} {cluster}"
            own.note = segments.names(result)[cluster]
        else:
            chosen = selection.mask(result).astype(int)
            traits, group = Traits(profiles(places.described(result), chosen, 2)), 1
            own.title, own.note = f"{chosen.sum():,} selected rows", ""
        own.html = cards.bars(traits, group, colour, N_BARS)

    @classmethod
    def report(cls, result: Result) -> list[Section]:
        """Return a card for each group, and the groups side by side if they fit on a page."""
        sections = [cards.section(result)]
        if np.count_nonzero(result.sizes) <= MOST_SIDE_BY_SIDE:
            sections.append(Section(Chapter.PICTURES, cls.still(result).panes[:1]))
        return sections
