"""Starting dcviz on loopback and driving it in Chromium, for the tests and the benchmarks."""

import itertools
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlparse

import nbformat
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

BIN = Path(sys.executable).parent
# How long `panel_serve` keeps a session to which no page is connected.
SESSION_SECONDS = 2
expect.set_options(timeout=45_000)

_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    # No other host can be reached. Intercepting requests would do that too, but slows each one.
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost",
    "--no-proxy-server",
]
# The browser's own remarks on a refusal or a cut connection, which tests bring about on purpose.
_NETWORK_REMARKS = ("Failed to load resource", "WebSocket connection to")
# For a script's start. Cross-validation is nine tenths of a small table's fit.
FEW_FOLDS = """
import functools, dcviz.analysis.prepared as prepared
from dcviz.models.validation.cross_validation import CrossValidation
prepared.CrossValidation = functools.partial(CrossValidation, n_folds=2, repeat=False)
"""
_RUN_NAMED_SCRIPT = """
import pathlib, runpy, panel
number = int(panel.state.session_args["script"][0])
runpy.run_path(str(pathlib.Path(__file__).with_name(f"{number}.py")))["shown"].servable()
"""
FIND = """
const models = () => [...Bokeh.documents.at(-1).all_models]
const named = (name) => models().findLast((model) => model.name === name)
const viewOf = (name) => Bokeh.index.find_one(named(name))
"""


def find_chromium():
    names = (os.environ.get("CHROMIUM", ""), "chromium", "chromium-browser", "google-chrome")
    return next(filter(None, map(shutil.which, names)), None)


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_chromium(), args=_FLAGS)
        yield browser
        browser.close()


