"""The analyses that can be run on a settled result, and the quick ones that a report gets."""

from collections.abc import Callable, Generator
from contextlib import suppress
from dataclasses import dataclass, replace

import xarray as xr
from sklearn.base import clone

from dcviz.analysis.evaluation import baselines
from dcviz.analysis.evaluation.comparison import comparing
from dcviz.analysis.evaluation.n_clusters import selecting
from dcviz.analysis.evaluation.permutation import N_PERMUTATIONS, permuting
from dcviz.analysis.evaluation.stability import N_RESAMPLES, bootstrapping
from dcviz.analysis.plan import ENCODING_PARAMETERS
from dcviz.analysis.result import CoursePoint, Result, TradeOffPoint
from dcviz.analysis.rows import Rows
from dcviz.models.discriminative import DiscriminativeClustering
from dcviz.models.steps import finish

Work = Generator[float, None, xr.Dataset]

# These keep a cross-validation to what someone at a page will wait for.
_MOST_ROWS, _N_FOLDS, _N_COUNTS = 30_000, 5, 20
_ROWS_PER_CLUSTER = 10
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


def _training_rows(result: Result) -> Rows:
    """The scoring rows stay out, or a choice made here would flatter the verdict."""
    fit = result.held_out
    assert fit.rows is not None
    return fit.rows.take(~fit.study.scoring).at_most(_MOST_ROWS)


def _compare(result: Result) -> Work:
    model = result.model
    settings = {name: getattr(model, name) for name in (*ENCODING_PARAMETERS, "random_state")}
    settings["n_clusters"] = max(model.n_clusters, 2)
    if model.geographic:
        settings["geographic"] = model.geographic
    methods = baselines.standard(model.geometry, **settings)
    plain = DiscriminativeClustering(geometry=model.geometry, **settings)
    return comparing(_training_rows(result), methods, plain, _N_FOLDS)


def _select(result: Result) -> Work:
    rows, model = _training_rows(result), clone(result.model)
    most = min(max(_N_COUNTS, model.n_clusters), max(len(rows) // _ROWS_PER_CLUSTER, 2))
    return selecting(rows, model, range(2, most + 1, most // (_N_COUNTS + 1) + 1), _N_FOLDS)


ANALYSES = {
    "permutation_test": Analysis(
        "Is it chance?",
        "Shuffles the labels of the unseen rows, and sees how often the score is as high.",
        lambda result: permuting(result.held_out, N_PERMUTATIONS, seed=0),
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
    """Add what a report shows and is cheap: the permutation test, the course and the trade-off."""
    evidence = dict(result.evidence)
    if "permutation_test" not in evidence:
        try:
            evidence["permutation_test"] = finish(ANALYSES["permutation_test"].run(result))
        except ValueError:  # no row could be held out, as the verdict says
            return result
    fit = result.held_out
    course = tuple(_scored(point, fit) for point in result.course)
    return replace(result, evidence=evidence, course=course, trade_off=_trade_off(fit))


def _scored(point: CoursePoint, fit: Result) -> CoursePoint:
    if point.model is None:
        return point
    verdict = Result.of(fit.study, point.model).scored().verdict
    return CoursePoint(point.seconds, point.stage, verdict)


def _trade_off(fit: Result) -> dict[float, TradeOffPoint]:
    """Return the settled points of the curve and a few more, each adapted from the fit."""
    setting = fit.trade_off_setting
    if not (fit.is_clustering and hasattr(fit.model, setting)):
        return {}
    curve = {value: point for value, point in fit.trade_off.items() if point.settled}
    for value in _TRADE_OFF_VALUES[setting]:
        if value not in curve:
            model = fit.model.frozen().set_params(warm_start=True, **{setting: value})
            with suppress(ValueError):  # not every solver and geometry takes every value
                other = Result.of_fit(fit.study, model).scored()
                curve[value] = TradeOffPoint(other.compactness, other.score)
    return curve
