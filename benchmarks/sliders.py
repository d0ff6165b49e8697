"""From moving a slider to the first repainted frame, the final clusters and their verdict.

It is measured in Chromium. Arguments are patterns of the cases' names, such as "churn*".
"""

import sys
import tempfile
from fnmatch import fnmatch
from pathlib import Path

import numpy as np

from benchmarks.common import header, show
from tests.browser import pages

CASES = {
    "churn": (
        'dcviz.explore(dcviz.datasets.load("churn"), n_clusters=5)',
        "partition",
        {"n_clusters": [6, 7, 4, 3, 5], "vq_weight": [0.1, 0.2, 0.5, 0.3, 0]},
    ),
    "churn, rules": (
        'dcviz.explore(dcviz.datasets.load("churn"), n_clusters=5, algorithm="rules")',
        "partition",
        {"n_clusters": [6, 7, 4, 3, 5], "n_rules": [6, 9, 20, 14, 7]},
    ),
    "churn, an amount": (
        'dcviz.explore(dcviz.datasets.load("churn"), "tenure", n_clusters=5, outcome="amounts")',
        "partition",
        {"n_clusters": [6, 7, 4, 3, 5]},
    ),
    "DC on Letter": (
        'dcviz.explore(dcviz.datasets.load("letter"), n_clusters=10)',
        "partition",
        {
            "n_clusters": [11, 12, 9, 8, 14, 10, 6, 10],
            "vq_weight": [0.1, 0.2, 0.4, 0.6, 0.3, 0.1, 0.5, 0],
        },
    ),
    "SOM on Letter": (
        'dcviz.explore(dcviz.datasets.load("letter"), method="som")',
        "map",
        {"fisher_mix": [0.7, 0.4, 0.1, 0, 0.3, 0.6, 1, 0.9]},
    ),
    "SOM on 4,500 × 256": (
        "from sklearn.datasets import make_classification as make\nimport pandas as pd\n"
        "X, y = make(4500, 256, n_informative=20, n_classes=5, class_sep=2, random_state=0)\n"
        'dcviz.explore(pd.DataFrame(X).assign(y=y), "y", method="som")',
        "map",
        {"fisher_mix": [0.7, 0.4, 0.1, 0, 0.3, 0.6, 1, 0.9]},
    ),
    "AC on California, 70 × 10": (
        'table = dcviz.datasets.load("california")\n'
        'dcviz.explore(table, coords=("lon", "lat"), n_clusters=(70, 10))',
        "regions",
        {"n_clusters": [68, 72, 60, 50, 70, 40, 70], "vq_weight": [0.1, 0.3, 0.6, 0.2, 0]},
    ),
    "Regions of the counties": (
        'table = dcviz.datasets.load("counties", shapes=True)\n'
        'dcviz.explore(table, n_clusters=(20, 6), size="population_1990", floor=2e6)',
        "regions",
        {"n_clusters": [21, 22, 19, 15, 25, 30, 12, 20]},
    ),
}
_MADE_UP = (
    "import sys; sys.path.append({root!r})\nfrom benchmarks.common import made_up\n"
    "import pandas as pd\n"
    "X, y = made_up({rows}, 16, 10)\ntable = pd.DataFrame(X).add_prefix('x')\n"
    "dcviz.explore(table{roles})"
)
for name, (roles, figure, moves) in {
    "DC": (".assign(y=y), 'y', n_clusters=10", "partition", {"n_clusters": [11, 12, 9, 8, 10]}),
    "SOM": (
        ".assign(y=y), 'y', method='som', shape=(20, 20)",
        "map",
        {"fisher_mix": [0.7, 0.4, 0.2, 0.6, 0.9]},
    ),
    "AC": (
        ", method='ac', features=list(table)[:8]",
        "partition",
        {"n_clusters": [9, 10, 7, 6, 8]},
    ),
}.items():
    for rows in (20_000, 1_000_000):
        code = _MADE_UP.format(root=str(Path(__file__).parent.parent), rows=rows, roles=roles)
        CASES[f"made up: {name}, {rows:,} rows"] = code, figure, moves
# The clock stops when the main figure, holding new data, has painted its canvas.
MOVE = """
const [figure, setting, value] = argument
const classed = (name) => models().find((model) => model.css_classes?.includes(name))
const plot = named(figure), view = viewOf(figure), words = classed("dcviz-headline").data
const start = performance.now()
let arrived = false, first = null, final = null
const onData = () => { arrived = true }
const onPaint = () => { if (arrived) first ??= performance.now() - start }
for (const renderer of plot.renderers) renderer.data_source.properties.data.change.connect(onData)
view.repainted.connect(onPaint)
classed(`dcviz-${setting}`).value = value
const pause = () => new Promise((go) => setTimeout(go, 5))
while (first == null || !words.content.html.includes("settled")) {
  const isFinal = /cross-validating|comparing/.test(words.content.html)
  if (first != null && isFinal) final ??= performance.now() - start
  await pause()
}
await new Promise(requestAnimationFrame)
return [first, final ?? performance.now() - start, performance.now() - start]
"""


def measure(page, case, place):
    page.settle()
    _, figure, moves = CASES[case]
    for setting, values in moves.items():
        times = []
        for value in values:
            page.page.wait_for_timeout(400)
            times.append(page.run(MOVE, [figure, setting, value]))
        cells = [f"{np.median(column):.0f} ({column.max():.0f})" for column in np.transpose(times)]
        show(case, place, f"`{setting}`", *cells)
    page.page.close()


header(
    "explorer", "where", "slider", "first frame, ms: median (worst)", "final clusters", "verdict"
)
with pages.chromium() as browser, tempfile.TemporaryDirectory() as temporary:
    folder = Path(temporary)
    for case, (code, *_) in CASES.items():
        if not any(fnmatch(case, pattern) for pattern in sys.argv[1:] or ["*"]):
            continue
        (folder / "app.py").write_text(f"import dcviz\n{code}.servable()")
        with pages.panel_serve(folder / "app.py") as address:
            measure(pages.Page(browser, address), case, "served")
        if case.startswith("made up"):
            continue
        with pages.jupyterlab(folder, [f"import dcviz\n{code}"]) as address:
            page = pages.Page(browser, address)
            page.run_cell(0)
            measure(page, case, "JupyterLab")
