"""Simulated annealing on the hard partition (thesis 3.2.3), which needs no smoothing."""

from collections.abc import Iterator

import numpy as np

from dcviz.core.dc.moves import Moves
from dcviz.core.types import Floats

# Proposals are judged this many at a time, and the first that passes is taken.
_TRIALS = 8


def stages(moves: Moves, prototypes: Floats, _smoothing: float) -> Iterator[Floats]:
    """Yield the prototypes after each of ten ever colder stages.

    A proposal jolts one cell's border in the whitened space. The jolt is sized so that about a
    fifth pass, and the temperature falls from a few rows' worth of the criterion to a fraction.
    """
    rng, (count, width) = moves.rng, prototypes.shape
    moves = moves.on(moves.sample.thinned(max(6000, 30 * count * width), rng))
    chart = moves.chart(np.tile(prototypes, (_TRIALS, 1, 1)), 1)
    state = chart.rows(chart.start)[0]
    value, jolt = moves.criterion.of_prototypes(moves.sample, prototypes[None])[0], 0.3
    for temperature in np.geomspace(4, 0.1, 10) / len(moves.sample):
        for _ in range(int(np.clip(count * width // 2, 20, 300))):
            trials = np.tile(state, (_TRIALS, 1, 1))
            jolts = jolt / np.sqrt(width) * rng.normal(size=(_TRIALS, width + 1))
            trials[np.arange(_TRIALS), rng.integers(count, size=_TRIALS)] += jolts
            rivals = chart(chart.position(trials))[1]
            values = moves.criterion.of_prototypes(moves.sample, rivals)
            passed = values - value > temperature * np.log(rng.random(_TRIALS))
            jolt = min(jolt * np.exp(0.3 * (passed.mean() - 0.2)), 1)
            if passed.any():
                first = passed.argmax()
                state, prototypes, value = trials[first], rivals[first], values[first]
        yield prototypes
