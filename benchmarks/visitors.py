"""Ten visitors drag sliders at once on one `dcviz` server, and then leave. Three rounds."""

import re
import time

import psutil

import dcviz
from benchmarks.common import header, show
from tests.browser import pages

VISITORS, ROUNDS = 10, 3
DRAG = """
const slider = models().find((model) => model.css_classes?.includes("dcviz-n_clusters"))
argument.forEach((value, step) => setTimeout(() => { slider.value = value }, 150 * step))
"""


def megabytes():
    (server,) = (own for own in psutil.Process().children() if "--no-browser" in own.cmdline())
    return round(server.memory_info().rss / 1e6)


def visit(browser, address, fresh):
    opened = [pages.Page(browser, address) for _ in fresh]
    for page in opened:
        page.settle()
    start = time.perf_counter()
    for page, count in zip(opened, fresh, strict=True):
        page.run(DRAG, [*range(11, 24), *range(24, count, -2), count])
    right = 0
    for page, (count, score) in zip(opened, fresh.items(), strict=True):
        page.page.wait_for_function(
            """(count) => { const all = [...Bokeh.documents[0].all_models]
            const text = all.find((m) => m.css_classes?.includes("dcviz-headline")).text
            const ceiling = `at most ${Math.log2(count).toFixed(2)}`
            return text.includes("settled") && text.includes(ceiling) }""",
            arg=count,
            polling=200,
        )
        shown = float(re.search(r"([\d.]+) bits about", page.headline.inner_text())[1])
        whole = sum(page.column("contingency", "count")) == 20_000
        right += whole and not page.problems and shown == round(score, 2)
    seconds, busy = time.perf_counter() - start, megabytes()
    for page in opened:
        page.page.close()
    time.sleep(12)
    return f"{right} of {len(fresh)}", f"{seconds:.1f}", busy, megabytes()


table = dcviz.datasets.load("letter")
fresh = {k: dcviz.explore(table, n_clusters=k).score for k in range(2, 2 + VISITORS)}
header(
    "round",
    "on the right result",
    "first move to last settled, s",
    "server, MB",
    "after leaving, MB",
)
with pages.chromium() as browser, pages.dashboard("letter") as address:
    show("one visitor", *visit(browser, address, {5: fresh[5]}))
    for number in range(ROUNDS):
        show(f"ten, round {number + 1}", *visit(browser, address, fresh))
