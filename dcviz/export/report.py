"""One HTML page that holds its scripts and figures, and asks nothing of the network."""

from importlib.metadata import version

from bokeh.embed import components
from bokeh.resources import Resources

from dcviz.analysis.describe import headline, notes
from dcviz.analysis.evaluation.analyses import with_quick_analyses
from dcviz.analysis.result import Result
from dcviz.export import html
from dcviz.plots import markup, style
from dcviz.plots.base import Pane, Section
from dcviz.plots.markup import text
from dcviz.plots.views import views_of

_POLICY = (
    "default-src 'none'; script-src 'unsafe-inline' 'unsafe-eval'; style-src 'unsafe-inline'; "
    "img-src data: blob:"
)
_CSS = f"""
body {{ font: 14px/1.5 {style.FONT}; color: {style.INK}; background: white; max-width: 1180px;
        margin: 24px auto; padding: 0 20px; }}
h1 {{ font-size: 24px; margin: 0; overflow-wrap: anywhere; }}
h2 {{ font-size: 17px; margin: 28px 0 6px; }}
h3 {{ font-size: 13px; margin: 0 0 4px; }}
h3 .muted {{ font-weight: normal; }}
h2 + .grid {{ margin-top: 0; }}
.big {{ font-size: 26px; }}
.verdict {{ font-size: 17px; margin: 14px 0 0; }}
.grid {{ display: grid; gap: 14px 24px; margin-top: 14px;
         grid-template-columns: repeat(auto-fit, minmax(min(var(--least), 100%), 1fr)); }}
.grid > div {{ min-width: 0; break-inside: avoid; }}
.groups tr > :last-child {{ text-align: left; white-space: normal; width: 100%; }}
{html.CSS}
"""
_ABOUT = (
    "The score is how much knowing a row's group tells about its target: one bit halves the "
    "possibilities, and 0 is chance. The ± is one standard error. The baseline is the same method "
    "with the target ignored. Rates are estimates for new rows. A group's stability is its overlap "
    "with its like in fits to other rows, from 0 to 1. Figures in brackets after a feature are "
    "means, unless they are named."
)


def _sections(result: Result) -> list[Section]:
    """Return the main views side by side, under no heading, and then each of the others."""
    main, sections = Section(""), []
    for view in views_of(result):
        for section in view.report(result):
            if view.main:
                main.panes += section.panes
            else:
                sections.append(section)
    if len(main.panes) > 2:
        main.least_width = 340
    return [main, *sections]


def _pane(pane: Pane, divs: dict[Pane, str]) -> str:
    body = divs.get(pane, pane.html)
    if pane.title is None:
        return f"<div>{body}</div>"
    note = f'<span class="muted">{text(pane.note, 400)}</span>' if pane.note else ""
    return f"<div><h3>{text(pane.title, 200)} {note}</h3>{body}</div>"


def _views(result: Result) -> str:
    """Return the views of a result, and the script that draws their figures."""
    sections = _sections(result)
    drawn = [pane for section in sections for pane in section.panes if pane.figure is not None]
    script, places = components([pane.figure for pane in drawn])
    divs, parts = dict(zip(drawn, places, strict=True)), []
    for section in sections:
        if section.heading:
            parts.append(f"<h2>{section.heading}</h2>")
        cells = "".join(_pane(pane, divs) for pane in section.panes)
        parts.append(f'<div class="grid" style="--least: {section.least_width}px">{cells}</div>')
    return "".join(parts) + script


def _finding(result: Result) -> str:
    inputs, words = result.inputs, headline.headline(result)
    about = f"{inputs.method.title} of {len(result.labels):,} rows, by dcviz {version('dcviz')}."
    if credit := inputs.columns.original.attrs.get("credit"):
        about += f" Data: {text(credit, 300)}"
    parts = [
        f'<div class="muted">{about}</div>',
        f'<p class="verdict">{html.finding(words)}<br>{text(words.more, 400)}</p>',
        f'<div class="muted">{headline.details(result)}</div>',
    ]
    if warning := notes.warning(result):
        parts.append(f'<p class="warning">{text(warning, 300)}</p>')
    return "".join(parts)


def _data_and_method(result: Result) -> str:
    parts = ["<h2>What was done to the table</h2>"]
    if lines := [*result.inputs.columns.original.attrs.get("notes", ()), *notes.notes(result)]:
        parts += ["<ul>", *(f"<li>{text(line, 400)}</li>" for line in lines), "</ul>"]
    parts.append(markup.treatment_table(result, most=60, name_length=120))
    settings = {
        name: text(value)
        for name, value in result.model.get_params(deep=False).items()
        if name not in ("progress", "warm_start")
    }
    parts.append(f"<h2>How to read the figures</h2><p>{_ABOUT}</p>")
    parts += ["<h2>Settings</h2>", markup.pairs(("setting", "value"), settings)]
    return "".join(parts)


def page(result: Result, name: str = "") -> str:
    """Return the report on a result in the table called `name`."""
    result = with_quick_analyses(result)
    title = f"{result.n_clusters} {result.group_name}s"
    if name:
        title = f"{text(name, 80)}: {title}"
    body = f"<h1>{title}</h1>{_finding(result)}{_views(result)}{_data_and_method(result)}"
    library = "".join(
        f"<script>{js}</script>" for js in Resources("inline", components=["bokeh"]).js_raw[:1]
    )
    return (
        '<!DOCTYPE html><html lang="en"><head><meta charset="utf-8">'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{title}</title><style>{_CSS}</style>{library}</head>"
        f"<body>{body}</body></html>"
    )
