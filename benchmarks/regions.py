"""Connected regions: against pygeoda, against connected Ward on unseen places, and at scale.

Against pygeoda, times are seconds of CPU on one thread. Those of dcviz include scaling the table
and finding the neighbours, which pygeoda is given. It needs `pip install pygeoda`.
"""

import argparse
import multiprocessing
import tempfile
import time
from functools import partial
from pathlib import Path

import geopandas
import numpy as np
import pandas as pd
from scipy import sparse
from scipy.spatial import KDTree
from sklearn.cluster import AgglomerativeClustering, KMeans
from sklearn.model_selection import train_test_split

import dcviz
from benchmarks.common import extra_memory, header, show, timed

PLACE, SEEDS = ["lon", "lat"], range(5)
# The floor of a comparison with pygeoda is this share of the population.
FLOOR_SHARE = 0.01
# Each function of pygeoda's starts from the regions of the one before it.
PEERS = {
    "SKATER": [("skater",)],
    "REDCAP, Ward": [("redcap", "fullorder-wardlinkage")],
    "REDCAP, complete": [("redcap", "fullorder-completelinkage")],
    "AZP, greedy": [("azp_greedy",)],
    "AZP, annealing": [("azp_sa", 0.85)],
    "AZP, tabu": [("azp_tabu", 10)],
    "REDCAP, Ward, then AZP": [("redcap", "fullorder-wardlinkage"), ("azp_greedy",)],
}


def maps(folder):
    """Return by name: the places, their attributes, their population and the count of regions."""
    counties = dcviz.datasets.load("counties", shapes=True)
    homes = dcviz.datasets.load("california")
    numbers = counties.select_dtypes("number").drop(columns=[*PLACE, "south"], errors="ignore")
    found = {
        "US counties": (counties, numbers, counties["population_1990"], 20),
        "California": (homes, homes.drop(columns=PLACE), homes["population"], 30),
    }
    if folder:
        grid = pd.read_csv(folder / "helsinki_grid_2015.csv.gz")
        squares = geopandas.read_file(folder / "helsinki_grid_2015.geojson").set_index("square")
        shaped = geopandas.GeoDataFrame(grid, geometry=squares.geometry[grid["square"]].array)
        postal = pd.read_csv(folder / "finland_paavo_2016.csv.gz")
        found |= {
            "Helsinki grid": (shaped, grid.iloc[:, 5:], grid["residents"], 20),
            "Finland": (postal, postal.iloc[:, 7:], postal["he_inhabitants_total"], 20),
        }
    return found


def on_cpu(function, *arguments, **options):
    start = time.process_time()
    answer = function(*arguments, **options)
    return time.process_time() - start, answer


def scaled(model, X, Y):
    """Return a table as the model has scaled it."""
    return model._new_rows(model._new_table(X, Y)).paired.points


def adjacency(model):
    edges, count = model.result_["neighbours"].values, model.result_.sizes["place"]
    matrix = sparse.csr_array((np.ones(len(edges)), edges.T), (count, count))
    return matrix + matrix.T


def by_place(model, values):
    return pd.DataFrame(values).groupby(model.result_["row_place"].values)


def r_squared(values, labels, new_values, new_labels):
    means = pd.DataFrame(values).groupby(labels).mean().loc[new_labels].to_numpy()
    return 1 - np.sum((new_values - means) ** 2) / np.sum((new_values - values.mean(axis=0)) ** 2)


def run_peer(name, graph, values, sizes, count, floor):
    import pygeoda

    with tempfile.NamedTemporaryFile("w", suffix=".gal") as file:
        print(f"0 {len(values)} places id", file=file)
        for place, others in enumerate(graph.tolil().rows):
            print(f"{place} {len(others)}\n{' '.join(map(str, others))}", file=file, flush=True)
        weights = pygeoda.read_gal(file.name, [str(place) for place in range(len(values))])
    options = {"bound_variable": sizes.tolist(), "min_bound": floor}
    options |= {"scale_method": "raw", "cpu_threads": 1}
    start = time.process_time()
    for function, *arguments in PEERS[name]:
        found = getattr(pygeoda, function)(count, weights, values.T.tolist(), *arguments, **options)
        options["init_regions"] = found["Clusters"]
    return time.process_time() - start, np.array(found["Clusters"])


