"""The few features that tell each group from the others, as descriptions and as names.

Everything here takes the Dataset that `profiles` returns.
"""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
import xarray as xr

from dcviz.analysis.describe.profiles import in_units, shorten_all
from dcviz.core.types import Floats, Mask

_MOST_TRAITS, _DESCRIBING_WORDS, _NAMING_WORDS = 3, 8, 3
# A mean is called high or low from this many of the table's standard deviations, and very so
# from the second.
_NOTABLE, _MARKED = 0.3, 0.75
# A trait must set aside this share of the groups that are still alike: a gap of `_NOTABLE` does.
_LEAST_GAIN = 1 - np.exp(-(_NOTABLE**2) / 2)
# No further trait is needed once no group is more alike than this, where 1 is the same.
_TOLD_APART = 0.2
# Features that correlate this much say one thing, and from the second are the same.
_REPEATS, _COPIES = 0.8, 0.99
# A feature that repeats the best one may stand in for it if it has this share of its score.
_NEARLY = 0.6
# A category describes a group if this share of its rows has it.
_COMMON = 0.3
# A group with this share of the rows, and nothing notable, is only what the others leave.
_BULK = 0.75
# A name gets a second trait if it then has at most so many letters.
_NAME_LENGTH, _NAMED_COLUMN_LENGTH = 48, 100
# A category of so many letters, such as "Electronic check", needs no column beside it in a name.
_SPEAKS_FOR_ITSELF = 11
# From the lowest to the highest.
_GRADES = {
    "number": ("lowest", "very low", "low", "mid", "high", "very high", "highest"),
    "date": ("earliest", "very early", "early", "mid", "late", "very late", "latest"),
    "east": ("far west", "west", "west", "central", "east", "east", "far east"),
    "north": ("far south", "south", "south", "central", "north", "north", "far north"),
}
_YES, _NO = {"yes", "y", "true", "t", "1"}, {"no", "n", "false", "none", "0"}


class Trait(NamedTuple):
    """What is true of a group in one column: with its figure, and in a `label` for a name."""

    column: str
    phrase: str
    label: str
    exact_label: str = ""


class Bar(NamedTuple):
    """A feature's `deviation` in a group, with its `value` there and `overall` in words."""

    name: str
    deviation: float
    value: str
    overall: str
    statistic: str = ""

    @property
    def title(self) -> str:
        """The name, marked if the figures are medians."""
        return f"{self.name} (median)" if self.statistic == "median" else self.name


