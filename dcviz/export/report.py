"""One HTML page that holds its scripts and figures, and asks nothing of the network."""

from importlib.metadata import version

import xarray as xr
from bokeh.embed import components
from bokeh.plotting import figure
from bokeh.resources import Resources

from dcviz.analysis.finding import Finding
from dcviz.export import html
from dcviz.export.html import text
from dcviz.plots import drawing, still, style

_PROFILED = 24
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
    "with the target ignored."
)


def _main_figures(finding: Finding) -> dict[str, figure]:
    fit, paired = finding.fit, finding.fit.study.paired is not None
    if fit.atlas is not None:
        main = {"Regions": still.regions(fit)}
    elif fit.regions is not None:
        main = {"U-matrix: dark is far apart": still.lattice(fit)}
    elif paired:
        main = dict(zip(("Features", "Paired columns"), still.spaces(fit), strict=True))
    else:
        main = {"Partition": still.partition(fit)}
    measure = "residuals from independence" if paired else f"as shares of each {fit.group_name}"
    title = f"{fit.group_name.title()}s × {text(finding.target)}, {measure}"
    return main | {title: still.table(fit, "residual" if paired else "share")}


def _groups(profiles: xr.Dataset, name: str) -> str:
    colours = style.colours_of(profiles)
    body = "".join(
        f'<tr><td><span class="dot" style="background:{style.COLOURS[colours[k]]}"></span>{k}</td>'
        f"<td>{profiles['rows'].values[k]:,}</td><td>{text(words, 500)}</td></tr>"
        for k, words in enumerate(profiles["description"].values)
    )
    head = f"<tr><th>{name}</th><th>rows</th><th>what sets it apart</th></tr>"
    return f'<table class="groups">{head}{body}</table>'


def page(finding: Finding, name: str = "") -> str:
    """Return the report on a finding in the table called `name`."""
    fit, group = finding.fit, finding.fit.group_name
    profiles = drawing.cluster_profiles(fit, name_length=120)
    largest = sorted((-profiles["rows"].values).argsort(kind="stable")[:_PROFILED].tolist())
    main = _main_figures(finding)
    bars = {f"{group.title()} {k}": still.profile(profiles, k) for k in largest}
    longest = max(map(len, profiles["feature"].values))
    planes = {} if fit.regions is None else {"Values, above relevance": still.planes(fit)}
    script, divs = components(main | bars | planes)

    def grid(figures: dict[str, figure], least: int) -> str:
        cells = "".join(f"<div><h3>{title}</h3>{divs[title]}</div>" for title in figures)
        return f'<div class="grid" style="--least: {least}px">{cells}</div>'

    settings = {
        name: text(value)
        for name, value in fit.model.get_params(deep=False).items()
        if name not in ("progress", "warm_start")
    }
    notes = [*finding.source.original.attrs.get("notes", ()), *finding.notes()]
    credit = finding.source.original.attrs.get("credit")
    title = f"{text(name, 80)}: {fit.n_clusters} {group}s" if name else f"{fit.n_clusters} {group}s"
    which = f"The {_PROFILED} largest" if fit.n_clusters > _PROFILED else f"Each {group}"
    sections = [
        f"<h1>{title}</h1>",
        f'<div class="muted">{finding.method.title} of {len(fit.labels):,} rows, by dcviz '
        f"{version('dcviz')}.{f' Data: {text(credit, 300)}' if credit else ''}</div>",
        f'<p class="verdict">{html.verdict(finding)}</p><div>{finding.details()}</div>',
        f'<div class="muted">{_ABOUT}</div>',
        f'<p class="warning">{text(finding.warning(), 300)}</p>' * bool(finding.restating),
        grid(main, 340 if len(main) > 2 else 480),
        f"<h2>The {group}s</h2>{_groups(profiles, group)}",
        f"<h2>The types</h2>{_groups(drawing.type_profiles(fit, name_length=120), 'type')}"
        if fit.study.paired
        else "",
        f"<h2>The most relevant features</h2>{grid(planes, 600)}" * bool(planes),
        f"<h2>{which} against all rows</h2>{grid(bars, 340 if longest <= 20 else 520)}",
        "<h2>What was done to the table</h2>",
        f"<ul>{''.join(f'<li>{text(note, 400)}</li>' for note in notes)}</ul>" * bool(notes),
        html.treatment_table(finding, most=60),
        f"<h2>Settings</h2>{html.pairs(('setting', 'value'), settings)}",
    ]
    library = "".join(
        f"<script>{js}</script>" for js in Resources("inline", components=["bokeh"]).js_raw[:1]
    )
    return (
        '<!DOCTYPE html><html lang="en"><head><meta charset="utf-8">'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{title}</title><style>{_CSS}</style>{library}</head>"
        f"<body>{''.join(sections)}{script}</body></html>"
    )
