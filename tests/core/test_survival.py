"""Curves and concordance, against lifelines."""

import numpy as np
import pytest
from lifelines import KaplanMeierFitter, NelsonAalenFitter
from lifelines.utils import concordance_index, median_survival_times

from dcviz.core.stats.survival import concordant_pairs, kaplan_meier, nelson_aalen


@pytest.fixture(params=[3, 40])
def rows(request, rng):
    """Tied times, of which most or few are censored."""
    time, end = rng.exponential(10, 300).round(), rng.uniform(0, request.param, 300).round()
    return np.minimum(time, end), 1.0 * (time <= end)


def test_kaplan_meier_with_its_band_median_and_rows_at_risk(rows, rng):
    weights = rng.integers(1, 4, 300)
    curve, peer = kaplan_meier(*rows, weights), KaplanMeierFitter().fit(*rows, weights=weights)
    np.testing.assert_allclose(curve.survival, peer.survival_function_.iloc[:, 0])
    np.testing.assert_allclose(np.c_[curve.low, curve.high], peer.confidence_interval_, atol=1e-9)
    np.testing.assert_allclose(curve.at_risk, peer.event_table["at_risk"])
    band = median_survival_times(peer.confidence_interval_).iloc[0]
    assert curve.median() == (peer.median_survival_time_, *band)
    between = np.array([0.5, 2.5])
    np.testing.assert_allclose(curve.at(between).survival, peer.predict(between))


def test_nelson_aalen(rows):
    times, hazards = nelson_aalen(*rows)
    peer = NelsonAalenFitter(nelson_aalen_smoothing=False).fit(*rows)
    np.testing.assert_allclose(hazards, peer.predict(times))


def test_concordance(rows, rng):
    (time, event), clusters, risks = rows, rng.integers(4, size=300), np.array([1, 3, 2, 3.0])
    concordant, comparable = concordant_pairs(time, event, clusters, risks, np.ones(300))
    assert concordant / comparable == pytest.approx(
        concordance_index(time, -risks[clusters], event)
    )
