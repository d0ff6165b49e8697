"""What the trainer hands to the views, and what the user has picked in them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from dcviz.analysis.study import Evidence, Study
from dcviz.core.types import Ints, Mask
from dcviz.models.base import Clusterer


@dataclass(frozen=True, eq=False)
class Fit:
    """One partition of all the table's rows, with what it is worth.

    Attributes
    ----------
    cells
        Each row's label under the model, which is what `evidence` scores.
    labels, n_clusters
        The groups that views show: the same, unless cells are joined into regions.
    """

    model: Clusterer
    cells: Ints
    labels: Ints
    n_clusters: int
    evidence: Evidence
    compactness: float

    @staticmethod
    def of(study: Study, model: Clusterer) -> "Fit":
        """Take the model as it stands."""
        cells, count = study.labels(model), len(model.result_["prototypes"])
        worth = study.evidence(cells, count), study.compactness(cells, count)
        return Fit(model.frozen(), cells, cells, count, *worth)


@dataclass(frozen=True, eq=False)
class Frame:
    """A moment of training.

    Attributes
    ----------
    baseline
        The fit that ignores the target, on the same rows; None until it is known.
    course
        (seconds, stage, evidence) for each step of this fit so far.
    """

    settings: dict[str, Any]
    study: Study
    fit: Fit
    baseline: Fit | None
    course: tuple[tuple[float, str, Evidence], ...]
    done: bool


@dataclass(frozen=True, eq=False)
class Choice:
    """Selected rows. One made by cluster or class follows them through a retrain."""

    cluster: int | None = None
    classes: Ints | None = None
    rows: Mask | None = None

    def mask(self, frame: Frame) -> Mask:
        """Tell for each row of the table whether it is selected."""
        chosen = np.ones(len(frame.fit.labels), bool) if self.rows is None else self.rows.copy()
        if self.cluster is not None:
            chosen &= frame.fit.labels == self.cluster
        if self.classes is not None:
            chosen &= np.isin(frame.study.classes, self.classes)
        return chosen
