"""What sets a group of rows apart in its features, in the user's units and in words."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from dcviz.core.stats.scores import contingency
from dcviz.core.types import Floats, Ints
from dcviz.data.encoder import Encoder
from dcviz.data.schema.kinds import spell
from dcviz.models.rows import EncodedRows

# A mean is called high or low from this many of the table's standard deviations.
_NOTABLE = 0.3
_NAMED_TRAITS, _NAMED_CATEGORIES, _NAMED_WORDS = 2, 3, 8
_DIRECTIONS = {"number": ("low", "high"), "date": ("early", "late")}
_BY_BOTH = ("cluster", "feature")


def named_features(encoder: Encoder) -> dict[str, list[int]]:
    """Return the features that users know, each with the positions of those that encode it.

    A bent number's pieces follow the number itself, and a column's rates go under its name.
    """
    named: dict[str, list[int]] = {}
    for index, (name, feature) in enumerate(zip(encoder.features, encoder.plan, strict=True)):
        is_derived = feature.role in ("piece", "rate")
        named.setdefault(feature.column if is_derived else name, []).append(index)
    return named


def profiles(encoded: EncodedRows, labels: Ints, count: int, name_length: int = 32) -> xr.Dataset:
    """Profile the groups numbered 0 to `count` - 1 in the `named_features`.

    Returns
    -------
    Dataset
        By (cluster, feature): the ``mean``, the ``median`` where tails are heavy, and the
        ``deviation`` from all rows in standard deviations. ``overall_mean`` and ``overall_median``
        are those of all rows. Of a column of many categories, the means are the shares of the
        ``categories`` that the group favours. ``rows`` and ``description`` are by cluster.
    """
    if encoded.is_sparse:
        return _word_profiles(encoded, labels, count)
    encoder, (centre, variance) = encoded.encoder, encoded.moments
    scaler, as_one = encoder.scaler, np.zeros_like(labels)
    scaled = encoded.means(encoded.points, labels, count)
    deviation = np.nan_to_num(scaled - centre) / np.sqrt(np.where(variance > 0, variance, np.inf))
    if scaler.projection:  # a mean of longitudes would be wrong across the date line
        mean, overall = scaler.inverse(scaled), scaler.inverse(centre)
    else:
        mean = encoded.means(encoded.raw, labels, count)
        overall = encoded.means(encoded.raw, as_one, 1)[0]
    # A column such as longitude, which varies little for its size, needs more digits.
    spread = np.abs(scaler.inverse(centre + np.sqrt(variance)) - scaler.inverse(centre))
    overall[np.abs(overall) < 1e-5 * spread] = 0  # what is left of a mean of zero
    relative = np.nan_to_num(np.abs(overall) / np.where(spread > 0, spread, np.inf))
    digits = 3 + np.ceil(np.log10(np.clip(relative / 8, 1, 1e9))).astype(int)

    groups = _dataset(mean, overall, deviation, encoder.features, labels)
    groups.update({"role": ("feature", encoder.roles), "digits": ("feature", digits)})
    groups["column"] = "feature", np.array(encoder.sources, object)
    if (heavy := ~np.isnan(scaler.tail) & np.isin(encoder.roles, list(_DIRECTIONS))).any():
        values = encoded.raw[:, heavy]
        groups["median"].values[:, heavy] = _medians(values, encoded.weights, labels, count)
        groups["overall_median"].values[:, heavy] = _medians(values, encoded.weights, as_one, 1)
    named = named_features(encoder)
    for own in named.values():
        if encoder.roles[own[0]] == "rate":
            parts = _favoured_categories(encoded, own, labels, count)
            parts["deviation"] = np.abs(deviation[:, own]).max(axis=1)
            for name, part in parts.items():
                groups[name].values[:, own[0]] = part
    groups = groups.isel(feature=[own[0] for own in named.values()])
    groups["feature"] = np.array(list(named), object)
    words = [_description(groups, cluster, name_length) for cluster in range(count)]
    return groups.assign(description=("cluster", np.array(words, object)))


def _dataset(
    mean: Floats, overall: Floats, deviation: Floats, features: Any, labels: Ints
) -> xr.Dataset:
    return xr.Dataset(
        {
            "mean": (_BY_BOTH, mean),
            "overall_mean": (_BY_BOTH, np.tile(overall, (len(mean), 1))),
            "median": (_BY_BOTH, np.full(mean.shape, np.nan)),
            "overall_median": (_BY_BOTH, np.full(mean.shape, np.nan)),
            "categories": (_BY_BOTH, np.full(mean.shape, "", object)),
            "deviation": (_BY_BOTH, deviation),
            "rows": ("cluster", np.bincount(labels, minlength=len(mean))),
        },
        {"cluster": np.arange(len(mean)), "feature": np.array(features, dtype=object)},
    )


def _medians(values: Floats, weights: Floats, labels: Ints, count: int) -> Floats:
    """Return each group's weighted median of the values that are not NaN."""
    if np.ptp(weights) == 0:
        return np.asarray(pd.DataFrame(values).groupby(labels).median().reindex(range(count)))
    medians = np.full((count, values.shape[1]), np.nan)
    for label, rows in pd.Series(labels).groupby(labels).indices.items():
        for index, column in enumerate(values[rows].T):
            if (own := weights[rows] * ~np.isnan(column)).any():
                known = {"a": column[own > 0], "weights": own[own > 0]}
                medians[label, index] = np.quantile(q=0.5, method="inverted_cdf", **known)
    return medians


