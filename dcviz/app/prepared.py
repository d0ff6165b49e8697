"""An explorer's table under one choice of columns: encoded once, for every fit that follows."""

from collections import deque
from dataclasses import replace
from typing import Any

from dcviz.analysis import plan
from dcviz.analysis.describe.atlas import Atlas
from dcviz.analysis.finding import restating
from dcviz.analysis.fit import Fit
from dcviz.analysis.rows import Rows
from dcviz.core.types import Ints
from dcviz.data.source import Source
from dcviz.models.clusterer import Clusterer

_KEPT_BASELINES = 8


class Prepared:
    """The study, and for a large table the samples that fits are trained and previewed on.

    Attributes
    ----------
    training, described
        What a model is fitted to, and which of the study's rows its steps label.
    preview, sampled
        The study that frames are drawn from until a fit ends, and its rows if they are not all.
    """

    def __init__(
        self, source: Source, columns: dict[str, Any], model: Clusterer, boundary: Any
    ) -> None:
        X, y = plan.sides(source, columns)
        self.rows = Rows.of(model, X, y, *source.extras())
        study = self.study = self.rows.study(model)
        self.restating = restating(source, study)
        self.training, self.whole = replace(study.training, whole=None), study.training.whole
        self.described = ~study.scoring if self.whole is None else self.whole.rows
        self.preview = study
        self.sampled: Ints | None = None
        if self.whole is not None:
            self.preview, self.sampled = study.preview()
        self.atlas = self.preview_atlas = None
        if source.coords:
            self.atlas = Atlas.of(study.training.encoder.scaler, study.points, X, boundary)
            self.preview_atlas = self.atlas.of_rows(self.sampled)
        self._baselines: dict[str, Fit] = {}

    def previewed(self, model: Clusterer, before: Fit | None) -> Fit:
        """Return the model as it stands, on the preview's rows."""
        fit = Fit.of(self.preview, model)
        return fit if self.preview_atlas is None else fit.mapped(self.preview_atlas, before)

    def counted(self, model: Clusterer, before: Fit) -> Fit:
        """Return a model of a large table's sample on all rows, with its counts taken from them."""
        assert self.whole is not None
        result, rest = model.tallied(self.whole), ~self.study.scoring
        fit = Fit.of(self.study, model.with_result(result))
        fit = fit if self.atlas is None else fit.mapped(self.atlas, before)
        trained = result.isel(row=rest, y_row=rest, missing_dims="ignore")
        return replace(fit, model=model.with_result(trained))

    def baseline(self, plain: Clusterer, compute: bool) -> Fit | None:
        """Return the fit of a model that ignores the target: a recent one, or else by `compute`."""
        if repr(plain) not in self._baselines and compute:
            deque(plain.iter_prepared(self.training), maxlen=0)
            fit = Fit.of(self.study, plain)
            _ = fit.evidence, fit.compactness  # worked out here, and not on the page's thread
            recent = list(self._baselines.items())[1 - _KEPT_BASELINES :]
            self._baselines = dict(recent) | {repr(plain): fit}
        return self._baselines.get(repr(plain))
