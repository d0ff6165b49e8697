"""The explorers' HTML. Everything that comes from the user's table is escaped here."""

import re
from html import escape

import numpy as np
import pandas as pd
import xarray as xr

from dcviz.analysis.profiles import shorten
from dcviz.app.frames import Frame
from dcviz.data.kinds import spell
from dcviz.plots import style

SHOWN_ROWS, _SHOWN_COLUMNS = 100, 40

CSS = f"""
:host {{ font-family: {style.FONT}; font-size: 12px; color: {style.INK}; }}
.bk-clearfix {{ display: block !important; }}
.muted {{ color: {style.MUTED}; }}
.line {{ white-space: nowrap; overflow: hidden; text-overflow: ellipsis; line-height: 20px; }}
.headline {{ display: flex; align-items: baseline; gap: 12px; font-size: 14px; line-height: 28px; }}
.headline b.big {{ font-size: 21px; }}
.status {{ margin-left: auto; flex: none; font-size: 12px; }}
.error {{ background: #fdecea; color: #8a1c12; border-radius: 4px; padding: 0 10px; height: 48px;
          line-height: 16px; display: flex; align-items: center; overflow: auto; font-size: 13px; }}
.ends {{ display: flex; justify-content: space-between; font-size: 11px; }}
table {{ border-collapse: collapse; font-variant-numeric: tabular-nums; }}
th, td {{ padding: 2px 9px; white-space: nowrap; text-align: right; }}
th {{ position: sticky; top: 0; background: #f3f5f7; }}
td {{ border-bottom: 1px solid #eef0f3; }}
.left th, .left td {{ text-align: left; vertical-align: top; white-space: normal; width: 50%;
                      overflow-wrap: anywhere; }}
.dot {{ display: inline-block; width: 9px; height: 9px; border-radius: 50%; margin-right: 5px; }}
"""


def text(value: object, length: int = 60) -> str:
    """Return the user's text as HTML that shows it literally, cut to `length`."""
    return style.plain(escape(shorten(value, length)))


def caption(title: str, note: str = "") -> str:
    """Return a view's title, with a note. Both must already be safe."""
    return f'<div class="line"><b>{title}</b> <span class="muted">{note}</span></div>'


def slider_ends(low: str, high: str, tooltip: str) -> str:
    """Return what the two ends of a slider mean."""
    return f'<div class="ends muted" title="{tooltip}"><span>{low}</span><span>{high}</span></div>'


def headline(frame: Frame, error: str | None, baseline_name: str) -> str:
    """Say what was found on unseen rows, or what went wrong."""
    if error is not None:
        return (
            f'<div class="error" role="alert"><span>{text(error, 600)} '
            '<span class="muted">The last good fit is shown below.</span></span></div>'
        )
    evidence, target = frame.fit.evidence, text(frame.settings["target"], 32)
    bits = _bits(evidence.score, evidence.ceiling)
    if evidence.n_rows < 2 or not np.isfinite(evidence.error):
        verdict = '<b class="big">Not scored</b> too few rows or groups can be set aside'
    elif evidence.found:
        verdict = f'<b class="big">{bits} bits</b> about <b>{target}</b> on unseen rows'
    else:
        verdict = f'<b class="big">Nothing found</b> about <b>{target}</b> beyond chance'
    plain = (
        "…" if frame.baseline is None else _bits(frame.baseline.evidence.score, evidence.ceiling)
    )
    details = (
        f"{baseline_name} <b>{plain}</b> · at most {_bits(evidence.ceiling, evidence.ceiling)} · "
        f"{bits} ± {_bits(evidence.error, evidence.ceiling)} bits per row on "
        f"{evidence.n_rows:,} rows kept out of training"
    )
    seconds, stage, _ = frame.course[-1]
    status = f"settled, {seconds:.1f} s" if frame.done else f"{stage}…"
    tooltip = (
        "How much knowing a row's cluster tells about its target. One bit halves the "
        "possibilities; 0 is chance. The ± is one standard error."
    )
    return (
        f'<div class="headline"><span class="line" style="line-height:28px" title="{tooltip}">'
        f'{verdict}</span><span class="status muted">{status}</span></div>'
        f'<div class="line muted">{details}</div>'
    )


def _bits(value: float, ceiling: float) -> str:
    return f"{value:z.{2 if ceiling >= 0.5 else 3}f}" if np.isfinite(value) else "–"


def rows_table(
    rows: pd.DataFrame,
    clusters: np.ndarray,
    palette: np.ndarray,
    total: int,
    selected: bool,
    group: str,
) -> str:
    """Return the first of `total` rows, each with its cluster."""
    shown = rows.iloc[:, :_SHOWN_COLUMNS]
    note = f"the first {len(shown)} are shown" if total > len(shown) else ""
    if rows.shape[1] > shown.shape[1]:
        note += f" ({_SHOWN_COLUMNS} of {rows.shape[1]:,} columns)"
    if not selected:
        note += " · select some in any view"
    head = "".join(f"<th>{text(name, 28)}</th>" for name in ["", group, *shown.columns])
    colours = [style.COLOURS[index] for index in palette[clusters]]
    body = "".join(
        f'<tr><td class="muted">{text(index, 24)}</td>'
        f'<td><span class="dot" style="background:{colour}"></span>{cluster}</td>'
        + "".join(f"<td>{_cell(value)}</td>" for value in values)
        + "</tr>"
        for (index, *values), cluster, colour in zip(
            shown.itertuples(name=None), clusters, colours, strict=False
        )
    )
    title = f"{total:,} row{'s' * (total != 1)}{' selected' * selected}"
    return f"{caption(title, note)}<table><tr>{head}</tr>{body}</table>"


def _cell(value: object) -> str:
    if isinstance(value, float | np.floating):
        return "" if np.isnan(value) else spell(float(value), digits=5)
    return "" if value is None or value is pd.NA or value is pd.NaT else text(value, 40)


def treatments(result: xr.Dataset, unused: dict[str, str]) -> str:
    """Say what was done to each column, grouping those treated alike."""
    groups: dict[str, list[str]] = {}
    if "bin_start" in result:
        groups[f"the target, cut into {result.sizes['category']} quantile bins"] = [
            result.attrs["target"]
        ]
    sides = [side for side in ("", "y_") if f"{side}column" in result.coords]
    columns, said = (
        np.concatenate([result[side + name].values for side in sides])
        for name in ("column", "treatment")
    )
    for column, treatment in zip(columns, said, strict=True):
        for phrase in treatment.split("; "):
            groups.setdefault(re.sub(r"^[\d,]+ missing", "missing cells", phrase), []).append(
                column
            )
    for column, reason in unused.items():
        groups.setdefault(f"left out: {reason}", []).append(column)
    lines = "".join(
        f"<tr><td>{text(treatment, 130)}</td><td>"
        f"{', '.join(text(name, 28) for name in names[:6])}"
        f"{f' and {len(names) - 6:,} more' * (len(names) > 6)}</td></tr>"
        for treatment, names in groups.items()
    )
    head = "<tr><th>what was done</th><th>columns</th></tr>"
    return f'<table class="left" width="100%">{head}{lines}</table>'


def left_out(unused: dict[str, str]) -> str:
    """Name the columns that were left out; the Training tab says why."""
    names = ", ".join(text(name, 20) for name in list(unused)[:5])
    more = f" and {len(unused) - 5} more" * (len(unused) > 5)
    return f'<div class="muted" style="font-size: 11px">Left out: {names}{more}</div>'
