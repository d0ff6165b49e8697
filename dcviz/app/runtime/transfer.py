"""Files between the browser and Python, a piece at a time.

Each piece waits for the last to be acknowledged. One large message would pass the connection's
limit, which drops it, and would hold up the other visitors.
"""

import base64
from collections.abc import Callable
from pathlib import PureWindowsPath
from typing import Any, ClassVar

import param
from panel.reactive import ReactiveHTML

from dcviz.app.runtime.progress import Progress
from dcviz.plots import style

MOST_UPLOADED = 200_000_000
_PIECE = 3_000_000
_BUTTON = f"""
button {{ font: 12px {style.FONT}; height: 100%; width: 100%; padding: 0 8px; cursor: pointer;
  white-space: nowrap; color: {style.CSS_ACCENT}; background: {style.CSS_PAPER};
  border: 1px solid {style.CSS_ACCENT}; border-radius: 4px; }}
button:hover, button.over {{ background: {style.CSS_ACCENT}; color: {style.CSS_PAPER}; }}
"""
_HINT = f"""
:host {{ font: 13px {style.FONT}; color: {style.CSS_MUTED}; white-space: nowrap; }}
button {{ font: 600 13px {style.FONT}; width: auto; height: 26px; margin-right: 4px; }}
"""


class Upload(ReactiveHTML):
    """A button that opens a file.

    Parameters
    ----------
    receive, refuse
        Called with a file's name, its content and whether it was dropped; or with what went wrong.
    takes_drops
        Whether it also gets the files that are dropped anywhere on the workbench.

    Attributes
    ----------
    on_progress
        Called whenever `progress` has changed.
    """

    piece = param.Dict(default={})
    wanted = param.Dict(default={})
    words = param.List(default=[], doc="The button's label, and a hint beside it.")
    takes_drops = param.Boolean(default=True)

    _stylesheets: ClassVar = [_BUTTON, _HINT]
    _template = """
    <button id="button" onclick="${script('ask')}" data-lm-suppress-shortcuts="true"></button>
    <span id="hint"></span>
    <input id="picker" type="file" style="display: none"
           onchange="${script('picked')}"></input>
    """
    _scripts: ClassVar = {
        "ask": "picker.click()",
        "picked": "if (picker.files.length) state.begin(picker.files[0])",
        "render": """
            button.textContent = data.words[0]
            hint.textContent = data.words[1]
            state.begin = (file, dropped = false) => {
              state.file = file
              data.piece = {upload: Math.random(), name: file.name, size: file.size, dropped}
            }
            if (!data.takes_drops) return
            let zone = view
            while (zone.parent && !zone.model.css_classes.includes("dcviz-workbench"))
              zone = zone.parent
            const onDrag = (event) => {
              if (!event.dataTransfer.types.includes("Files")) return
              event.preventDefault()
              event.stopPropagation()
              const isOver = event.type == "dragover"
              button.classList.toggle("over", isOver)
              zone.el.style.outline = isOver ? `2px dashed ${getComputedStyle(hint).color}` : ""
              if (event.type == "drop") state.begin(event.dataTransfer.files[0], true)
            }
            for (const type of ["dragover", "dragleave", "drop"])
              zone.el.addEventListener(type, onDrag)
        """,
        "wanted": """
            const {upload, start, end} = data.wanted, reader = new FileReader()
            if (upload != data.piece.upload) return
            if (!end) return void (picker.value = "")
            reader.onloadend = () => {
              data.piece = {upload, start, text: (reader.result ?? "").split(";base64,").at(-1)}
            }
            reader.readAsDataURL(state.file.slice(start, end))
        """,
    }

    def __init__(
        self,
        receive: Callable[[str, bytes, bool], None],
        refuse: Callable[[str], None],
        **parameters: Any,
    ) -> None:
        super().__init__(margin=0, **parameters)
        self._receive, self._refuse = receive, refuse
        self._header: dict[str, Any] = {}
        self._content = bytearray()
        self.on_progress: Callable[[], None] = lambda: None
        self.param.watch(self._arrived, "piece")

    @property
    def progress(self) -> Progress | None:
        """How much of a file has arrived, if one is on its way."""
        if not self._header:
            return None
        return Progress(
            f"sending {self._header['name']}", len(self._content) / self._header["size"]
        )

    def cancel(self) -> None:
        """Ask for no more of the file, and drop what has arrived."""
        if self._header:
            upload, self._header, self._content = self._header["upload"], {}, bytearray()
            self.wanted = {"upload": upload}

    def _arrived(self, event: Any) -> None:
        piece, problem = event.new, None
        if "name" in piece:
            self._header, self._content = piece, bytearray()
        elif (piece["upload"], piece["start"]) != (self._header.get("upload"), len(self._content)):
            return
        else:
            self._content += base64.b64decode(piece["text"])
            problem = None if piece["text"] else "could not be read by the browser"
        name, size = PureWindowsPath(self._header["name"]).name, self._header["size"]
        if (largest := max(size, len(self._content))) > MOST_UPLOADED:
            problem = f"is {largest / 1e6:,.0f} MB, and the limit is {MOST_UPLOADED / 1e6:,g} MB"
        start = len(self._content)
        if problem is None and start < size:
            self.wanted = {"upload": piece["upload"], "start": start, "end": start + _PIECE}
        elif problem is None:
            content, dropped = bytes(self._content), bool(self._header.get("dropped"))
            self.cancel()
            self._receive(name, content, dropped)
        else:
            self.cancel()
            self._refuse(f"{name} {problem}.")
        self.on_progress()


class Download(ReactiveHTML):
    """A button that asks Python for a file, and saves what `send` is then given."""

    clicks = param.Integer(default=0)
    piece = param.Dict(default={})
    received = param.List(default=[])

    _stylesheets: ClassVar = [_BUTTON]
    _template = """<button id="button" onclick="${script('ask')}">Save</button>"""
    _scripts: ClassVar = {
        "ask": """
            state.parts = []
            Object.assign(button, {disabled: true, textContent: "…"})
            data.clicks += 1
        """,
        "piece": """
            const {text, name} = data.piece
            if (!state.parts) return
            if (text) {
              const letters = atob(text), bytes = new Uint8Array(letters.length)
              for (let i = 0; i < bytes.length; i++) bytes[i] = letters.charCodeAt(i)
              return void (data.received = [data.clicks, state.parts.push(bytes)])
            }
            if (name) {
              const href = URL.createObjectURL(new Blob(state.parts))
              Object.assign(document.createElement("a"), {href, download: name}).click()
              setTimeout(() => URL.revokeObjectURL(href), 60000)
            }
            state.parts = null
            Object.assign(button, {disabled: false, textContent: "Save"})
        """,
    }

    def __init__(self) -> None:
        super().__init__(width=48, height=24, margin=0, css_classes=["dcviz-save"])
        self._filename, self._content = "", b""
        self.param.watch(lambda event: self._offer(event.new[1]), "received")

    def send(self, filename: str = "", content: bytes = b"") -> None:
        """Answer a click with a file, or with nothing."""
        self._filename, self._content = filename, content
        self._offer(0)

    def _offer(self, number: int) -> None:
        text = base64.b64encode(self._content[number * _PIECE : (number + 1) * _PIECE]).decode()
        self._content = self._content if text else b""
        self.piece = {"click": self.clicks, "number": number, "text": text, "name": self._filename}
