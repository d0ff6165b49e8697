"""The time of a default fit of DC beside its peers', from the table as it comes, on all cores.

LDA + K-means fills gaps, makes a flag of each category and standardizes. Boosted bands are K-means
on the cross-fitted √p of histogram boosting. A time is the median of a few runs.
"""

import warnings
from functools import partial

import numpy as np
import pandas as pd
from scipy.stats import gmean
from sklearn.cluster import KMeans
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import dcviz
from benchmarks import common
from benchmarks.common import header, median_time, show, timed
from benchmarks.mixed import boosted_bands

N_CLUSTERS = 8


def dc(X, y, count=N_CLUSTERS):
    return dcviz.DiscriminativeClustering(count, progress=False).fit(X, y)


def lda_kmeans(X, y, count=N_CLUSTERS):
    steps = SimpleImputer(), StandardScaler(), LinearDiscriminantAnalysis()
    return make_pipeline(*steps, KMeans(count, n_init=10, random_state=0)).fit(pd.get_dummies(X), y)


def real(tables):
    header("table", "rows × columns", "DC, ms", "against LDA + K-means", "against boosted bands")
    ratios = []
    for name, (X, y) in tables.items():
        own, peer = (median_time(fit, X, y, repeats=3) for fit in (dc, lda_kmeans))
        boosted = timed(boosted_bands, X, y, np.arange(len(X)), [0], N_CLUSTERS)[0]
        ratios.append((own / peer, own / boosted))
        shape = f"{len(X):,} × {X.shape[1]}"
        show(name, shape, f"{1000 * own:.0f}", *(f"{ratio:.2f}" for ratio in ratios[-1]))
    show("geometric mean", "", "", *(f"{ratio:.2f}" for ratio in gmean(ratios)))


def large(letters, letter):
    header("table", "K", "DC, s", "peer", "its time, s", "ratio")
    rng = np.random.default_rng(0)
    rows = rng.integers(len(letters), size=1_000_000)
    noisy = letters.to_numpy(float)[rows] + rng.normal(0, 0.5, (len(rows), letters.shape[1]))
    wide, kind = common.made_up(20_000, 256, 10)

    def kmeans(X, _, count):
        return KMeans(count, n_init=1, random_state=0).fit(X)

    for name, X, y, count, title, peer in [
        ("made up, 20,000 × 256", pd.DataFrame(wide), kind, 8, "LDA + K-means", lda_kmeans),
        ("Letter", letters, letter, 100, "LDA + K-means", lda_kmeans),
        (
            "1,000,000 noisy rows of Letter",
            noisy,
            letter.array[rows],
            20,
            "`KMeans(n_init=1)`",
            kmeans,
        ),
    ]:
        own, other = (median_time(partial(fit, X, y, count), repeats=2) for fit in (dc, peer))
        show(name, count, f"{own:.2f}", title, f"{other:.2f}", f"{own / other:.2f}")


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # LDA complains of collinear columns
    folder = common.reference_folder(__doc__)
    real(common.real_tables(folder) | common.mixed_tables(folder))
    large(*common.bundled("letter"))
