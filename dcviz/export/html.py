"""The styles and the headline that the report and the explorers share."""

from dcviz.analysis.describe.headline import Headline
from dcviz.plots import style
from dcviz.plots.markup import text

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


def finding(headline: Headline) -> str:
    """Return a headline's first sentence."""
    return f'<b class="big">{text(headline.large)}</b> {text(headline.rest, 200)}'
