"""The HTML that the report and the explorers share. The user's text is escaped here."""

from html import escape

from dcviz.analysis.describe.profiles import shorten
from dcviz.analysis.finding import Finding, treatments
from dcviz.plots import style

CSS = f"""
.muted {{ color: {style.MUTED}; }}
.warning {{ background: #fff4d6; color: #6b4e00; border-radius: 4px; padding: 3px 6px; }}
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


def verdict(finding: Finding) -> str:
    """Say what was found on unseen rows."""
    large, rest = finding.verdict(f"<b>{text(finding.target, 32)}</b>")
    return f'<b class="big">{large}</b> {rest}'


def pairs(head: tuple[str, str], lines: dict[str, str]) -> str:
    """Return a table of two columns, from text that is already safe."""
    body = "".join(f"<tr><td>{left}</td><td>{right}</td></tr>" for left, right in lines.items())
    titles = f"<tr><th>{head[0]}</th><th>{head[1]}</th></tr>"
    return f'<table class="left" width="100%">{titles}{body}</table>'


def treatment_table(finding: Finding, most: int = 6) -> str:
    """Say what was done to each column, grouping those treated alike."""
    lines = {
        text(phrase, 130): ", ".join(text(name, 28 if most < 10 else 120) for name in names[:most])
        + f" and {len(names) - most:,} more" * (len(names) > most)
        for phrase, names in treatments(finding.fit.model.result_, finding.unused).items()
    }
    return pairs(("what was done", "columns"), lines)
