"""What `unusual` and `monitor` say of fresh samples of real tables, and of spoilt ones.

python -m benchmarks.new_rows [REFERENCE_FOLDER]
"""

import numpy as np
import pandas as pd

import dcviz
from benchmarks.common import header, mixed_tables, real_tables, reference_folder, show

N_SPLITS = 3
# Of a larger table so many rows are taken, half to fit and half to check.
MOST_ROWS = 10_000
SAMPLE_SIZES = (10, 100, MOST_ROWS)


def halves(X, y, seed, model=None):
    """Return a model of a random half, and the other half. Neither check depends on the search."""
    old, new = np.array_split(np.random.default_rng(seed).permutation(len(X))[:MOST_ROWS], 2)
    model = model or dcviz.DiscriminativeClustering(2, vq_weight=1, progress=False)
    return model.fit(X.iloc[old], y.iloc[old]), X.iloc[new]


def spoilt(model, new, rng):
    """Return the shares of three measurements that are named when each moves by half an SD."""
    used = dcviz.monitor(model, new[:1])["column"].values
    measured = [name for name in used if new[name].dtype.kind in "if" and new[name].nunique() > 8]
    for name in rng.permutation(measured)[:3]:
        moved = new.assign(**{name: new[name] + new[name].std() / 2})
        yield dcviz.monitor(model, moved)["shifted"].sel(column=name).item()


def fresh_samples(tables):
    header("table", "rows fitted", "unusual", "samples with a shifted column", "shifts named")
    for name, (X, y) in tables.items():
        rates, alarms, named = [], [], []
        for seed in range(N_SPLITS):
            model, new = halves(X.rename(columns=str), y, seed)
            rates.append(model.unusual(new).mean())
            alarms += [dcviz.monitor(model, new[:n])["shifted"].values.any() for n in SAMPLE_SIZES]
            named += spoilt(model, new, np.random.default_rng(seed))
        counts = (f"{sum(own)} of {len(own)}" for own in (alarms, named))
        show(name, f"{len(model.labels_):,}", f"{np.mean(rates):.1%}", *counts)


def sensor_faults(weather):
    """Fit maps of half of the hours about the next hour's rain, and spoil the other half."""
    X, y = weather.drop(columns="time_hour"), weather["precip"].gt(0).shift(-1, fill_value=False)
    header("jfk_weather_2013", "false alarms", "caught, off by 4 SD", *X)
    for mix in (0, 0.5, 0.9, 1):
        som = dcviz.LearningMetricSOM((10, 10), fisher_mix=mix, progress=False)
        (model, new), rng, caught = halves(X, y, 0, som), np.random.default_rng(0), []
        for name in new:
            rows = new[new[name].notna()]
            fault = 4 * rows[name].std() * rng.choice([-1, 1], len(rows))
            caught.append(model.unusual(rows.assign(**{name: rows[name] + fault})).mean())
        shares = (f"{share:.0%}" for share in (np.mean(caught), *caught))
        show(f"fisher_mix={mix}", f"{model.unusual(new).mean():.1%}", *shares)


def wrong_unit(X, y):
    header("lending_club", "loans marked", "shifted")
    model, new = halves(X, y, 0)
    for name in ("int_rate", "annual_inc", "revol_util"):
        wrong = new.assign(**{name: new[name] / 100})
        shifted = dcviz.monitor(model, wrong)["shifted"].to_series()
        show(
            f"{name} ÷ 100", f"{model.unusual(wrong).mean():.0%}", ", ".join(shifted.index[shifted])
        )


if __name__ == "__main__":
    folder = reference_folder(__doc__)
    mixed = mixed_tables(folder)
    fresh_samples(mixed | real_tables(folder))
    if folder:
        sensor_faults(pd.read_csv(folder / "jfk_weather_2013.csv.gz"))
        wrong_unit(*mixed["lending_club"])
