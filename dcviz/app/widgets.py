"""The pieces of Panel that every explorer's page is built from."""

from collections.abc import Callable
from typing import Any, ClassVar

import panel as pn
import param
from bokeh.models import CustomJSTickFormatter
from bokeh.plotting import figure

from dcviz.analysis.result import Result
from dcviz.app import text, theme
from dcviz.plots import style

WIDE: dict[str, Any] = {"sizing_mode": "stretch_width", "margin": (4, 8)}
THEME = theme.ROOT
_SLIDER_CSS = f"""
.noUi-connect {{ background: {style.CSS_ACCENT} !important; }}
.noUi-target {{ box-shadow: none; background: {theme.BORDER}; border: none; }}
.noUi-target.noUi-horizontal {{ height: 6px; margin: 9px 0; }}
.noUi-horizontal .noUi-handle {{ width: 18px; height: 18px; top: -6px; right: -9px; cursor: grab;
  border-radius: 50%; border: 2px solid {style.CSS_ACCENT}; box-shadow: none;
  background: {style.CSS_PAPER}; }}
"""
_TABS_CSS = f"""
:host {{ grid-template-columns: minmax(0, 1fr) !important; }}
.bk-tab {{ color: {style.CSS_MUTED}; background: none; border: none; }}
.bk-tab.bk-active {{ color: {style.CSS_INK}; background: none; font-weight: 600;
  box-shadow: inset 0 -2px {style.CSS_ACCENT}; }}
"""
# `Browser` adds the button, which marks the pane as enlarged.
_PANE_CSS = f"""
:host {{ position: relative; padding-right: 24px; }}
:host([data-enlarged]) {{ flex: 0 0 100% !important; height: auto !important;
  max-height: 85vh !important; --dcviz-figure-height: max(70vh, 420px); --dcviz-enlarged: 75vh; }}
.enlarge {{ position: absolute; top: 0; right: 0; width: 24px; height: 24px; padding: 0;
  border: none; background: none; color: {style.CSS_MUTED}; font-size: 16px; cursor: pointer; }}
.enlarge::before {{ content: "⤢"; }}
.enlarge[aria-pressed="true"]::before {{ content: "✕"; font-size: 13px; }}
.enlarge:hover {{ color: {style.CSS_ACCENT}; }}
"""


class _AtOnce:
    """Panel's server waits 50 ms for further changes, but a trainer drops old ones itself."""

    _debounce: ClassVar[int] = 0


class _IntSlider(_AtOnce, pn.widgets.IntSlider):
    pass


class _FloatSlider(_AtOnce, pn.widgets.FloatSlider):
    pass


def html(content: str = "", **options: Any) -> pn.widgets.StaticText:
    """Return a holder for HTML that `dcviz.app.text` made.

    Panel's HTML pane would not do: each update sends it back to the network for its styles.
    """
    settings = {"sizing_mode": "stretch_width", "margin": 0, "styles": {"min-width": "0"}} | options
    return pn.widgets.StaticText(value=content, stylesheets=[text.CSS], **settings)


def plot(drawing: figure, height: str | None = None) -> pn.pane.Bokeh:
    """Return a pane for a figure whose updates the `Screen` sends. `height` is a CSS length."""
    usual = height or f"{drawing.height}px"
    css = f"""
    :host {{ height: var(--dcviz-figure-height, {usual}) !important; flex-basis: auto !important; }}
    """
    drawing.stylesheets = [*drawing.stylesheets, css]
    return pn.pane.Bokeh(drawing, autodispatch=False, sizing_mode="stretch_width", margin=0)


def main_plot(drawing: figure) -> pn.pane.Bokeh:
    """Do `plot` for a main view, which on a page of its own takes up a tall window."""
    if _is_served():
        return plot(drawing, f"clamp({drawing.height}px, 100vh - 600px, 800px)")
    return plot(drawing)


def enlargeable(pane: pn.Column) -> pn.Column:
    """Give a view's pane a button that lets it take the whole width and most of the height."""
    pane.css_classes = [*pane.css_classes, "dcviz-pane"]
    pane.stylesheets = [*pane.stylesheets, _PANE_CSS]
    return pane


