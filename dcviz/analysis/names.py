"""The user's names for groups, which follow those groups through retraining."""

from dataclasses import replace

import numpy as np

from dcviz.analysis.result import Result
from dcviz.core.stats.scores import contingency
from dcviz.models.results import numbering

Names = dict[int, str]

# A group is the one that was named while they share over this part of the rows of either.
_SAME_GROUP = 0.5


class Naming:
    """Keeps the result in which names were given, so that they come back when its groups do."""

    def __init__(self) -> None:
        self._names: Names = {}
        self._named: Result | None = None
        # What was last asked for and last answered. Either may come again, and is then no edit.
        self._asked: Names = {}
        self._answered: Names = {}

    def ask(self, names: Names, shown: Result | None, alone: bool) -> None:
        """Take names for the groups of the `shown` result. They come `alone` or with a retrain."""
        if names != self._answered and (alone or names != self._asked):
            self._names, self._named, self._answered = dict(names), shown, dict(names)
        self._asked = dict(names)

    def applied(self, result: Result, is_final: bool) -> Result:
        """Return a result with the names of its groups; if it `is_final`, also in its model."""
        if self._named is None and is_final:
            self._named = result
        names = {k: name for k, name in self._carried(result).items() if k < result.n_clusters}
        model = result.model
        if is_final:
            self._answered = names
            if not result.is_map and (names or "names" in model.result_):
                model = model.frozen().rename(dict.fromkeys(range(result.n_clusters), "") | names)
        return replace(result, model=model, settings=result.settings | {"cluster_names": names})

    def _carried(self, result: Result) -> Names:
        named = self._named
        if named is None or named.labels is result.labels or not self._names:
            return self._names
        shared = contingency(*result.labels_in(named), (result.n_clusters, named.n_clusters))
        either = shared.sum(axis=1, keepdims=True) + shared.sum(axis=0) - shared
        pairs = np.argwhere(shared > _SAME_GROUP * either).tolist()
        return {group: self._names[earlier] for group, earlier in pairs if earlier in self._names}


def afresh(result: Result) -> Names:
    """Return a result's names by the numbers that a new fit with its settings would give.

    On a page, numbers follow those of the fits before.
    """
    if not any(result.names):
        return {}
    order = numbering(result.rows, result.labels, result.n_clusters, like=None)
    return {number: result.names[k] for number, k in enumerate(order) if result.names[k]}
