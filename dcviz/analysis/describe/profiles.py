"""What sets a group of rows apart in its features, in the user's units."""

import re
from collections import Counter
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

_NAMED_CATEGORIES, _KEPT_WORDS = 3, 12
# Enough rows to tell which features say the same thing.
_SAMPLED_ROWS = 500
# A mean within this share of a standard deviation from zero is what rounding left of zero.
ROUNDING = 1e-5
_NUMBER = re.compile(r"[-−]?\d(?:[.,]?\d)*%?")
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


def profiles(encoded: EncodedRows, labels: Ints, count: int) -> xr.Dataset:
    """Profile the groups numbered 0 to `count` - 1 in the `named_features`.

    Returns
    -------
    Dataset
        By (cluster, feature): the ``mean``, the ``median`` where tails are heavy, and the
        ``deviation`` from all rows in standard deviations. ``overall_mean`` and ``overall_median``
        are those of all rows. Of a column of many categories, the means are the shares of the
        ``categories`` that the group favours. ``rows`` is by cluster. By feature, ``role`` is the
        encoder's, or "flag" for a number that is 0 or 1, or "east" and "north" for a location;
        and ``sample`` has a few rows' standardized values.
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
    spread = np.abs(scaler.inverse(centre + np.sqrt(variance)) - scaler.inverse(centre))
    for means in (mean, overall):
        means[np.abs(means) < ROUNDING * spread] = 0
    digits = digits_for(overall, spread)

    groups = _dataset(mean, overall, deviation, encoder.features, labels)
    some = encoded.probe[:_SAMPLED_ROWS]
    sample = encoded.points[some] - encoded.points[some].mean(axis=0)
    groups["sample"] = ("row", "feature"), sample / np.maximum(sample.std(axis=0), 1e-12)
    groups.update({"role": ("feature", _roles(encoded)), "digits": ("feature", digits)})
    groups["column"] = "feature", np.array(encoder.sources, object)
    if (heavy := ~np.isnan(scaler.tail) & np.isin(groups["role"], ["number", "date"])).any():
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
    return groups


def digits_for(mean: Any, spread: Any) -> Ints:
    """Count the digits to write: a column that varies little for its size needs more than three."""
    relative = np.nan_to_num(np.abs(mean) / np.where(spread > 0, spread, np.inf))
    return np.asarray(3 + np.ceil(np.log10(np.clip(relative / 8, 1, 1e9))), int)


def _roles(encoded: EncodedRows) -> np.ndarray:
    if encoded.encoder.scaler.projection:
        return np.array(["east", "north"], object)
    roles = np.array(encoded.encoder.roles, object)
    some = encoded.raw[encoded.probe[:_SAMPLED_ROWS]]
    suspects = (roles == "number") & np.all((some == 0) | (some == 1) | np.isnan(some), axis=0)
    for index in np.flatnonzero(suspects):
        values = encoded.raw[:, index]
        if np.all((values == 0) | (values == 1) | np.isnan(values)):
            roles[index] = "flag"
    return roles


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
    kept = np.unique(np.argsort(-deviation, axis=1)[:, :_KEPT_WORDS])
    excess = np.maximum(deviation[:, kept], 0)
    return _dataset(mean[:, kept], overall[kept], excess, words[kept], labels).assign(
        role=("feature", ["word"] * len(kept)),
        digits=("feature", np.full(len(kept), 3)),
        column=("feature", words[kept]),
        sample=(("row", "feature"), np.zeros((1, len(kept)))),
    )


def in_units(value: float, role: str, digits: int = 3) -> str:
    """Write a feature's value: a number, a date, or for a flag the share of rows that have it."""
    if role == "date":
        return spell(value, role)
    if role in ("number", "east", "north") or np.isnan(value):
        return spell(value, digits=digits)
    return f"{value:z.0%}"


def shorten(text: object, length: int) -> str:
    """Cut text to about `length` characters, and never inside a number.

    The cut is in the middle, since names often differ at the end.
    """
    words = " ".join(str(text).split())
    if len(words) <= length:
        return words
    kept_at_end = (length - 1) // 3
    start, end = length - 1 - kept_at_end, len(words) - kept_at_end
    # Whole words are easier to recognise, so a few letters are given up for them.
    gaps = [gap.start() for gap in re.finditer("[ _]", words)]
    start = max((gap for gap in gaps if 0.7 * start <= gap <= start), default=start)
    end = min((gap + 1 for gap in gaps if -1 <= gap - end <= kept_at_end / 2), default=end)
    for number in _NUMBER.finditer(words):
        if len(number[0]) > length:  # a run of digits so long is a code
            continue
        if number.start() < start < number.end():
            start = number.end()
        if number.start() < end < number.end():
            end = number.start()
    return words if end - start <= 1 else f"{words[:start]}…{words[end:]}"


def shorten_all(names: Sequence[str], length: int) -> list[str]:
    """Shorten names, each as little beyond `length` as keeps it apart from the others."""
    whole = [" ".join(str(name).split()) for name in names]
    short = [shorten(name, length) for name in whole]
    while True:
        uses = Counter(short)
        alike = [i for i, name in enumerate(short) if uses[name] > 1 and name != whole[i]]
        if not alike:
            return short
        length += max(length // 4, 4)
        for index in alike:
            short[index] = shorten(whole[index], length)


def listed(names: Sequence[str], room: int = 44) -> str:
    """Name the first few, as far as there is `room` for their letters, and count the rest."""
    count = max(int(np.count_nonzero(np.cumsum([len(name) + 2 for name in names]) <= room)), 1)
    first = ", ".join(shorten(name, 32) for name in names[:count])
    return f"{first} and {len(names) - count:,} more" if len(names) > count else first