def _is_served() -> bool:
    return pn.state.curdoc is not None and pn.state.curdoc.session_context is not None


def stack(*parts: Any, **options: Any) -> pn.Column:
    """Return a column that takes an equal share of the width, whatever is in it."""
    styles = {"min-width": "0", "flex": "1 1 0"} | options.pop("styles", {})
    return pn.Column(*parts, sizing_mode="stretch_width", styles=styles, **options)


def column(*parts: Any, **options: Any) -> pn.Column:
    """Return a column that fills the width, and is as high as its parts."""
    return pn.Column(*parts, sizing_mode="stretch_width", margin=0, **options)


def beside(*parts: Any, **options: Any) -> pn.Row:
    """Return a row that fills the width."""
    return pn.Row(
        *parts, sizing_mode="stretch_width", styles={"gap": "10px", "min-width": "0"}, **options
    )


def wrapping(*parts: Any) -> pn.Row:
    """Return a row whose parts go below each other where it is too narrow for them."""
    row = beside(*parts)
    row.styles |= {"flex-wrap": "wrap"}
    return row


def tabs(*pages: tuple[str, Any]) -> pn.Tabs:
    """Return tabs in the page's style."""
    return pn.Tabs(*pages, sizing_mode="stretch_width", stylesheets=[_TABS_CSS], margin=0)


def slider(parameter: param.Parameter, label: str, **options: Any) -> pn.widgets.Widget:
    """Return a slider that is tied to a parameter."""
    kind = _IntSlider if isinstance(parameter, param.Integer) else _FloatSlider
    return kind.from_param(parameter, label=label, **_slider_look(parameter), **options)


def bent_slider(
    parameter: param.Parameter, label: str, middle_odds: float, power: float
) -> pn.widgets.Widget:
    """Return a slider for a share, whose odds are `middle_odds` times its place's to a `power`."""
    owner, name = parameter.owner, parameter.name

    def share_at(place: float) -> float:
        weight = middle_odds * place**power
        return float(round(weight / (weight + (1 - place) ** power), 2))

    def place_of(share: float) -> float:
        weight = (share / middle_odds) ** (1 / power)
        return float(weight / (weight + (1 - share) ** (1 / power)))

    code = f"""
    const weight = {middle_odds} * tick ** {power}
    return (weight / (weight + (1 - tick) ** {power})).toFixed(2)
    """
    bent = _FloatSlider(
        label=label,
        value=place_of(getattr(owner, name)),
        step=0.05,
        format=CustomJSTickFormatter(code=code),
        **_slider_look(parameter),
    )

    def moved(event: Any) -> None:
        if event.new != place_of(getattr(owner, name)):
            setattr(owner, name, share_at(event.new))

    def follow(event: Any) -> None:
        if event.new != share_at(bent.value):
            bent.value = place_of(event.new)

    bent.param.watch(moved, "value")
    owner.param.watch(follow, name)
    return bent


def count_slider(parameter: param.Parameter, label: str, end: int) -> pn.widgets.Widget:
    """Return a slider from 2 to `end`, which widens if Python sets a value beyond."""
    value = getattr(parameter.owner, parameter.name)
    count = slider(parameter, label, start=min(2, value), end=max(end, value))

    def widen(event: Any) -> None:
        count.param.update(start=min(count.start, event.new), end=max(count.end, event.new))

    parameter.owner.param.watch(widen, parameter.name)
    return count


class AutoSlider:
    """A slider for a setting that may be "auto": it shows what the fit used, until it is moved."""

    def __init__(
        self,
        parameter: param.Parameter,
        label: str,
        span: tuple[float, float, float],
        to_setting: Callable[[Any], Any],
        from_result: Callable[[Result], Any],
    ) -> None:
        self._parameter, self._to_setting, self._from_result = parameter, to_setting, from_result
        kind = _IntSlider if isinstance(span[2], int) else _FloatSlider
        limits = dict(zip(("start", "end", "step"), span, strict=True))
        self.layout = kind(label=label, value=span[0], **limits, **_slider_look(parameter))
        self.layout.param.watch(self._moved, "value")
        self._following = False

    def _moved(self, event: Any) -> None:
        if not self._following:
            setattr(self._parameter.owner, self._parameter.name, self._to_setting(event.new))

    def follow(self, result: Result) -> None:
        """Show the fit's value, unless the slider itself made the setting."""
        setting = getattr(self._parameter.owner, self._parameter.name)
        if setting != self._to_setting(self.layout.value):
            self._following = True
            self.layout.value = self._from_result(result)
            self._following = False


