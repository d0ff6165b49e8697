"""A card for each group, for the report, and the bars that it shares with the Profiles view."""

from typing import Any

import numpy as np

from dcviz.analysis.describe import segments
from dcviz.analysis.describe.measures import measure_of
from dcviz.analysis.describe.notes import counted_rows
from dcviz.analysis.describe.rates import percent
from dcviz.analysis.describe.traits import Traits, capitalized
from dcviz.analysis.result import Result
from dcviz.plots import markup, style
from dcviz.plots.base import Chapter, Pane, Section
from dcviz.plots.markup import heading, text
from dcviz.plots.segments import definition

_BARS_ON_A_CARD = 5
# Nobody reads more cards than this, and the table has every group.
_MOST_CARDS = 40


def bars(traits: Traits, group: int, colour: str, count: int) -> str:
    """Return the features in which a group differs most, as a table with bars."""
    every = [traits.bar(group, feature) for feature in traits.leading(group, count)]
    reach = 2 * max([1, *(abs(bar.deviation) for bar in every)])
    lines = []
    for bar in every:
        drawn = markup.span(0.5, 0.5 + bar.deviation / reach, colour=colour)
        lines.append(
            f'<tr><th scope="row" class="words">{text(bar.title)}</th><td><b>{bar.value}</b></td>'
            f'<td class="muted">{bar.overall}</td>'
            f'<td title="{bar.deviation:+.1f} standard deviations">'
            f"{markup.track(drawn, markup.span(0.5, 0.5, 'mark'))}</td></tr>"
        )
    titles = (
        heading("here") + heading("all rows") + heading('<span class="unseen">difference</span>')
    )
    return markup.table("bars", "What sets it apart", heading("feature", "words") + titles, lines)


def _card(result: Result, row: Any, estimate: str, further: list[str]) -> str:
    number, colour = row.Index, result.colours[row.Index]
    facts = [f"{counted_rows(row.rows)}, {percent(row.share)} of all."]
    if estimate:
        facts.append(f"<b>{text(capitalized(estimate))}</b>.")
    facts += [f"{text(capitalized(words))}." for words in further if words]
    if not np.isnan(row.stability):
        facts.append(f"{segments.stability_word(row.stability).title()}.")
    parts = [
        f"<h3>{markup.badge(number, colour)}<span>{text(row.name)}</span></h3>",
        f"<p>{' '.join(facts)}</p>",
        f"<p>What sets it apart: {text(row.description)}</p>",
    ]
    if row.definition != row.description:
        parts.append(f'<p class="rule">As a rule: {definition(result, row, complete=True)}</p>')
    if row.rows:
        traits = segments.portraits(result).traits
        parts.append(bars(traits, number, style.COLOURS[colour], _BARS_ON_A_CARD))
    look = f'style="border-top-color:{style.COLOURS[colour]}"'
    return f'<article class="card" {look}>{"".join(parts)}</article>'


def section(result: Result) -> Section:
    """Return the cards, in the order of the segment table."""
    measure = measure_of(result)
    table, estimates = segments.table(result, measure), measure.words()
    shown = table[table["rows"].rank(ascending=False, method="first") <= _MOST_CARDS]
    columns, panes = measure.columns(), []
    for row in shown.itertuples():
        further = [column.words(row.Index) for column in columns]
        estimate = estimates[row.Index] if estimates[row.Index] not in "".join(further) else ""
        panes.append(Pane(html=_card(result, row, estimate, further)))
    note = f"These are the {len(shown)} largest." if len(shown) < len(table) else ""
    return Section(Chapter.CARDS, panes, columns=2, note=note)
