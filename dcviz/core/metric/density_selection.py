"""Choosing a density's form and smoothness by its likelihood on rows set aside."""

from collections.abc import Callable, Generator
from dataclasses import dataclass, replace

import numpy as np

from dcviz.core.kernel.sample import Sample
from dcviz.core.metric.densities import Density, SoftmaxDensity
from dcviz.core.metric.density_fits import PATHS, Refit
from dcviz.core.metric.distances import Metric, by_blocks
from dcviz.core.stats import holdout
from dcviz.core.stats.scores import contingency, gains
from dcviz.core.stats.whitening import Scatter
from dcviz.core.types import Floats

# More rows than these change neither the choice of a density nor its fit.
_CHOICE_ROWS = 10_000
_FINAL_ROWS = 60_000
# One fold of four is enough with this many rows, half as many of them outside the largest class.
_PLENTY_ROWS = 3000
# A path has levelled off when a step adds less than this share of its gain.
_LEVEL = 0.004


@dataclass(frozen=True)
class Estimate:
    """A density, with its `gain` over p(c) in bits per held-out row, and that gain's `error`."""

    density: Density
    form: str
    smoothness: float
    gain: float
    error: float

    @property
    def informative(self) -> bool:
        """Whether the gain is more than chance would give the best of several tries."""
        return self.gain > 2 * self.error


def _folds(sample: Sample, rng: np.random.Generator) -> list[tuple[Sample, Sample]]:
    """Split into training and test rows: once if there are many, else so that all are tested."""
    sample = sample.subsample(_CHOICE_ROWS, rng)
    in_minority = len(sample) - np.bincount(sample.classes).max()
    plenty = len(sample) > _PLENTY_ROWS and in_minority > _PLENTY_ROWS / 2
    folds = holdout.folds(sample, 4, rng)
    return folds[-1:] if plenty else folds


def _gains(density: Density, train: Sample, test: Sample) -> Floats:
    """Return log2 p(c | x) / p(c), with a floor so that no single row decides."""
    shares = (train.class_weights / train.class_weights.sum())[test.classes]
    probabilities = by_blocks(density.probabilities, test.points, density.width)
    likelihood = probabilities[np.arange(len(test)), test.classes]
    return np.log2(0.999 * likelihood / np.where(shares > 0, shares, np.nan) + 0.001)


def estimate(
    sample: Sample, forms: list[str], rng: np.random.Generator
) -> Generator[float, None, Estimate]:
    """Try each form along its path until it gets worse, and refit the best to all rows.

    Yields the share of the work done. `sample` must hold only labelled rows.
    """
    folds = _folds(sample, rng)
    tested = bool(folds)
    folds = folds or [(sample, sample)]
    scatters = [Scatter(train) for train, _ in folds]
    selector = holdout.Selector[tuple[Estimate, Refit]]([test for _, test in folds])
    shrinkage = 0.1 if len(sample) > 15 * sample.points.shape[1] else 0.7
    whitenings = [(shrinkage, False)]
    if not np.array_equal(scatters[0].relevant, scatters[0].varying):
        whitenings = [(max(0.3, shrinkage), True), (max(0.3, shrinkage), False)]
    best = None
    for number, form in enumerate(forms):
        for whitening in whitenings if form in ("logistic", "gated") else whitenings[:1]:
            paths = [
                PATHS[form](train, scatter.whitener(*whitening), rng)
                for (train, _), scatter in zip(folds, scatters, strict=True)
            ]
            before = -np.inf
            for stage, fits in enumerate(zip(*paths, strict=True)):
                bits = np.concatenate(
                    [_gains(fit[1], *fold) for fit, fold in zip(fits, folds, strict=True)]
                )
                gain, error = selector.mean_and_error(bits)
                smoothness, density, refit = fits[0]
                # A later, more flexible fit flatters its training rows, so it must clearly win.
                margin = 1 if best is None or form == best.form else 2
                candidate = Estimate(density, form, smoothness, gain, error)
                selector.offer((candidate, refit), bits, margin)
                best = selector.best[0]
                yield 0.9 * number / len(forms)
                step, before = gain - before, gain
                hopeless = stage > 1 and gain + 3 * step < best.gain
                if not tested or step < _LEVEL * abs(gain) or hopeless:
                    break
    best, refit = selector.best
    chosen = replace(best, density=refit(sample.subsample(_FINAL_ROWS, rng)))
    return chosen if tested else replace(chosen, gain=np.nan, error=np.nan)


def validated(
    sample: Sample, fit: Callable[[Sample], Density], rng: np.random.Generator
) -> Estimate:
    """Fit a density that has nothing to choose, and measure it on rows set aside."""
    gain = error = np.nan
    if folds := _folds(sample, rng):
        bits = np.concatenate([_gains(fit(train), train, test) for train, test in folds])
        gain, error = holdout.Selector([test for _, test in folds]).mean_and_error(bits)
    return Estimate(fit(sample), "classifier", np.nan, gain, error)


def softened_for_local(
    density: SoftmaxDensity, sample: Sample, rng: np.random.Generator
) -> SoftmaxDensity:
    """Smooth a density until the local distance finds the most telling of a few landmarks.

    The quadratic form at x stands for the whole way to a prototype, so it needs a smoother
    density than likelihood picks: deep inside a class, a sharp one has no gradient at all.
    """
    rows = sample.subsample(2500, rng)
    count = int(np.clip(len(rows) // 20, 2, 100))
    landmarks = rows.points[rng.choice(len(rows), count, replace=False)]

    def merit(candidate: SoftmaxDensity) -> float:
        metric = Metric.mixed(candidate, "local", 0.9, rows.points, rows.weights)
        labels = metric.winners(metric.embed(rows.points), landmarks)
        table = contingency(labels, rows.classes, (count, rows.n_classes))
        return float(np.mean(gains(table, labels, rows.classes)))

    return max((density.softened(factor) for factor in (1, 0.5, 0.25, 0.12, 0.06)), key=merit)
