import os

import numpy as np
import pandas as pd
import pytest
from hypothesis import settings

import dcviz

settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if os.environ.get("CI") and report.skipped and not hasattr(report, "wasxfail"):
        report.outcome, report.longrepr = "failed", f"A skip fails in CI: {report.longrepr}"
    return report


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def letters():
    return dcviz.datasets.load("letter")


@pytest.fixture
def stripes(rng):
    """Three classes along `signal`, and two far larger blobs along `noise`."""
    signal = rng.uniform(0, 3, 900)
    noise = rng.choice([-20, 20], 900) + rng.normal(size=900)
    kind = np.array(["low", "mid", "high"])[signal.astype(int)]
    return pd.DataFrame({"signal": signal, "noise": noise, "kind": kind})
