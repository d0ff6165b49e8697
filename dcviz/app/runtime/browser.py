"""What a page does in the browser itself: see ``browser.js``."""

import secrets
from collections import OrderedDict
from pathlib import Path
from typing import Any, ClassVar

import param
from panel.reactive import ReactiveHTML

from dcviz.app import theme
from dcviz.app.settings import Settings
from dcviz.plots import style

# Of so many explorers a server remembers a few numbers and names of columns.
_MOST_REMEMBERED = 1000
_CSS = f"""
:host {{ position: sticky; top: 0; z-index: 1002; }}
[role=alert] {{ position: absolute; top: 12px; left: 50%; translate: -50%; padding: 10px 16px;
  border-radius: 6px; font: 14px {style.FONT}; background: {style.CSS_INK};
  color: {style.CSS_PAPER}; }}
"""


class LeftOff:
    """The changes to an explorer's settings, for a page that was cut off from it to find again.

    Names of clusters are left out, since a new explorer may number its clusters otherwise.
    """

    _by_token: ClassVar[OrderedDict[str, dict[str, Any]]] = OrderedDict()

    def __init__(self, settings: Settings) -> None:
        self._settings, self.token = settings, secrets.token_urlsafe()
        names = [name for name in settings.setting_names if name != "cluster_names"]
        settings.param.watch(self._note, names)

    def restore(self, token: str) -> None:
        """Make the changes that were made to the explorer with that token."""
        changes, settings = self._by_token.get(token, {}), self._settings
        if set(changes) <= set(settings.setting_names) and settings.offers(changes):
            settings.param.update(**changes)

    def _note(self, *events: Any) -> None:
        changes = self._by_token.pop(self.token, {})
        changes |= {event.name: getattr(self._settings, event.name) for event in events}
        self._by_token[self.token] = changes
        if len(self._by_token) > _MOST_REMEMBERED:
            self._by_token.popitem(last=False)


class Browser(ReactiveHTML):
    """The first part of a page's root column, which looks after all the others.

    It veils them while Python does not answer, and reconnects to a server. It gives controls their
    names, keys and colours, and panes their buttons to enlarge them. Where one page is inside
    another, the outer one does all that.

    Attributes
    ----------
    escapes
        Counts the presses of Esc on an explorer's page.
    """

    escapes = param.Integer(default=0)
    takes_escape = param.Boolean(default=False)
    asked = param.Integer(default=0)
    answered = param.Integer(default=0)
    token = param.String(default="")
    earlier_token = param.String(default="")
    css = param.String(default=theme.PART_CSS)

    _stylesheets: ClassVar = [_CSS]
    _template = """<div id="notice" role="alert" hidden="true"></div>"""
    _scripts: ClassVar = {
        "render": Path(__file__).with_suffix(".js").read_text("utf-8"),
        "after_layout": "state.finishParts?.()",
        "answered": "state.answered()",
        "remove": "state.stop?.()",
    }

    def __init__(self, left_off: LeftOff | None = None) -> None:
        super().__init__(
            height=0, margin=0, sizing_mode="stretch_width", css_classes=["dcviz-browser"]
        )
        self.param.watch(lambda event: self.param.update(answered=event.new), "asked")
        if left_off is not None:
            self.param.update(token=left_off.token, takes_escape=True)
            self.param.watch(lambda event: left_off.restore(event.new), "earlier_token")