def _favoured_categories(
    encoded: EncodedRows, features: list[int], labels: Ints, count: int
) -> dict[str, Any]:
    """Name the categories of a column that each group has most in excess, with their shares.

    A row's category is known by its rates. Categories with the same rates count as one.
    """
    rates = [encoded.encoder.plan[index].rate.by_category for index in features]
    by_category = pd.DataFrame(dict(enumerate(rates)))
    kinds, kind_of = np.unique(_keys(by_category.to_numpy()), return_inverse=True)
    codes = pd.Index(kinds).get_indexer(_keys(encoded.raw[:, features]))
    table = contingency(labels, codes, (count, len(kinds)), encoded.weights)
    sizes = np.bincount(labels, encoded.weights, count)
    shares, overall = table / np.maximum(sizes, 1e-300)[:, None], table.sum(axis=0) / sizes.sum()
    parts: dict[str, Any] = {"categories": [], "mean": [], "overall_mean": []}
    for own in shares:
        excess = (own - overall) / np.bincount(kind_of)
        leading = np.argsort(-excess, kind="stable")[:_NAMED_CATEGORIES]
        leading = leading[excess[leading] >= min(excess.max() / 4, excess.max())]
        names = [name or "blank" for kind in leading for name in by_category.index[kind_of == kind]]
        parts["categories"].append(listed(names, room=30))
        parts["mean"].append(own[leading].sum())
        parts["overall_mean"].append(overall[leading].sum())
    return parts


def _keys(rates: Floats) -> np.ndarray:
    return np.asarray(pd.util.hash_pandas_object(pd.DataFrame(rates), index=False))


def _word_profiles(encoded: EncodedRows, labels: Ints, count: int) -> xr.Dataset:
    """Profile documents by the share of them that has each word, for the words that stand out."""
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    has = abs(encoded.raw.sign())
    mean = np.nan_to_num(encoded.means(has, labels, count))
    overall = encoded.means(has, np.zeros_like(labels), 1)[0]
    # The added share keeps a word of two or three documents from leading.
    deviation = (mean - overall) / np.sqrt((overall + 0.005) * (1.005 - overall))
    words = np.array(encoded.encoder.features, object)
    deviation[:, [word in ENGLISH_STOP_WORDS for word in words]] = 0
    leading = np.argsort(-deviation, axis=1)[:, :12]
    kept, descriptions = np.unique(leading), [", ".join(words[k[:_NAMED_WORDS]]) for k in leading]
    excess = np.maximum(deviation[:, kept], 0)
    return _dataset(mean[:, kept], overall[kept], excess, words[kept], labels).assign(
        role=("feature", ["word"] * len(kept)),
        digits=("feature", np.full(len(kept), 3)),
        column=("feature", words[kept]),
        description=("cluster", np.array(descriptions, object)),
    )