def against_pygeoda(tables, patience):
    header("map", "method", "R²", "seconds", "regions", "in pieces", "under the floor")
    for title, (places, Y, size, count) in tables.items():
        X, floor = (
            places.geometry if "geometry" in places else places[PLACE],
            FLOOR_SHARE * size.sum(),
        )
        fits = [
            on_cpu(dcviz.Regionalization(count, floor, random_state=seed).fit, X, Y, size=size)
            for seed in SEEDS
        ]
        model = fits[0][1]
        graph, values = adjacency(model), by_place(model, scaled(model, X, Y)).mean().to_numpy()
        sizes = by_place(model, size.to_numpy()).sum()[0].to_numpy(float)

        def judged(labels, graph=graph, values=values, sizes=sizes, floor=floor):
            members = [labels == region for region in np.unique(labels)]
            pieces = [sparse.csgraph.connected_components(graph[own][:, own])[0] for own in members]
            small = sum(sizes[own].sum() < floor for own in members)
            share = r_squared(values, labels, values, labels)
            return share, len(members), sum(count > 1 for count in pieces), small

        own = np.array([judged(fit.result_["place_region"].values) for _, fit in fits])
        shares = f"{own[:, 0].mean():.3f} (worst {own[:, 0].min():.3f})"
        seconds = np.median([seconds for seconds, _ in fits])
        show(title, "dcviz", shares, f"{seconds:.2f}", *own[:, 1:].max(axis=0).astype(int))
        for name in PEERS if patience else ():
            with multiprocessing.Pool(1) as pool:  # a peer may crash, or never end
                running = pool.apply_async(run_peer, (name, graph, values, sizes, count, floor))
                try:
                    seconds, labels = running.get(patience)
                except multiprocessing.TimeoutError:
                    show("", name, "no answer", f"over {patience}", "", "", "")
                    continue
            share, *counts = judged(labels)
            show("", name, f"{share:.3f}", f"{seconds:.2f}", *counts)


def held_out(places, Y, count, seed):
    """Return the R² on 30% of the points: of K-means, convex cells, connected Ward, and ours."""
    X, X_new, Y, Y_new = train_test_split(places, Y, test_size=0.3, random_state=seed)
    model = dcviz.Regionalization(count).fit(X, Y)
    values, new_values = scaled(model, X, Y), scaled(model, X_new, Y_new)
    flat, new_flat = model.encode(X), model.encode(X_new)
    kmeans = KMeans(count, n_init=1, random_state=0).fit(flat)
    convex = dcviz.AssociativeClustering((count, 6), geographic=True).fit(X, Y)
    ward = AgglomerativeClustering(count, connectivity=sparse.csr_matrix(adjacency(model)))
    by_ward = ward.fit_predict(by_place(model, values).mean())[model.result_["row_place"].values]
    labellings = [
        (kmeans.labels_, kmeans.predict(new_flat)),
        (convex.labels_, convex.predict(X_new)),
        (by_ward, by_ward[KDTree(flat).query(new_flat)[1]]),
        (model.labels_, model.predict(X_new)),
    ]
    return [r_squared(values, labels, new_values, new) for labels, new in labellings]


def against_ward(tables):
    header("map", "regions", "K-means", "associative", "connected Ward", "dcviz", "over Ward")
    for title, (places, Y, _, count) in tables.items():
        points = pd.DataFrame(places[PLACE])
        shares = np.mean([held_out(points, Y, count, seed) for seed in SEEDS], axis=0)
        show(title, count, *(f"{own:.3f}" for own in shares), f"{shares[3] / shares[2]:.2f}×")


def at_scale(side=317, n_columns=20):
    """Fit points and squares whose attributes are waves under noise."""
    header(f"{side**2:,} places × {n_columns}, 50 regions", "seconds", "added MB", "R²")
    rng = np.random.default_rng(0)
    corners = 100.0 * np.indices((side, side)).reshape(2, -1).T
    points = corners + rng.uniform(0, 100, corners.shape)
    waves = np.sin(points @ rng.normal(size=(2, n_columns)) / 5000 + rng.uniform(0, 7, n_columns))
    Y, size = waves + rng.normal(size=waves.shape), rng.lognormal(size=len(points))
    squares = geopandas.GeoSeries.from_xy(*corners.T).buffer(50, cap_style="square")
    for name, X in {"points": points, "polygons": squares}.items():
        model = dcviz.Regionalization(50, FLOOR_SHARE * size.sum() / 2, progress=False)
        with extra_memory() as peak:  # its watching takes time, so the fit is timed apart
            model.fit(X, Y, size=size)
        seconds, _ = timed(partial(model.fit, X, Y, size=size))
        show(name, f"{seconds:.1f}", f"{peak[0] / 1e6:.0f}", f"{model.explained(X, Y):.3f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reference", nargs="?", type=Path, help="folder of the other maps")
    parser.add_argument("--only", choices=["pygeoda", "ward", "scale"])
    parser.add_argument("--patience", type=int, default=60, help="seconds for a peer; 0 for none")
    given = parser.parse_args()
    tables = maps(given.reference)
    if given.only in (None, "scale"):
        at_scale()
    if given.only in (None, "ward"):
        against_ward(tables)
    if given.only in (None, "pygeoda"):
        del tables["California"]  # pygeoda's table of distances would take 1.7 GB
        against_pygeoda(tables, given.patience)
