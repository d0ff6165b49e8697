"""A made-up cube for the tests of fields."""

import numpy as np
import pandas as pd
import xarray as xr

# The centre of each regime's high, and its mean rain.
HIGHS, RAIN = [(60, -50), (60, 10), (35, -50)], [1, 5, 9]


def weather(n_days=300, seed=0):
    """Return days in three regimes that last five days, with rain by regime, and a masked cell."""
    rng = np.random.default_rng(seed)
    regime = np.repeat(np.arange(n_days // 5) % 3, 5)
    lat, lon = np.arange(65.0, 29, -5), np.arange(-60.0, 21, 10)
    highs = [np.exp(-(((lat[:, None] - a) / 8) ** 2) - ((lon - b) / 16) ** 2) for a, b in HIGHS]
    z = 5500 + 120 * np.array(highs)[regime] + 10 * rng.normal(size=(n_days, len(lat), len(lon)))
    z[:, -1, -1] = np.nan
    variables = {
        "z": (("time", "lat", "lon"), z.astype(np.float32), {"units": "m"}),
        "rain": ("time", np.take(RAIN, regime) + rng.normal(size=n_days)),
    }
    coords = {"time": pd.date_range("2001-01-01", periods=n_days), "lat": lat, "lon": lon}
    return xr.Dataset(variables, coords), regime
