"""Documents, with K the number of classes: held-out mutual information over 5 folds."""

import time

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import mutual_info_score
from sklearn.model_selection import StratifiedKFold

import dcviz
from benchmarks.common import header, median_time, reference_folder, show

folder, glosses = reference_folder(__doc__), dcviz.datasets.load("glosses")
sets = {"glosses": (glosses["text"], glosses["category"])}
if folder:
    news, posts = (
        pd.read_csv(folder / f"{n}.csv.gz") for n in ("reuters_r8", "newsgroups20_counts")
    )
    sets["reuters_r8"] = news["text"], news["category"]
    sets["newsgroups20_counts"] = (
        sparse.csr_array(posts.drop(columns="newsgroup")),
        posts["newsgroup"],
    )


def counted(X, train):
    return X if sparse.issparse(X) else CountVectorizer(min_df=2).fit(X[train]).transform(X)


def logistic(X, y):
    """Return the bits of the predicted class, under whichever of three penalties does best."""
    bits = []
    for _, held in StratifiedKFold(5, shuffle=True, random_state=0).split(y, y):
        test = np.isin(np.arange(len(y)), held)
        counts = counted(X, ~test)
        rows = TfidfTransformer(sublinear_tf=True).fit(counts[~test]).transform(counts)
        models = [
            LogisticRegression(C=C, max_iter=500).fit(rows[~test], y[~test]) for C in (1, 10, 100)
        ]
        bits.append([mutual_info_score(model.predict(rows[test]), y[test]) for model in models])
    return np.mean(bits, axis=0).max() / np.log(2)


header(
    "set",
    "sphere",
    "simplex",
    "MDA2",
    "spherical K-means",
    "largest p",
    "logistic",
    "ratio",
    "DC, ms",
    "KMeans(n_init=10), ms",
)
for name, (X, y) in sets.items():
    count = y.nunique()
    result = dcviz.compare(X, y, count, geometry="sphere", n_folds=5, progress=False)
    ours, theirs = ["DC (sphere)", "DC (simplex)"], ["MDA2", "spherical K-means"]
    bits, peer = (
        result["mutual_information"].mean("fold").loc[ours + theirs].values,
        logistic(X, y),
    )
    p_value = result["p_value_mutual_information"].loc[ours, theirs].max().item()
    counts = counted(X, slice(None))
    our_time = median_time(
        dcviz.DiscriminativeClustering(count, geometry="sphere").fit, counts, y, repeats=3
    )
    start = time.perf_counter()
    KMeans(count, n_init=10, random_state=0).fit(
        TfidfTransformer(sublinear_tf=True).fit_transform(counts)
    )
    times = (f"{1000 * seconds:.0f}" for seconds in (our_time, time.perf_counter() - start))
    show(
        name,
        *(f"{value:.3f}" for value in bits),
        f"{p_value:.1g}",
        f"{peer:.3f}",
        f"{bits[:2].max() / peer:.3f}",
        *times,
    )