def _slider_look(parameter: param.Parameter) -> dict[str, Any]:
    return WIDE | {
        "margin": (6, 14, 0, 14),
        "tooltips": False,
        "stylesheets": [_SLIDER_CSS],
        "css_classes": [f"dcviz-{parameter.name}"],
    }


def slider_ends(low: str, high: str, tooltip: str) -> pn.widgets.StaticText:
    """Return the words under a slider."""
    return html(text.slider_ends(low, high, tooltip), margin=(0, 8, 6, 8))


def labelled_menu(name: str, label: str, tooltip: str) -> pn.widgets.Select:
    """Return a menu for the side bar, with no choices yet."""
    return pn.widgets.Select(
        label=label, description=tooltip, css_classes=[f"dcviz-{name}"], **WIDE
    )


def menu(
    parameter: param.Parameter, label: str, tooltip: str, choices: dict[str, Any]
) -> pn.widgets.Select:
    """Return a menu that is tied to a parameter, and takes in other values set from Python."""
    owner, name = parameter.owner, parameter.name
    select = labelled_menu(name, label, tooltip)

    def follow(*_: Any) -> None:
        value = getattr(owner, name)
        extra = {} if value in choices.values() else {str(value): value}
        select.param.update(options=choices | extra, value=value)

    follow()
    owner.param.watch(follow, name)

    def choose(event: Any) -> None:
        if event.new is not getattr(owner, name):  # an object may never compare equal to itself
            setattr(owner, name, event.new)

    select.param.watch(choose, "value")
    return select


def small_menu(name: str, options: Any, width: int, **settings: Any) -> pn.widgets.Select:
    """Return a menu without a label, to sit beside a view's title."""
    css = "select.bk-input { min-height: 0; height: 24px; padding: 0 22px 0 6px; font-size: 12px; }"
    return pn.widgets.Select(
        options=options,
        width=width,
        height=24,
        margin=0,
        stylesheets=[css],
        css_classes=[f"dcviz-{name}"],
        **settings,
    )


def small_slider(name: str) -> pn.widgets.IntSlider:
    """Return a slider without a label, to sit under a view."""
    return _IntSlider(
        show_value=False,
        tooltips=False,
        sizing_mode="stretch_width",
        margin=(0, 8),
        styles={"min-width": "60px"},
        stylesheets=[_SLIDER_CSS, ".bk-slider-title { display: none; }"],
        css_classes=[f"dcviz-{name}"],
    )


def button(label: str, act: Callable[[Any], None]) -> pn.widgets.Button:
    """Return a small button."""
    css = (
        f".bk-btn {{ padding: 2px 6px !important; font: 12px {style.FONT} !important; "
        f"color: {style.CSS_ACCENT} !important; background: {style.CSS_PAPER} !important; "
        f"border: 1px solid {style.CSS_ACCENT} !important; }}"
    )
    return pn.widgets.Button(
        label=label, on_click=act, width=64, height=24, margin=(2, 0), stylesheets=[css]
    )


def switch(name: str, options: dict[str, Any]) -> pn.widgets.RadioButtonGroup:
    """Return a row of small buttons, one of which is on."""
    css = (
        f".bk-btn {{ padding: 2px 6px !important; font: 12px {style.FONT} !important; }}"
        f".bk-btn.bk-active {{ background: {style.CSS_ACCENT} !important; "
        f"color: {style.CSS_PAPER} !important; box-shadow: none !important; }}"
    )
    look = {"height": 24, "margin": (2, 4, 0, 6), "stylesheets": [css]}
    return pn.widgets.RadioButtonGroup(options=options, css_classes=[f"dcviz-{name}"], **look)


def on_leaving(act: Callable[[], None]) -> bool:
    """Have `act` called once the page that is being built is closed. Tell if it is a served one."""
    if pn.state.curdoc is not None:
        pn.state.curdoc.on_session_destroyed(lambda _context: act())
    return _is_served()
