"""Objective and gradient on 200,000 × 16 with K = 32: the kernel against textbook NumPy.

Then steps of the optimiser, with the fused expressions on numexpr and on NumPy.
"""

from unittest.mock import patch

import numpy as np
from scipy.special import digamma, gammaln

from benchmarks.common import header, median_time, show, timed
from dcviz.core.dc import parametrization
from dcviz.core.dc.objective import Criterion, SoftPosterior
from dcviz.core.dc.optimizer import Optimizer
from dcviz.core.kernel.blocks import single_blas_thread
from dcviz.core.kernel.fused import Fused
from dcviz.core.kernel.sample import Sample
from dcviz.core.outcomes import amounts
from dcviz.core.stats.whitening import Scatter

rng = np.random.default_rng(0)
X, classes = rng.normal(size=(200_000, 16)), rng.integers(0, 10, 200_000)
prototypes, onehot = rng.normal(size=(32, 16)), np.eye(10)[classes]
posterior = SoftPosterior(Sample.of(X, classes, 10), Criterion(), (32,))


def textbook():
    logits = X @ prototypes.T - np.sum(prototypes**2, axis=1) / 2
    y = np.exp(logits - logits.max(axis=1, keepdims=True))
    y /= y.sum(axis=1, keepdims=True)
    table = y.T @ onehot
    value = gammaln(table + 1).sum() - gammaln(table.sum(axis=1) + 10).sum()
    slope = (digamma(table + 1) - digamma(table.sum(axis=1, keepdims=True) + 10)).T[classes]
    back = y * (slope - np.sum(y * slope, axis=1, keepdims=True))
    return value, back.T @ X - back.sum(axis=0)[:, None] * prototypes


def kernel():
    value, gradient = posterior(np.c_[prototypes, -np.sum(prototypes**2, axis=1) / 2])
    return value, gradient[:, :-1] - gradient[:, -1:] * prototypes


for ours, theirs in zip(kernel(), textbook(), strict=True):
    np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-3)
times = {"textbook float64 NumPy": median_time(textbook, repeats=11)}
times["dcviz"] = median_time(kernel, repeats=11)
header("version", "ms", "speed")
for name, seconds in times.items():
    show(name, f"{1000 * seconds:.1f}", f"{times['textbook float64 NumPy'] / seconds:.1f}×")


def on_numpy(fused, *operands):
    names, code = compiled[fused.expression]
    return eval(code, {"log1p": np.log1p}, dict(zip(names, operands, strict=True)))


compiled = {
    own.expression: (own.operands, compile(own.expression, "", "eval"))
    for module in (parametrization, amounts)
    for own in vars(module).values()
    if isinstance(own, Fused)
}
values = X[:, :1] * X[:, 1:2] + rng.normal(size=(len(X), 1))
outcome = amounts.Amounts.fit(values)
header("20 steps of 4 starts, K = 8", "on numexpr, ms", "on NumPy, ms")
for n_rows in (2000, 50_000):
    for name, criterion, statistics in (
        ("classes", Criterion(), None),
        ("amounts", Criterion().about(outcome), outcome.statistics(values[:n_rows])),
    ):
        sample = Sample.of(X[:n_rows], classes[:n_rows], 10, statistics=statistics)
        optimizer = Optimizer(sample, criterion, Scatter(sample).whitener(0.1), "lbfgs", rng)
        run = optimizer.optimize, prototypes.reshape(4, 8, 16), 0.35, 20
        times = []
        with single_blas_thread():
            for _ in range(11):  # in turns, since a process speeds up as its memory settles
                times.append(timed(*run)[0])
                with patch.object(Fused, "__call__", on_numpy):
                    times.append(timed(*run)[0])
        fused, plain = np.median(np.reshape(times, (-1, 2)), axis=0)
        show(f"{n_rows:,} rows, {name}", f"{1000 * fused:.1f}", f"{1000 * plain:.1f}")
