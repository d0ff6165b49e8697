"""Whether what a result says holds on new rows: false alarms, power, and the rates' errors."""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

import dcviz
from benchmarks import common
from dcviz.analysis.pipeline import analyse


def frame(values, **others):
    return pd.DataFrame(values).add_prefix("x").assign(**others)


def noise(rng):
    rows = int(rng.choice([60, 200, 1000]))
    table = frame(rng.normal(size=(rows, 6)), y=rng.random(rows) < 0.3)
    return table.assign(town=rng.choice(list("abcdef"), rows))


def patients(rng, signal=0.0):
    """40 patients of 25 visits, each with one diagnosis."""
    patient, traits = np.repeat(np.arange(40), 25), rng.normal(size=(40, 5))
    ill = signal * traits[:, 0] + rng.normal(size=40) > 0
    visits = traits[patient] + 0.3 * rng.normal(size=(1000, 5))
    return frame(visits, patient_id=patient + 1000, y=ill[patient])


def walks(rng, signal=0.0):
    steps = rng.normal(size=(1000, 5)).cumsum(axis=0)
    weather = rng.normal(size=1000)
    y = signal * weather * steps[:, 4].std() + steps[:, 4]
    return frame(steps[:, :4], weather=weather, date=pd.date_range("2020", periods=1000), y=y)


def plain_effect(rng):
    """80% against 20% in 110 rows, beside four columns of noise."""
    sex = rng.choice(["f", "m"], 110)
    passed = rng.random(110) < np.where(sex == "f", 0.8, 0.2)
    return frame(rng.normal(size=(110, 4)), sex=sex, y=passed)


def verdicts(repeats):
    kinds = {
        "noise": noise,
        "patients with random diagnoses": patients,
        "independent random walks": walks,
        "80% against 20% in 110 rows": plain_effect,
        "patients with a real sign": lambda rng: patients(rng, signal=3),
        "walks with a real cause": lambda rng: walks(rng, signal=2),
    }
    common.header("table", "found", "too few rows to tell")
    for name, make in kinds.items():
        tables = (make(np.random.default_rng(seed)) for seed in range(repeats))
        said = [analyse(table, target="y").verdict.verdict for table in tables]
        common.show(name, *(f"{said.count(word)} of {repeats}" for word in ("found", "too few")))


def weak_table(rng):
    """Return training rows and 20,000 fresh ones, with a weak signal among many columns."""
    rows, columns = int(rng.choice([300, 1000, 3000])), int(rng.choice([10, 30, 60]))
    X = rng.normal(size=(rows + 20_000, columns))
    logit = rng.uniform(0.2, 0.7) * (X[:, :4].sum(axis=1) / 2 + 0.4 * X[:, 0] * X[:, 1])
    table = frame(X, y=rng.random(len(X)) < expit(logit + rng.uniform(-2.5, -0.5)))
    return table[:rows], table[rows:]


def real_splits(folder):
    """Yield 1,500 training rows of each mixed table, and its other rows as the fresh ones."""
    for X, y in common.mixed_tables(folder).values():
        for seed in range(3) if y.nunique() == 2 and len(y) > 4000 else ():
            table = X.assign(y=y == y.value_counts().idxmin()).sample(frac=1, random_state=seed)
            yield table[:1500], table[1500:]


def rates(name, splits):
    errors, covered = [], []
    for train, fresh in splits:
        X, y = train.drop(columns="y"), train["y"]
        model = dcviz.DiscriminativeClustering(5, progress=False).fit(X, y)
        truth = fresh["y"].groupby(model.predict(fresh)).mean()
        summary = dcviz.summarize(model, X, y, positive=True).loc[truth.index]
        errors.append([(summary[own] - truth).abs().mean() for own in ("observed", "estimate")])
        covered += truth.between(summary["low"], summary["high"]).tolist()
    observed, estimated = np.mean(errors, axis=0)
    cells = f"{observed:.3f}", f"{estimated:.3f}", f"{estimated / observed:.2f}"
    common.show(f"{len(errors)} {name}", *cells, f"{np.mean(covered):.0%}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reference", nargs="?", type=Path, help="folder of .csv.gz tables")
    parser.add_argument("--repeats", type=int, default=40)
    options = parser.parse_args()
    common.header("tables", "error of training rates", "of estimates", "ratio", "covered")
    made_up = (weak_table(np.random.default_rng(seed)) for seed in range(options.repeats))
    rates("weak made-up tables", made_up)
    if options.reference:
        rates("parts of real tables", real_splits(options.reference))
    verdicts(options.repeats)