@contextmanager
def server(*command, **options):
    """Run a command in which "{port}" stands for a free port, and yield its address."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    process = subprocess.Popen([str(part).format(port=port) for part in command], **options)
    try:
        for _ in range(600):
            with socket.socket() as client:
                if client.connect_ex(("127.0.0.1", port)) == 0 or process.poll() is not None:
                    break
            time.sleep(0.1)
        yield f"http://localhost:{port}"
    finally:
        process.terminate()
        process.wait(20)


def dashboard(*arguments):
    return server(BIN / "dcviz", *arguments, "--port", "{port}", "--no-browser")


def panel_serve(script, *options):
    return server(
        BIN / "panel", "serve", script, "--address", "127.0.0.1", "--port", "{port}",
        "--check-unused-sessions", "500", "--unused-session-lifetime", 1000 * SESSION_SECONDS,
        *options,
    )  # fmt: skip


@contextmanager
def scripts(folder):
    """Start one `panel serve`, and yield a function that gives the address of any script on it.

    A script leaves its page in the variable `shown`. Python's start and imports are paid once.
    """
    (folder / "app.py").write_text(_RUN_NAMED_SCRIPT)
    numbers = itertools.count()
    with panel_serve(folder / "app.py") as address:

        def address_of(code):
            number = next(numbers)
            (folder / f"{number}.py").write_text(FEW_FOLDS + code)
            return f"{address}/app?script={number}"

        yield address_of


def write_notebook(path, cells):
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell) for cell in cells])
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
    nbformat.write(notebook, path)


def _jupyter_environment(folder):
    own = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR")
    path = f"{BIN}{os.pathsep}{os.environ['PATH']}"
    return os.environ | {name: str(folder / name) for name in own} | {"PATH": path}


def voila(folder, cells):
    write_notebook(folder / "app.ipynb", cells)
    return server(
        BIN / "voila", "app.ipynb", "--no-browser", "--Voila.ip=127.0.0.1", "--port={port}",
        cwd=folder, env=_jupyter_environment(folder),
    )  # fmt: skip


@contextmanager
def notebooks(folder):
    """Start one JupyterLab, and yield a function that gives the address of a notebook of cells."""
    numbers = itertools.count()
    quiet = folder / "JUPYTER_CONFIG_DIR/lab/user-settings/@jupyterlab/apputils-extension"
    quiet.mkdir(parents=True, exist_ok=True)
    (quiet / "notification.jupyterlab-settings").write_text('{"fetchNews": "false"}')
    with server(
        BIN / "jupyter-lab", "--no-browser", "--allow-root", "--ip=127.0.0.1", "--port={port}",
        "--IdentityProvider.token=test", "--LabApp.expose_app_in_browser=True",
        "--LabApp.news_url=None", "--LabApp.extension_manager=readonly", "--log-level=ERROR",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        cwd=folder, env=_jupyter_environment(folder),
    ) as address:  # fmt: skip

        def address_of(cells):
            number = next(numbers)
            write_notebook(folder / f"{number}.ipynb", cells)
            return f"{address}/lab/workspaces/w{number}/tree/{number}.ipynb?token=test"

        yield address_of


@contextmanager
def jupyterlab(folder, cells):
    """Serve one notebook of these cells from `folder`, and yield its address."""
    with notebooks(folder) as address_of:
        yield address_of(cells)


class Page:
    """A browser page that can reach nothing but loopback, and notes what goes wrong."""

    def __init__(self, browser, address, size=(1366, 768)):
        self.page = browser.new_page(viewport={"width": size[0], "height": size[1]})
        self.problems = []
        self.page.on("pageerror", lambda error: self.problems.append(error.stack))
        self.page.on("console", self._logged)
        self.page.on("request", self._requested)
        self.page.goto(address, timeout=120_000)  # `panel serve` answers once the first fit is done
        self.headline = self.page.locator(".dcviz-headline:visible").last

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.page.context.close()
        assert self.problems == [], self.problems

    def _logged(self, message):
        if message.type == "error" and not message.text.startswith(_NETWORK_REMARKS):
            self.problems.append(message.text)

    def _requested(self, request):
        if urlparse(request.url).hostname not in ("localhost", None):
            self.problems.append(f"asked for {request.url}")

    def run(self, body, argument=None):
        return self.page.evaluate(f"async (argument) => {{ {FIND}\n{body} }}", argument)

    def run_cell(self, index):
        """Run a notebook's cell, and return the locator of its output."""
        notebook = "window.jupyterapp?.shell.currentWidget"
        self.page.wait_for_function(
            f"{notebook}?.sessionContext?.session?.kernel?.status === 'idle'"
        )
        self.page.evaluate(
            "async (index) => { jupyterapp.shell.currentWidget.content.activeCellIndex = index;"
            "await jupyterapp.commands.execute('notebook:run-cell') }",
            index,
        )
        return self.page.locator(".jp-Cell.jp-mod-active .jp-OutputArea")

    def command(self, name, **arguments):
        """Execute one of JupyterLab's commands."""
        code = "async ([name, given]) => { await jupyterapp.commands.execute(name, given) }"
        self.page.evaluate(code, [name, arguments])

    def says(self, words):
        expect(self.headline.locator("div").first).to_contain_text(words)

    def settle(self):
        self.says("settled")
        self.page.wait_for_timeout(300)

    def shows(self, count):
        """Wait until so many clusters have settled."""
        self.says("settled")
        self.until(lambda: len(set(self.column("contingency", "cluster"))) == count)
        self.says("settled")

    def column(self, figure, name):
        """Return the column of that name from the first of a figure's sources that fills it."""
        return self.run(
            """const sources = named(argument[0]).renderers.map((r) => r.data_source)
            const columns = sources.map((source) => source.get_column(argument[1]))
            return [...(columns.find((column) => column?.length) ?? [])]""",
            [figure, name],
        )

    def serious_violations(self):
        """Return the elements that fail each of axe-core's serious or critical rules."""
        return {
            rule["id"]: [node["html"] for node in rule["nodes"]]
            for rule in Axe().run(self.page).response["violations"]
            if rule["impact"] in ("serious", "critical")
        }

    def until(self, condition):
        for _ in range(300):
            if condition():
                return
            self.page.wait_for_timeout(100)
        raise AssertionError("The page never got there.")

    def spot(self, figure, x, y):
        """Return the pixel at which a figure draws a point, scrolled into view."""
        return self.run(
            """const view = viewOf(argument[0])
            view.el.scrollIntoView({block: "nearest"})
            const box = view.canvas_view.el.getBoundingClientRect()
            return [box.left + view.frame.x_scale.compute(argument[1]),
                    box.top + view.frame.y_scale.compute(argument[2])]""",
            [figure, x, y],
        )

    def click(self, figure, x, y):
        self.page.wait_for_timeout(400)  # or two clicks would count as a double click
        self.page.mouse.click(*self.spot(figure, x, y))

    def lasso(self, figure, corners):
        first, *rest = (self.spot(figure, *corner) for corner in corners)
        self.page.mouse.move(*first)
        self.page.mouse.down()
        for pixel in [*rest, first]:
            self.page.mouse.move(*pixel, steps=8)
        self.page.mouse.up()

    def drag(self, setting, *shares):
        """Drag a slider's handle through places from 0 (its left end) to 1."""
        slider = self.page.locator(f".dcviz-{setting}:visible").last
        slider.locator(".noUi-handle").hover()
        track = slider.locator(".noUi-base").bounding_box()
        self.page.mouse.down()
        for share in shares:
            self.page.mouse.move(track["x"] + share * track["width"], track["y"] + 3, steps=6)
        self.page.mouse.up()

    def move(self, setting, value):
        """Put a slider on exactly this value."""
        self.run(
            """const classed = (model) => model.css_classes?.includes(`dcviz-${argument[0]}`)
            models().findLast(classed).value = argument[1]""",
            [setting, value],
        )

    def choose(self, menu, label):
        self.page.locator(f".dcviz-{menu} select:visible").last.select_option(label=label)

    def tab(self, title):
        self.page.locator(".bk-tab", has_text=title).last.click()
        expect(self.page.locator("[class*=Tabs] .dcviz-pane:visible").first).to_be_visible()

    def press(self, label):
        self.page.get_by_role("button", name=label, exact=True).last.click()

    def upload(self, path):
        self.page.locator(".dcviz-upload input").last.set_input_files(path)

    def export(self, label):
        """Save an entry of the export menu, and return the file."""
        self.choose("export", label)
        with self.page.expect_download(timeout=90_000) as download:
            self.press("Save")
        return download.value.path()
