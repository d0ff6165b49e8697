"""Objective and gradient on 200,000 × 16 with K = 32: the kernel against textbook NumPy."""

from unittest.mock import patch

import numpy as np
from scipy.special import digamma, gammaln

from benchmarks.common import header, median_time, show
from dcviz.core.dc.objective import Criterion, SoftPosterior
from dcviz.core.kernel import memberships
from dcviz.core.kernel.sample import Sample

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


def softmax_back(y, slope, mean):
    return np.multiply(np.subtract(slope, mean, out=slope), y, out=slope)


for ours, theirs in zip(kernel(), textbook(), strict=True):
    np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-3)
times = {"textbook float64 NumPy": median_time(textbook, repeats=11)}
times["dcviz, on numexpr"] = median_time(kernel, repeats=11)
with patch.multiple(memberships, _softmax_back=softmax_back):
    times["the same blocks, with NumPy for numexpr"] = median_time(kernel, repeats=11)
header("version", "ms", "speed")
for name, seconds in times.items():
    show(name, f"{1000 * seconds:.1f}", f"{times['textbook float64 NumPy'] / seconds:.1f}×")
