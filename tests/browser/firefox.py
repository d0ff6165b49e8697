"""The system's Firefox, driven by WebDriver BiDi. Playwright drives only a build of its own."""

import itertools
import json
import shutil
import subprocess
import time
from contextlib import closing, contextmanager
from urllib.parse import urlparse

import websocket

from tests.browser import pages

ESCAPE = "\ue00c"
_ELEMENT = """
const classed = (name) => models().findLast((model) => model.css_classes?.includes(name))
const element = (name, inner) => {
  const {el, shadow_el} = Bokeh.index.find_one(classed(name))
  return inner ? shadow_el.querySelector(inner) : el
}
"""


def find_firefox():
    return shutil.which("firefox-esr") or shutil.which("firefox")


@contextmanager
def visit(address, folder):
    """Open a page that saves its downloads in `folder`. It may raise or log no error."""
    preferences = {
        "browser.download.folderList": 2,
        "browser.download.dir": str(folder),
        "browser.download.alwaysOpenPanel": False,
        # No other host can be reached.
        "network.dns.disabled": True,
    }
    (folder / "profile").mkdir()
    lines = [f"user_pref({json.dumps(k)}, {json.dumps(v)});" for k, v in preferences.items()]
    (folder / "profile/user.js").write_text("\n".join(lines))
    command = find_firefox(), "--headless", "--no-remote", "--profile", folder / "profile"
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with pages.server(*command, "--remote-debugging-port", "{port}", **quiet) as remote:
        url = f"ws://127.0.0.1:{urlparse(remote).port}/session"
        with closing(websocket.create_connection(url, 120, suppress_origin=True)) as socket:
            page = Page(socket, address)
            yield page
            assert page.problems == []


class Page:
    """What the main tour needs of `pages.Page`."""

    column, spot, shows = pages.Page.column, pages.Page.spot, pages.Page.shows

    def __init__(self, socket, address):
        self._socket, self._numbers, self.problems = socket, itertools.count(), []
        self._call("session.new", capabilities={})
        self._call("session.subscribe", events=["log.entryAdded"])
        self._context = self._call("browsingContext.getTree")["contexts"][0]["context"]
        size = {"width": 1366, "height": 768}
        self._call("browsingContext.setViewport", context=self._context, viewport=size)
        self._call("browsingContext.navigate", context=self._context, url=address, wait="complete")
        self.until(lambda: self.run("return Bokeh.documents.at(-1)?.is_idle ?? false"))

    def _call(self, method, **params):
        number = next(self._numbers)
        self._socket.send(json.dumps({"id": number, "method": method, "params": params}))
        while (message := json.loads(self._socket.recv())).get("id") != number:
            if message["params"].get("level") == "error":
                self.problems.append(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]

    def _act(self, kind, *actions):
        source = {"type": kind, "id": kind, "actions": list(actions)}
        self._call("input.performActions", context=self._context, actions=[source])

    def run(self, body, argument=None):
        function = f"async (argument) => {{ {pages.FIND}{_ELEMENT}\n{body} }}"
        call = f"({function})({json.dumps(argument)})"
        answer = self._call(
            "script.evaluate",
            expression=f"{call}.then((value) => JSON.stringify(value ?? null))",
            target={"context": self._context},
            awaitPromise=True,
        )
        assert answer["type"] == "success", answer
        return json.loads(answer["result"]["value"])

    def until(self, condition):
        for _ in range(600):
            if condition():
                return
            time.sleep(0.1)
        raise AssertionError("The page never got there.")

    def says(self, words):
        text = "return element('dcviz-headline').shadowRoot.textContent"
        self.until(lambda: words in self.run(text))

    def _middle(self, name, inner):
        box = self.run("return element(...argument).getBoundingClientRect()", [name, inner])
        return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2

    def _stroke(self, first, *rest):
        first, *rest = (
            {"type": "pointerMove", "x": round(x), "y": round(y)} for x, y in (first, *rest)
        )
        down, up = ({"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp"))
        self._act("pointer", first, down, *rest, up)

    def click(self, figure, x, y):
        self._stroke(self.spot(figure, x, y))

    def drag_to_start(self, setting):
        x, y = self._middle(f"dcviz-{setting}", ".noUi-handle")
        self._stroke((x, y), (x + 20, y), (0, y))

    def push(self, name):
        """Press the button in the last part that has this CSS class."""
        self._stroke(self._middle(name, "button"))

    def key(self, key):
        self._act("key", {"type": "keyDown", "value": key}, {"type": "keyUp", "value": key})
