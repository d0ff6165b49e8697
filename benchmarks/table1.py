"""The paper's Table 1, with four more baselines: K = 10, 10 folds, held-out mutual information."""

import pandas as pd

import dcviz
from benchmarks.common import bundled, header, real_tables, reference_folder, show

PAPER = {
    "DC": 1.89,
    "entDC": 1.98,
    "DC-VQ": 1.91,
    "DC-MoG": 1.97,
    "K-means": 0.95,
    "MoG": 0.97,
    "MDA2": 1.68,
}

folder = reference_folder(__doc__)
results = {"Letter": dcviz.compare(*bundled("letter"), 10, progress=False)}
for name, (X, y) in real_tables(folder).items():
    if name.startswith(("phoneme", "yeast")):
        groups = pd.read_csv(folder / f"{name}.csv.gz").get("speaker")
        results[name] = dcviz.compare(X, y, 10, groups=groups, progress=False)

header("method", "the paper's Letter", *results)
for method in results["Letter"]["method"].values:
    cells = []
    for result in results.values():
        bits, score = (result[name].mean("fold") for name in ("mutual_information", "score"))
        leader = bits.idxmax().item()
        tied = (
            result["p_value_mutual_information"].loc[method, leader] >= 0.05,
            result["tied_with_best"].loc[method],
        )
        figures = [
            f"**{v.loc[method]:.3f}**" if tie else f"{v.loc[method]:.3f}"
            for v, tie in zip((bits, score), tied, strict=True)
        ]
        cells.append(" / ".join(figures))
    show(method, PAPER.get(method, ""), *cells)
