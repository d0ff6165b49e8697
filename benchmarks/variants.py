"""The other solvers and estimators on Letter, and the choice of K."""

import numpy as np
from sklearn.model_selection import StratifiedKFold

import dcviz
from benchmarks.common import bundled, header, show, timed
from dcviz import DiscriminativeClustering as DC

X, y = bundled("letter")
folds = [
    np.isin(X.index, test)
    for _, test in StratifiedKFold(5, shuffle=True, random_state=0).split(X, y)
]
som, topographic = dcviz.LearningMetricSOM((6, 6), fisher_mix=0), dcviz.TopographicDC((6, 6))
models = [DC(10, solver=solver) for solver in ("lbfgs", "online", "annealing")]
models += [dcviz.FisherKMeans(10, metric_at=end) for end in ("both", "points", "prototypes")]

header("model", "score", "mutual information", "seconds")
result = dcviz.compare(
    X, y, methods={repr(m): m for m in [*models, som, topographic]}, n_folds=5, progress=False
).mean("fold")
for name in result["method"].values:
    show(
        f"`{name}`",
        *(f"{result[part].loc[name]:.2f}" for part in ("score", "mutual_information", "seconds")),
    )

header("6 × 6 map", "overlap of neighbours' classes", "of cells 3 or more apart")
for model in (som, topographic):
    table, places = (
        model.fit(X, y).result_["contingency"].values + 1e-9,
        model._partition().lattice.positions,
    )
    roots = np.sqrt(table / table.sum(axis=1, keepdims=True))
    overlap, gaps = roots @ roots.T, np.linalg.norm(places[:, None] - places, axis=2)
    show(
        type(model).__name__,
        *(f"{overlap[pairs].mean():.2f}" for pairs in (np.isclose(gaps, 1), gaps >= 3)),
    )


def separately():
    return np.array(
        [[DC(k).fit(X[~t], y[~t]).score(X[t], y[t]) for t in folds] for k in range(2, 21)]
    )


header("K = 2…20, 5 folds", "seconds", "mean score")
for name, work in {
    "`select_n_clusters`": lambda: dcviz.select_n_clusters(X, y, progress=False)["score"].values,
    "95 fits": separately,
}.items():
    seconds, scores = timed(work)
    show(name, f"{seconds:.1f}", f"{scores.mean():.3f}")
