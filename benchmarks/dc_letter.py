"""Quality and time on Letter at K = 10, over 10 folds."""

import numpy as np
from sklearn.cluster import KMeans
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import mutual_info_score
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline

import dcviz
from benchmarks.common import bundled, header, show, timed

X, y = bundled("letter")
methods = {
    "DC": lambda: dcviz.DiscriminativeClustering(10),
    "DC, conjugate gradients": lambda: dcviz.DiscriminativeClustering(10, solver="cg"),
    "LDA + `KMeans(n_init=10)`": lambda: make_pipeline(
        LinearDiscriminantAnalysis(), KMeans(10, n_init=10, random_state=0)
    ),
    "`KMeans(n_init=10)`": lambda: KMeans(10, n_init=10, random_state=0),
}
header("method", "held-out mutual information, bits", "fit, ms")
for name, make in methods.items():
    bits, seconds = [], []
    for train, test in StratifiedKFold(10, shuffle=True, random_state=0).split(X, y):
        elapsed, model = timed(make().fit, X.iloc[train], y.iloc[train])
        bits.append(mutual_info_score(y.iloc[test], model.predict(X.iloc[test])) / np.log(2))
        seconds.append(elapsed)
    show(name, f"{np.mean(bits):.3f}", f"{1000 * np.median(seconds):.0f}")
