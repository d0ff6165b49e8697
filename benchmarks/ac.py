"""Associative clustering of places with their people, on a random 30% held out."""

from importlib.util import find_spec

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.metrics import mutual_info_score
from sklearn.model_selection import train_test_split

import dcviz
from benchmarks.common import header, reference_folder, show, timed
from dcviz.core.stats.scores import contingency, gains
from dcviz.data.encoder import Encoder
from dcviz.data.table import as_table

PLACE, SEEDS = ["lon", "lat"], range(5)
folder = reference_folder(__doc__)
counties = dcviz.datasets.load("counties")
tables = {
    "California": (dcviz.datasets.load("california"), (70, 10)),
    "US counties": (counties.drop(columns=["fips", "county", "state", "south"]), (20, 6)),
}
if folder:
    helsinki = pd.read_csv(folder / "helsinki_grid_2015.csv.gz").iloc[:, 3:]
    finland = pd.read_csv(folder / "finland_paavo_2016.csv.gz").iloc[:, 3:]
    tables |= {
        "Helsinki grid": (helsinki, (70, 6)),
        "Finnish postal areas": (finland.drop(columns=["x_tm35", "y_tm35"]), (20, 6)),
    }


def scaled_y(model, Y):
    encoder = Encoder.from_dataset(model.y_side_)
    return encoder.scaler.transform(encoder.raw(as_table(Y)))


def two_kmeans(sides, shape):
    return [
        KMeans(k, n_init=10, random_state=0).fit(side) for side, k in zip(sides, shape, strict=True)
    ]


def worth(train, test, shape):
    """Return the held-out mutual information, that less its shuffled mean, and the score."""
    rng = np.random.default_rng(0)
    bits = mutual_info_score(*test) / np.log(2)
    chance = np.mean([mutual_info_score(test[0], rng.permutation(test[1])) for _ in range(20)])
    return bits, bits - chance / np.log(2), np.nanmean(gains(contingency(*train, shape), *test))


header(
    "table",
    "K × L",
    "columns",
    "bits",
    "score",
    "ms",
    "K-means: bits",
    "score",
    "ms",
    "ratio above chance",
)
for name, (table, shape) in tables.items():
    ours, theirs = [], []
    for seed in SEEDS:
        X, X_test, Y, Y_test = train_test_split(
            table[PLACE], table.drop(columns=PLACE), test_size=0.3, random_state=seed
        )
        seconds, model = timed(dcviz.AssociativeClustering(shape, geographic=True).fit, X, Y)
        test = model.predict(X_test), model.predict_y(Y_test)
        ours.append([*worth((model.labels_, model.labels_y_), test, shape), seconds])
        seconds, (left, right) = timed(two_kmeans, (model.encode(X), scaled_y(model, Y)), shape)
        test = left.predict(model.encode(X_test)), right.predict(scaled_y(model, Y_test))
        theirs.append([*worth((left.labels_, right.labels_), test, shape), seconds])
    means = np.mean([ours, theirs], axis=1)
    cells = [cell for m in means for cell in (f"{m[0]:.2f}", f"{m[2]:.2f}", f"{1000 * m[3]:.0f}")]
    show(name, f"{shape[0]} × {shape[1]}", Y.shape[1], *cells, f"{means[0, 1] / means[1, 1]:.2f}")

if find_spec("spopt"):
    import geopandas
    from libpysal.weights import Queen
    from spopt.region import Skater

    shapes = dcviz.datasets.load("counties", shapes=True).geometry
    Y = tables["US counties"][0].drop(columns=PLACE)
    own_time, model = timed(
        dcviz.AssociativeClustering((20, 6), geographic=True).fit, counties[PLACE], Y
    )
    scaled = geopandas.GeoDataFrame(
        pd.DataFrame(scaled_y(model, Y), columns=Y.columns), geometry=shapes
    )
    skater = Skater(scaled, Queen.from_dataframe(scaled, use_index=False), list(Y), n_clusters=20)
    header("20 regions of all US counties", "seconds", "variance explained")
    for name, seconds, labels in [
        ("AC", own_time, model.labels_),
        ("SKATER", timed(skater.solve)[0], skater.labels_),
    ]:
        values = scaled[list(Y)]
        show(
            name,
            f"{seconds:.2f}",
            f"{values.groupby(labels).transform('mean').var().sum() / values.var().sum():.1%}",
        )