class Traits:
    """Reads `profiles`, as plain arrays, since xarray is slow to give one value at a time."""

    def __init__(self, groups: xr.Dataset) -> None:
        self._parts = {str(name): part.values for name, part in groups.variables.items()}
        # Rounding lets the first of several copies stand for all.
        self._deviation, self._roles = self._parts["deviation"].round(9), self._parts["role"]
        self._columns = self._parts["column"]
        self._filled = self._parts["rows"] > 0
        distinct = list(dict.fromkeys(self._columns))
        self._short = dict(zip(distinct, shorten_all(distinct, _NAMED_COLUMN_LENGTH), strict=True))
        self._between = np.sqrt(self._parts["rows"]) @ self._deviation**2
        self._repeats: dict[int, Mask] = {}

    def description(self, cluster: int, noun: str = "feature") -> str:
        """Say what tells a group from the others."""
        if not self._filled[cluster]:
            return "no rows"
        if self._are_words:
            return self._words(cluster, _DESCRIBING_WORDS)
        if self._is_rest(cluster):
            return "all other rows"
        phrases = "; ".join(trait.phrase for trait in self._traits(cluster))
        return phrases or f"near the average in every {noun}"

    def names(self, columns: Sequence[Collection[str]] | None = None) -> list[str]:
        """Propose a short name for each group, no two alike, from any or the given `columns`."""
        clusters = range(len(self._filled))
        if self._are_words:
            return numbered([self._words(k, _NAMING_WORDS) or "Empty" for k in clusters])
        traits = [self._traits(k, None if columns is None else columns[k]) for k in clusters]
        options = [_name_options(own) for own in traits]
        chosen = [own[0] for own in options]
        for step in range(1, len(options[0])):
            uses = Counter(map(frozenset, chosen))
            pairs = zip(chosen, options, strict=True)
            chosen = [now if uses[frozenset(now)] == 1 else own[step] for now, own in pairs]
        names = [
            ", ".join(own) or ("Average" if is_filled else "Empty")
            for own, is_filled in zip(chosen, self._filled, strict=True)
        ]
        names = ["All others" if self._is_rest(k) else name for k, name in enumerate(names)]
        return numbered([capitalized(name) for name in names])

    def _is_rest(self, cluster: int) -> bool:
        rows = self._parts["rows"]
        is_bulk = _BULK <= rows[cluster] / rows.sum() < 1
        return bool(is_bulk and np.all(np.abs(self._deviation[cluster]) < _NOTABLE))

    def leading(self, cluster: int, count: int) -> list[int]:
        """List the features in which a group differs most from all rows, none of them twice.

        Of a column's categories, one that the group has is preferred to one that it lacks.
        """
        deviation = self._deviation[cluster]
        is_lacking = (self._roles == "level") & (deviation < 0)
        return self._strongest(np.where(is_lacking, 0.5, 1) * np.abs(deviation), count)

    def telling(self, count: int) -> list[int]:
        """List the features in which the groups differ most from each other, none of them twice."""
        # Each group has categories of its own in a column of many, so those do not compare.
        features = self._strongest(self._between * (self._roles != "rate"), count)
        return [feature for feature in features if self._roles[feature] != "rate"]

    def _strongest(self, strength: Floats, count: int) -> list[int]:
        features: list[int] = []
        unsaid = np.ones(len(strength), bool)
        while len(features) < count and unsaid.any():
            features.append(self._best(np.where(unsaid, strength, -1)))
            unsaid &= ~self._said_by(features[-1])
        return features

    def bar(self, cluster: int, feature: int, by_mean: bool = False) -> Bar:
        """Compare a group with all rows in one feature.

        Unless it is asked for `by_mean`, a feature with heavy tails gets its median, if that shows
        the difference, and the statistic is named.
        """
        own = {name: part[cluster, feature] for name, part in self._by_both.items()}
        if by_mean:
            own["median"] = np.nan
        is_telling = (own["median"] - own["overall_median"]) * own["deviation"] > 0
        statistic = "median" if is_telling else "mean"
        value, overall = (
            in_units(own[name], self._roles[feature], self._parts["digits"][feature])
            for name in (statistic, f"overall_{statistic}")
        )
        name = self._parts["feature"][feature]
        return Bar(
            name=f"{name} = {own['categories']}" if own["categories"] else name,
            deviation=own["deviation"],
            value=value,
            overall=overall,
            statistic="" if np.isnan(own["median"]) else statistic,
        )

    @property
    def _by_both(self) -> dict[str, np.ndarray]:
        names = ("mean", "overall_mean", "median", "overall_median", "deviation", "categories")
        return {name: self._parts[name] for name in names}

    @property
    def _are_words(self) -> bool:
        return "word" in self._roles[:1]

    def _words(self, cluster: int, count: int) -> str:
        leading = np.argsort(-self._deviation[cluster], kind="stable")[:count]
        return ", ".join(self._columns[leading[self._deviation[cluster, leading] > 0]])

    def _best(self, scores: Floats) -> int:
        """Return the best feature, or a number that repeats it and says more of the groups.

        Then all groups are told in the same terms, and not one by weight and the next by size.
        """
        best = int(scores.argmax())
        if self._roles[best] != "number":
            return best
        is_close = (scores >= _NEARLY * scores[best]) & (self._roles == "number")
        return int(np.where(is_close & self._said_by(best), self._between, -1).argmax())

    def _said_by(self, feature: int) -> Mask:
        """Tell which features are of its column, of one that repeats it, or copies of its own."""
        if feature not in self._repeats:
            sample, is_own = self._parts["sample"], self._columns == self._columns[feature]
            is_repeat = np.abs(sample[:, feature] @ sample) > _REPEATS * len(sample)
            if self._roles[feature] in ("east", "north"):
                is_repeat[:] = False
            said = {self._columns[feature], *self._columns[is_repeat]}
            is_copy = np.any(sample[:, is_own].T @ sample > _COPIES * len(sample), axis=0)
            self._repeats[feature] = is_copy | [column in said for column in self._columns]
        return self._repeats[feature]

    def _traits(self, cluster: int, columns: Collection[str] | None = None) -> list[Trait]:
        """Take, in turn, the feature that best parts a group from those that are still like it."""
        is_other = self._filled & (np.arange(len(self._filled)) != cluster)
        if not (self._filled[cluster] and is_other.any()):
            return []
        apart = 1 - np.exp(-((self._deviation[is_other] - self._deviation[cluster]) ** 2) / 2)
        fitness, likeness = self._fitness(cluster), np.ones(len(apart))
        if columns is not None:
            fitness *= [column in columns for column in self._columns]
        traits: list[Trait] = []
        while len(traits) < _MOST_TRAITS and likeness.max() > _TOLD_APART:
            rivals = likeness**2 * np.sqrt(self._parts["rows"][is_other])
            gains = rivals @ apart / rivals.sum()
            feature = self._best(gains * fitness)
            if fitness[feature] == 0 or gains[feature] < _LEAST_GAIN:
                break
            traits.append(self._trait(cluster, feature))
            likeness *= 1 - apart[:, feature]
            fitness[self._said_by(feature)] = 0
        return traits

    def _fitness(self, cluster: int) -> Floats:
        """Say from 0 to 1 how well each feature would read as a trait of a group.

        A category counts by the share of the rows that have it, and only if that is above the
        table's. A number counts for less if it is near the average.
        """
        deviation, mean = self._deviation[cluster], self._parts["mean"][cluster]
        is_two_sided = np.isin(self._roles, ["flag", "missing"])
        share = np.nan_to_num(np.where(is_two_sided & (deviation < 0), 1 - mean, mean))
        is_common = (share >= _COMMON) & (is_two_sided | (deviation > 0))
        of_numbers = np.where(np.abs(deviation) >= _NOTABLE, 0.9, 0.5) * ~np.isnan(mean)
        return np.where(np.isin(self._roles, list(_GRADES)), of_numbers, share * is_common)

    def _trait(self, cluster: int, feature: int) -> Trait:
        role, column = self._roles[feature], self._columns[feature]
        noun, bar = self._short[column].replace("_", " "), self.bar(cluster, feature)
        if role in _GRADES:
            grade = _GRADES[role][self._grade(cluster, feature)]
            if role in ("east", "north"):
                return Trait(column, f"{grade} ({column} {bar.value})", grade)
            about = f"{noun} about {bar.value}"
            figure = f"{bar.statistic} {bar.value}".strip()
            return Trait(column, f"{grade} {column} ({figure})", f"{grade} {noun}", about)
        share, is_less = self._parts["mean"][cluster, feature], bar.deviation < 0
        share = 1 - share if is_less else share
        if role == "missing":
            state = "known" if is_less else "missing"
            stated, label = f"{column} is {state}", f"{noun} {state}"
        else:
            level = str(int(not is_less)) if role == "flag" else bar.name[len(f"{column} = ") :]
            stated, label = f"{column} = {level}", _level_label(noun, level)
        return Trait(column, f"{stated} in {share:.0%}", label if share > 0.5 else f"often {label}")

    def _grade(self, cluster: int, feature: int) -> int:
        """Return the position in `_GRADES` of a group's mean."""
        own, every = self._deviation[cluster, feature], self._deviation[self._filled, feature]
        if len(every) == 2:
            return 3 + int(np.sign(own))
        if own == every.max():
            return 6
        if own == every.min():
            return 0
        return 3 + int(np.sign(own) * np.digitize(abs(own), [_NOTABLE, _MARKED]))


