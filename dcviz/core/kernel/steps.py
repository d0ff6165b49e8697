"""The steps that a search yields, so that it can be watched and interrupted."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

Solution = TypeVar("Solution")
Settings = TypeVar("Settings")

# The share of the progress bar that a warm start gets; a fresh search takes about twice as long.
_WARM_SHARE = 0.3
# An objective nearer to zero than this counts as this large when a tie is judged.
_LEAST_OBJECTIVE = 0.1


@dataclass(frozen=True)
class SearchStep(Generic[Solution, Settings]):
    """The best `solution` so far, and the `settings` that the search has chosen for it.

    `stage` says in words what the search is doing. Only the last step has a `progress` of 1.
    """

    solution: Solution
    settings: Settings
    stage: str = "done"
    progress: float = 1


def better_of_warm_and_fresh(
    warm_steps: Iterator[SearchStep[Solution, Settings]],
    fresh_steps: Iterator[SearchStep[Solution, Settings]],
    objective: Callable[[Solution], float],
    comparable: Callable[[Settings, Settings], bool],
    near_tie: float,
) -> Iterator[SearchStep[Solution, Settings]]:
    """Continue an earlier fit, then search from scratch, and end on the better of the two.

    The warm fit may fall short by the share `near_tie`, so that a small change of parameters moves
    the partition little. It loses unless its settings are `comparable` to the fresh ones, since
    a higher objective may then be overfitting.
    """
    for warm in warm_steps:
        yield replace(warm, stage="adapting", progress=_WARM_SHARE * warm.progress)
    for fresh in fresh_steps:
        if fresh.progress < 1:
            progress = _WARM_SHARE + (1 - _WARM_SHARE) * fresh.progress
            yield replace(warm, stage="trying fresh starts", progress=progress)
    to_beat = objective(fresh.solution)
    to_beat -= near_tie * max(abs(to_beat), _LEAST_OBJECTIVE)
    keep_warm = comparable(warm.settings, fresh.settings) and objective(warm.solution) >= to_beat
    yield warm if keep_warm else fresh
