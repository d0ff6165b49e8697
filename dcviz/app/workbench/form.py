"""A part of the page that is plain HTML, drawn from the state, and sends commands back.

No control holds a value of its own, so none can disagree with the state or swallow a click.
An element with ``data-do`` sends the words in it: a button when pressed, a field with its value
added, and a form with those of its named fields.
"""

import json
from collections.abc import Callable, Iterable, Mapping
from html import escape
from importlib.resources import files
from typing import Any, ClassVar

import param
from panel.reactive import ReactiveHTML

from dcviz.plots import style

_FILES = files("dcviz.app.workbench")
_COLOURS = f"""
:host {{ --ink: {style.CSS_INK}; --muted: {style.CSS_MUTED}; --paper: {style.CSS_PAPER};
  --rule: {style.CSS_RULE}; --accent: {style.CSS_ACCENT}; --surface: {style.CSS_SURFACE};
  --font: {style.FONT}; }}
"""
_VOID = ("input",)


class Html(str):
    """Markup that `tag` made. Any other text is escaped."""


def tag(name: str, /, *content: Any, **attributes: Any) -> Html:
    """Return an element. `name` may end in classes, as in "div.line.muted".

    Content that is None is left out, and so is an attribute that is None or False.
    """
    name, *classes = name.split(".")
    attributes["class"] = " ".join(classes) or None
    spelt = "".join(
        f' {key.replace("_", "-")}="{"" if value is True else escape(str(value))}"'
        for key, value in attributes.items()
        if value is not None and value is not False
    )
    return Html(f"<{name}{spelt}>" + ("" if name in _VOID else f"{joined(content)}</{name}>"))


def joined(parts: Iterable[Any]) -> Html:
    """Return elements and text, one after another."""
    present = (part for part in parts if part is not None)
    return Html("".join(part if isinstance(part, Html) else escape(str(part)) for part in present))


def command(*words: Any) -> str:
    """Return the value of ``data-do``."""
    return json.dumps(words)


def button(label: str, *words: Any, **attributes: Any) -> Html:
    """Return a button that sends a command."""
    return tag("button", label, type="button", data_do=command(*words), **attributes)


def menu(choices: Mapping[str, Any], value: Any, *words: Any, **attributes: Any) -> Html:
    """Return a menu of labelled values. With `words`, a choice sends them and its value."""
    options = [
        tag("option", label, value=json.dumps(own), selected=own == value)
        for label, own in choices.items()
    ]
    return tag("select", *options, data_do=command(*words) if words else None, **attributes)


def switch(name: str, label: str, choices: Mapping[str, Any], value: Any) -> Html:
    """Return a row of buttons, of which one is on. Each sends `name` and its value."""
    buttons = [
        button(words, name, own, aria_pressed=str(own == value).lower())
        for words, own in choices.items()
    ]
    return tag(f"span.dcviz-{name}", *buttons, role="group", aria_label=label)


class Form(ReactiveHTML):
    """Shows HTML, and calls `act` with the words of each command, in order."""

    content = param.Dict(default={"html": "", "answered": []})
    commands = param.List(default=[])

    _stylesheets: ClassVar = [_COLOURS + (_FILES / "form.css").read_text("utf-8")]
    _template = """<div id="box" data-lm-suppress-shortcuts="true"></div>"""
    _scripts: ClassVar = {
        "render": (_FILES / "form.js").read_text("utf-8"),
        "content": "state.draw(); state.follow()",
    }

    def __init__(self, act: Callable[..., None], name: str, **look: Any) -> None:
        look = {"sizing_mode": "stretch_width", "margin": 0} | look
        super().__init__(css_classes=[f"dcviz-{name}"], **look)
        self._act = act
        self._answered: list[float] = []
        self.param.watch(self._arrived, "commands")

    def draw(self, *parts: Html | None) -> None:
        """Show these elements."""
        content = {"html": str(joined(parts)), "answered": self._answered}
        if content != self.content:
            self.content = content

    def send_again(self) -> None:
        """Make up for a drawing that was dropped, as Panel does with those while a page loads."""
        self.content = self.content | {"again": True}

    def _arrived(self, event: Any) -> None:
        new = [own["words"] for own in event.new if own["id"] not in self._answered]
        self._answered = [own["id"] for own in event.new]
        for words in new:
            self._act(*words)
