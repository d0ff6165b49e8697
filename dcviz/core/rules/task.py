"""What is asked of the rules, and the evidence by which rows are parted and joined."""

from dataclasses import dataclass

import numpy as np

from dcviz.core.outcomes.base import Outcome
from dcviz.core.rules.bins import Bins
from dcviz.core.types import Floats, Mask

# Weights have a mean of 1, and sums of them that are got by subtraction are off by less than this.
_ROUNDING = 1e-6


@dataclass(frozen=True)
class Task:
    """The outcome, the variables, and the limits on a rule.

    Attributes
    ----------
    min_size
        The least weight of a rule's labelled rows.
    prior_rows
        When a set of rows is parted, each part is drawn toward the whole by so many imagined
        rows. Among thousands of cuts, some small pocket of extreme rows is always there by chance.
    """

    outcome: Outcome
    bins: Bins
    max_conditions: int
    min_size: float
    prior_rows: float

    def sizes(self, table: Floats) -> Floats:
        """Return the weight of the rows behind each sum of statistics."""
        counted = table[..., self.outcome.counting]
        return np.asarray(counted @ np.ones(counted.shape[-1]))

    def is_enough(self, sizes: Floats) -> Mask:
        """Tell which weights are enough for a rule, whatever their rounding."""
        return sizes > max(self.min_size - _ROUNDING, _ROUNDING)

    def evidence(self, parts: Floats, whole: Floats) -> Floats:
        """Return the log Bayes factor for each of some parts differing from the rest of a whole.

        There is one `whole` for all the (parts, statistics), or one for each.
        """
        whole = np.atleast_2d(whole)
        prior = self.prior_rows * whole / np.maximum(self.sizes(whole), _ROUNDING)[:, None]
        table = np.concatenate([parts + prior, whole + prior - parts, whole + prior, prior])
        likelihoods, cut = self.outcome.log_likelihood(table), 2 * len(parts)
        apart, together = likelihoods[:cut].reshape(2, -1), likelihoods[cut:].reshape(2, -1)
        return np.asarray(apart[0] + apart[1] - together[0] - together[1])
