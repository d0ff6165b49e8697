"""The analyses that can be run on a settled result, and the quick ones that a report gets."""

from collections.abc import Callable, Generator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import xarray as xr

from dcviz.analysis.evaluation import baselines
from dcviz.analysis.evaluation.comparison import comparing
from dcviz.analysis.evaluation.n_clusters import selecting
from dcviz.analysis.evaluation.permutation import as_test
from dcviz.analysis.evaluation.stability import N_RESAMPLES, bootstrapping
from dcviz.analysis.plan import ENCODING_PARAMETERS
from dcviz.analysis.result import Result, TradeOffPoint
from dcviz.models.discriminative import DiscriminativeClustering
from dcviz.models.steps import finish
from dcviz.models.validation.evidence import Evidence

Work = Generator[float, None, xr.Dataset]

# These keep a cross-validation to what someone at a page will wait for.
_N_COUNTS, _ROWS_PER_CLUSTER = 20, 10
# Each point costs a fit, so a report has only the ends of the slider and a little between.
_TRADE_OFF_VALUES = {"vq_weight": (0.0, 0.3, 0.7, 1.0), "fisher_mix": (1.0, 0.5, 0.0)}


@dataclass(frozen=True)
class Analysis:
    """A question about a result. `run` yields the share done, and returns the answer.

    The answer stays true when only the settings that it `ignores` change.
    """

    question: str
    about: str
    run: Callable[[Result], Work]
    applies: Callable[[Result], bool] = lambda result: True
    ignores: tuple[str, ...] = ()


def _test(result: Result) -> Work:
    yield 0
    return as_test(result.verdict or Evidence(), result.inputs.dependence.unseen)


def _compare(result: Result) -> Work:
    model = result.model
    settings = {name: getattr(model, name) for name in (*ENCODING_PARAMETERS, "random_state")}
    settings["n_clusters"] = max(model.n_clusters, 2)
    if model.geographic:
        settings["geographic"] = model.geographic
    methods = baselines.standard(model.geometry, **settings)
    plain = DiscriminativeClustering(geometry=model.geometry, **settings)
    assert result.folds is not None
    return comparing(result.folds, methods, plain, lambda: result.verdict or Evidence())


def _select(result: Result) -> Work:
    folds, model = result.folds, result.model
    assert folds is not None
    most = min(max(_N_COUNTS, model.n_clusters), max(folds.n_labelled // _ROWS_PER_CLUSTER, 2))
    most = min([most, *(split.train.count_distinct(most) for split in folds.splits([0]))])
    counts = range(min(most, 2), most + 1, most // (_N_COUNTS + 1) + 1)
    return selecting(folds, model, counts, result.verdict)


ANALYSES = {
    "permutation_test": Analysis(
        "Is it chance?",
        "Shuffles the labels of the unseen rows, and sees how often the score is as high.",
        _test,
    ),
    "stability": Analysis(
        "Is it stable?",
        f"Refits to {N_RESAMPLES} resamples of the rows, and sees which groups come back.",
        lambda result: bootstrapping(result, N_RESAMPLES, seed=0),
    ),
    "n_clusters": Analysis(
        "How many?",
        "Cross-validates each number of clusters.",
        _select,
        applies=lambda result: result.is_clustering,
        ignores=("n_clusters",),
    ),
    "comparison": Analysis(
        "Other methods",
        "Cross-validates DC and its baselines on the same five folds.",
        _compare,
        applies=lambda result: result.is_clustering,
        ignores=("vq_weight", "fisher_mix", "algorithm"),
    ),
}


def with_quick_analyses(result: Result) -> Result:
    """Add what a report shows and is cheap: the permutation test and the trade-off."""
    if result.validation is None or not result.validation.fits:
        return result
    analyses = {"permutation_test": finish(_test(result))} | result.analyses
    return replace(result, analyses=analyses, trade_off=_trade_off(result))


def _adapted(model: Any, **settings: float) -> Any:
    return model.frozen().set_params(warm_start=True, **settings)


def _trade_off(result: Result) -> dict[float, TradeOffPoint]:
    """Return the points of the curve and a few more, each adapted from the folds' fits."""
    setting, folds, validation = result.trade_off_setting, result.folds, result.validation
    if not (result.is_clustering and result.differs and hasattr(result.model, setting)):
        return {}
    assert folds is not None
    assert validation is not None
    *values, far_end = _TRADE_OFF_VALUES[setting]
    curve = {} if result.baseline is None else {far_end: result.baseline}
    curve |= result.trade_off
    for value in set(values) - set(curve):
        with suppress(ValueError):  # not every solver and geometry takes every value
            other = finish(folds.run_beside(validation, partial(_adapted, **{setting: value})))
            curve[value] = TradeOffPoint(other.compactness, other.evidence.score)
    return curve
