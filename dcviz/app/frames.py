"""What the trainer hands to the views, and what the user has picked in them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from dcviz.analysis.atlas import Outlines
from dcviz.analysis.study import Evidence, Study
from dcviz.core.types import Ints, Mask
from dcviz.models.base import Clusterer
from dcviz.plots.style import colour_index


@dataclass(frozen=True, eq=False)
class Fit:
    """One partition of all the table's rows, with what it is worth.

    Attributes
    ----------
    cells
        Each row's label under the model, which is what `evidence` scores.
    labels, n_clusters
        The groups that views show: the same, unless cells are joined into regions.
    colours, outlines
        Each group's position in the palette, and on a map the groups' shapes.
    """

    study: Study
    model: Clusterer
    cells: Ints
    labels: Ints
    n_clusters: int
    evidence: Evidence
    compactness: float
    colours: Ints
    outlines: Outlines | None

    @staticmethod
    def of(study: Study, model: Clusterer) -> "Fit":
        """Take the model as it stands."""
        study = study.under(model)
        cells, count = study.labels(model), len(model.result_["prototypes"])
        worth = study.evidence(cells, count), study.compactness(cells, count)
        return Fit(
            study, model.frozen(), cells, cells, count, *worth, colour_index(np.arange(count)), None
        )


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
    fit: Fit
    baseline: Fit | None
    course: tuple[tuple[float, str, Evidence], ...]
    done: bool

    @property
    def study(self) -> Study:
        """The table that the fit is of."""
        return self.fit.study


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
