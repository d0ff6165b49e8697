"""HTML that changes with each fit. A change of Panel's own text lays the whole page out anew."""

from collections.abc import Callable
from typing import Any, ClassVar

import param
from panel.reactive import ReactiveHTML

from dcviz.app import text
from dcviz.plots import css, style

_SHOW = """
state.held = Boolean(box.querySelector(".editing"))
if (state.held) return
const focused = box.getRootNode().activeElement, old = box.querySelector(".scroller")
const key = focused?.dataset.key, wasOnScroller = old && focused == old
const scrolled = state.scrolled
box.innerHTML = data.content.html ?? ""
const scroller = box.querySelector(".scroller"), row = box.querySelector("tr.selected")
if (scrolled) scroller?.scrollTo(scrolled)
if (wasOnScroller) scroller?.focus({preventScroll: true})
if (key) box.querySelector(`[data-key="${key}"]`)?.focus({preventScroll: true})
if (row && row.dataset.select != state.selected) {
  const [frame, own] = [scroller, row].map((element) => element.getBoundingClientRect())
  if (own.top < frame.top + 30 || own.bottom > frame.bottom - 20)
    scroller.scrollBy(0, own.top - frame.top - frame.height / 2)
}
state.selected = row?.dataset.select
"""
_LISTEN = """
const send = (action) => { data.action = {...action, id: Math.random()} }
const rowOf = (event) => event.target.closest("[data-select]")
const finish = (input, keep) => {
  const cell = input.parentElement, number = Number(input.closest("tr").dataset.select)
  if (!cell.classList.contains("editing")) return
  cell.classList.remove("editing")
  input.hidden = true
  if (keep && input.value != input.defaultValue) {
    if (input.value.trim()) cell.querySelector("b").textContent = input.value
    send({rename: number, name: input.value})
  }
  input.value = input.defaultValue
}
// Asking for the position at each update would have the browser lay the page out there and then.
const noteScroll = ({target}) => {
  if (target.isConnected) state.scrolled = {top: target.scrollTop, left: target.scrollLeft}
}
box.addEventListener("scroll", noteScroll, {capture: true})
box.addEventListener("click", (event) => {
  const row = rowOf(event), input = row?.querySelector("input")
  if (!row || event.target == input) return
  if (!event.target.closest(".rename")) return send({select: Number(row.dataset.select)})
  input.parentElement.classList.add("editing")
  input.hidden = false
  input.focus()
  input.select()
})
box.addEventListener("change", (event) => {
  if (event.target.matches("select")) send({[event.target.dataset.key]: Number(event.target.value)})
})
box.addEventListener("focusout", (event) => {
  if (!event.target.matches("input")) return
  finish(event.target, true)
  // What arrived during the edit is shown, once the click that may have ended it is over.
  if (state.held) setTimeout(() => self.content(), 300)
})
box.addEventListener("keydown", (event) => {
  const row = rowOf(event)
  if (event.target.matches("input")) {
    event.stopPropagation()  // or a notebook would take the letters for its shortcuts
    if (!["Enter", "Escape"].includes(event.key)) return
    event.preventDefault()
    finish(event.target, event.key == "Enter")
    row.querySelector(".rename").focus()
  } else if (row && ["ArrowUp", "ArrowDown"].includes(event.key)) {
    event.preventDefault()
    event.stopPropagation()
    const next = event.key == "ArrowUp" ? row.previousElementSibling : row.nextElementSibling
    next?.querySelector("button").focus()
  }
})
self.content()
"""


class _Html(ReactiveHTML):
    # Panel would strip the controls and styles from a plain string.
    content = param.Dict(default={})

    @property
    def html(self) -> str:
        """What is shown."""
        return str(self.content.get("html", ""))

    @html.setter
    def html(self, html: str) -> None:
        if html != self.html:
            self.content = {"html": html}


class Words(_Html):
    """Shows the HTML that `dcviz.app.text` makes."""

    _stylesheets: ClassVar = [text.CSS]
    _template = '<div id="box"></div>'
    _scripts: ClassVar = {
        "render": "self.content()",
        "content": 'box.innerHTML = data.content.html ?? ""',
    }

    def __init__(self, **look: Any) -> None:
        super().__init__(sizing_mode="stretch_width", margin=0, styles={"min-width": "0"}, **look)


class LiveHtml(_Html):
    """Shows a pane's HTML, keeps its scroll and focus, and passes on its actions: see `Pane`."""

    action = param.Dict(default={})

    _stylesheets: ClassVar = [f":host {{ font: 12px {style.FONT}; }}", css.VIEWS]
    _template = f'<div id="box" class="{css.SCOPE}" data-lm-suppress-shortcuts="true"></div>'
    _scripts: ClassVar = {"render": _LISTEN, "content": _SHOW}

    def __init__(self, act: Callable[[dict[str, Any]], None], tallest: int | None) -> None:
        styles = {} if tallest is None else {"--dcviz-tallest": f"{tallest}px"}
        super().__init__(sizing_mode="stretch_width", margin=0, styles=styles)
        self.param.watch(lambda event: act(event.new), "action")