def _name_options(traits: Sequence[Trait]) -> list[list[str]]:
    """List the parts of a group's name, and of ever more exact ones in case others have it too."""
    labels = [trait.label for trait in traits]
    exact = [trait.exact_label or trait.label for trait in traits]
    short = labels[:2] if len(", ".join(labels[:2])) <= _NAME_LENGTH else labels[:1]
    return [short, labels[:2], exact[:2], exact]


def _level_label(noun: str, level: str) -> str:
    """Put a category beside its column as English does: "Premium plan", "no pet", "grade B"."""
    level = re.sub(r"^\d+[.)] +(?=\D)", "", level)  # a questionnaire's numbering
    if level.casefold() in _YES | _NO:
        noun = re.sub(r"^(Has|Is) ", lambda verb: verb[0].lower(), noun.removesuffix("?"))
    if level.casefold() in _YES:
        return noun
    if level.casefold() in _NO:
        if noun.startswith("is "):
            return f"not {noun.removeprefix('is ')}"
        return "no " + re.sub(r"^has (an? )?", "", noun)
    (level,) = shorten_all([level], _NAMED_COLUMN_LENGTH)
    if len(level) >= _SPEAKS_FOR_ITSELF or noun.casefold() in level.casefold():
        return level
    return f"{level} {noun}" if re.fullmatch(r"[^\W\d]{3}[^,\d]*", level) else f"{noun} {level}"


def capitalized(words: str) -> str:
    """Begin with a capital, unless the first word's case may mean something, as in "pH"."""
    return words[0].upper() + words[1:] if words.split(" ")[0].islower() else words


def numbered(names: Sequence[str]) -> list[str]:
    """Tell equal names apart by their groups' numbers."""
    uses = Counter(names)
    return [name if uses[name] == 1 else f"{name} ({k})" for k, name in enumerate(names)]