def leading_features(groups: xr.Dataset, cluster: int, count: int) -> list[int]:
    """List the features in which a group differs most, one for each column.

    Of a column's categories, one that the group has is preferred to one that it lacks. Of
    features that are copies of each other, the first stands for all.
    """
    deviation, roles = groups.variables["deviation"].values[cluster], groups.variables["role"]
    strength = np.where((roles.values == "level") & (deviation < 0), 0.7, 1) * np.abs(deviation)
    columns, order = groups.variables["column"].values, np.argsort(-strength, kind="stable")
    is_repeat = pd.Index(columns[order]).duplicated() | pd.Index(deviation[order]).duplicated()
    return list(order[~is_repeat][:count].tolist())


def compared(groups: xr.Dataset, cluster: int, feature: int) -> tuple[str, str]:
    """Write a group's value of a feature, and that of all rows.

    Where tails are heavy it is the median, unless that hides the difference, and it is named.
    """
    own = {
        name: part.values[(cluster, feature)[-part.ndim :]]
        for name, part in groups.variables.items()
        if "feature" in part.dims and name != "feature"
    }
    is_telling = (own["median"] - own["overall_median"]) * own["deviation"] > 0
    statistic = "median" if is_telling else "mean"
    value, overall = (
        in_units(own[name], own["role"], own["digits"])
        for name in (statistic, f"overall_{statistic}")
    )
    return value if np.isnan(own["median"]) else f"{statistic} {value}", overall


def _description(groups: xr.Dataset, cluster: int, length: int) -> str:
    parts, phrases = groups.variables, []
    for index in leading_features(groups, cluster, _NAMED_TRAITS):
        deviation = parts["deviation"].values[cluster, index]
        if abs(deviation) < _NOTABLE:
            continue
        name, role = parts["feature"].values[index], parts["role"].values[index]
        value = compared(groups, cluster, index)[0]
        if role in _DIRECTIONS:
            direction = _DIRECTIONS[role][int(deviation > 0)]
            phrases.append(f"{direction} {shorten(name, length)} ({value})")
        elif role == "rate":
            how_often = "mostly" if parts["mean"].values[cluster, index] > 0.5 else "often"
            categories = parts["categories"].values[cluster, index]
            phrases.append(f"{shorten(name, length)} {how_often} {categories}")
        else:
            phrases.append(f"{shorten(name, length + 10)} in {value}")
    return "; ".join(phrases) or "near the average in every feature"


def in_units(value: float, role: str, digits: int = 3) -> str:
    """Write a feature's value: a number, a date, or for a flag the share of rows that have it."""
    if role == "number" or np.isnan(value):
        return spell(value, role, digits)
    return spell(value, role) if role == "date" else f"{value:z.0%}"


def shorten(text: object, length: int) -> str:
    """Cut text to `length` characters from the middle, since names often differ at the end."""
    words = " ".join(str(text).split())
    tail = (length - 1) // 3
    return words if len(words) <= length else f"{words[: length - 1 - tail]}…{words[-tail:]}"


def listed(names: Sequence[str], room: int = 44) -> str:
    """Name the first few, as far as there is `room` for their letters, and count the rest."""
    count = max(int(np.count_nonzero(np.cumsum([len(name) + 2 for name in names]) <= room)), 1)
    first = ", ".join(shorten(name, 32) for name in names[:count])
    return f"{first} and {len(names) - count:,} more" if len(names) > count else first
