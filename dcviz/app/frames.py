"""What the trainer hands to the views, and what the user has picked in them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from dcviz.analysis.fit import Fit
from dcviz.analysis.rows import Rows
from dcviz.analysis.study import Evidence, Study
from dcviz.core.types import Ints, Mask


@dataclass(frozen=True, eq=False)
class Frame:
    """A moment of training.

    Attributes
    ----------
    baseline
        The fit that ignores the target, on the same rows; None until it is known.
    course
        (seconds, stage, evidence) for each step of this fit so far.
    rows, restating
        The input that the study encodes, and the features that give the target away.
    sampled
        If the fit is a preview on some of a large table's rows, their positions.
    """

    settings: dict[str, Any]
    fit: Fit
    baseline: Fit | None
    course: tuple[tuple[float, str, Evidence], ...]
    done: bool
    rows: Rows
    restating: list[str]
    sampled: Ints | None = None

    @property
    def trade_off_setting(self) -> str:
        """The setting that trades information against compactness."""
        return "fisher_mix" if self.settings.get("algorithm") == "fisher" else "vq_weight"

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
        """Tell for each row of the frame's fit whether it is selected."""
        chosen = np.ones(len(frame.fit.labels), bool)
        if self.rows is not None:
            chosen &= self.rows if frame.sampled is None else self.rows[frame.sampled]
        if self.cluster is not None:
            chosen &= frame.fit.labels == self.cluster
        if self.classes is not None:
            chosen &= np.isin(frame.study.classes, self.classes)
        return chosen
