"""What sets a group of rows apart, in the user's units and in words."""

from typing import Any

import numpy as np
import xarray as xr

from dcviz.core.types import Floats, Ints
from dcviz.data.schema.kinds import spell
from dcviz.models.rows import EncodedRows

# A mean is called high or low from this many of the table's standard deviations.
_NOTABLE = 0.3


def profiles(
    encoded: EncodedRows, labels: Ints, count: int, name_classes: bool = True, name_length: int = 32
) -> xr.Dataset:
    """Profile the groups numbered 0 to `count` - 1.

    Returns
    -------
    Dataset
        ``typical`` by (cluster, feature) and ``overall`` by feature, in the user's units: the
        mean, which for a heavy-tailed column is taken with its tails drawn in. ``deviation`` is
        their difference in standard deviations. ``rows`` and ``description`` are by cluster.
    """
    if encoded.is_sparse:
        return _word_profiles(encoded, labels, count)
    encoder, (mean, variance) = encoded.encoder, encoded.moments
    scaled = encoded.means(encoded.points, labels, count)
    deviation = np.nan_to_num((scaled - mean) / np.sqrt(np.where(variance > 0, variance, np.inf)))
    typical, overall = encoder.scaler.inverse(scaled), encoder.scaler.inverse(mean)
    if encoded.gappy.any():  # the medians that fill gaps are not data
        known = np.where(
            np.isnan(encoded.raw[:, encoded.gappy]), np.nan, encoded.points[:, encoded.gappy]
        )
        scaler = encoder.scaler.columns(encoded.gappy)
        typical[:, encoded.gappy] = scaler.inverse(encoded.means(known, labels, count))
        overall[encoded.gappy] = scaler.inverse(encoded.means(known, np.zeros_like(labels), 1))[0]
    # A column such as longitude, which varies little for its size, needs more digits.
    spread = np.abs(encoder.scaler.inverse(mean + np.sqrt(variance)) - overall)
    overall[np.abs(overall) < 1e-5 * spread] = 0  # what is left of a mean of zero
    relative = np.nan_to_num(np.abs(overall) / np.where(spread > 0, spread, np.inf))
    digits = 3 + np.ceil(np.log10(np.clip(relative / 8, 1, 1e9))).astype(int)
    table, features = encoded.table(labels, count), encoder.features
    descriptions = [
        "; ".join(
            filter(
                None,
                [
                    _classes(encoded, row, table) * name_classes,
                    _traits(features, encoder.roles, digits, own, deviations, name_length),
                ],
            )
        )
        for row, own, deviations in zip(table, typical, deviation, strict=True)
    ]
    return _dataset(
        typical, deviation, overall, encoder.roles, digits, features, labels, descriptions
    )


def _dataset(
    typical: Floats,
    deviation: Floats,
    overall: Floats,
    roles: list[str],
    digits: Ints,
    features: Any,
    labels: Ints,
    descriptions: list[str],
) -> xr.Dataset:
    return xr.Dataset(
        {
            "typical": (("cluster", "feature"), typical),
            "deviation": (("cluster", "feature"), deviation),
            "overall": ("feature", overall),
            "role": ("feature", roles),
            "digits": ("feature", digits),
            "rows": ("cluster", np.bincount(labels, minlength=len(typical))),
            "description": ("cluster", np.array(descriptions, dtype=object)),
        },
        {"cluster": np.arange(len(typical)), "feature": np.array(features, dtype=object)},
    )


def _word_profiles(encoded: EncodedRows, labels: Ints, count: int) -> xr.Dataset:
    """Profile documents by the share of them that has each word, for the words that stand out."""
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    has = abs(encoded.raw.sign())
    typical, overall = (
        np.nan_to_num(encoded.means(has, labels, count)),
        encoded.means(has, 0 * labels, 1)[0],
    )
    # The added share keeps a word of two or three documents from leading.
    deviation = (typical - overall) / np.sqrt((overall + 0.005) * (1.005 - overall))
    words = np.array(encoded.encoder.features, object)
    deviation[:, [word in ENGLISH_STOP_WORDS for word in words]] = 0
    leading = np.argsort(-deviation, axis=1)[:, :12]
    kept, table = np.unique(leading), encoded.table(labels, count)
    descriptions = [
        "; ".join(filter(None, [_classes(encoded, row, table), ", ".join(words[own[:8]])]))
        for row, own in zip(table, leading, strict=True)
    ]
    parts = typical[:, kept], np.maximum(deviation[:, kept], 0), overall[kept]
    return _dataset(
        *parts, ["word"] * len(kept), np.full(len(kept), 3), words[kept], labels, descriptions
    )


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


def _classes(encoded: EncodedRows, counts: Floats, table: Floats) -> str:
    """Name the classes that are more common in a group than overall."""
    target = encoded.target
    if target is None or not counts.any():
        return ""
    shares = counts / counts.sum()
    excess = shares - table.sum(axis=0) / table.sum()
    most = 3 if target.edges is None else 1
    leading = [c for c in np.argsort(-excess)[:most] if excess[c] >= 0.4 * excess.max()]
    names = [shorten(target.classes[c], 24) for c in leading]
    while len(names) > 1 and sum(map(len, names)) > 30:
        del names[-1], leading[-1]
    share = shares[leading].sum()
    percent = f"{share:.1%}" if 0 < share < 0.01 or 0.99 < share < 1 else f"{share:.0%}"
    prefix = "" if target.kind == "category" or target.edges is not None else f"{target.name} = "
    return f"{percent} {shorten(prefix, 20)}{' ' * bool(prefix)}{', '.join(names)}"


def _traits(
    features: list[str],
    roles: list[str],
    digits: Ints,
    typical: Floats,
    deviation: Floats,
    length: int,
) -> str:
    """Name the two features that differ most from the whole table."""
    phrases = []
    for index in np.argsort(-np.abs(deviation))[:2]:
        if abs(deviation[index]) >= _NOTABLE:
            words = {"number": ("low", "high"), "date": ("early", "late")}.get(roles[index])
            name = shorten(features[index], length if words else length + 10)
            value = in_units(typical[index], roles[index], digits[index])
            high = int(deviation[index] > 0)
            phrases.append(f"{words[high]} {name} ({value})" if words else f"{name} in {value}")
    return ", ".join(phrases) or "near the average in every feature"
