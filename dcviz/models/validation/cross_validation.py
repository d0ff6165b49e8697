"""The folds of a table, and a model fitted to each. All held-out figures come from here."""

import time
from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from dcviz.core.stats import splits
from dcviz.core.stats.scores import mean_and_error
from dcviz.core.types import Floats, Ints, Mask
from dcviz.data.composite import columns_of
from dcviz.data.table import Table
from dcviz.data.treatment import Reason, treatments_of
from dcviz.models.clusterer import Clusterer
from dcviz.models.preparation import encode_as
from dcviz.models.rows import EncodedRows
from dcviz.models.validation.evidence import Evidence, weigh
from dcviz.models.validation.folds import Fold, QuantityFold

N_FOLDS = 5
# The score of a fit to this many rows is known to a few thousandths of a bit.
MOST_ROWS = 60_000
# Under so many labelled rows, the luck of one split is large, and it is made this many times.
_SMALL, _ROUNDS = 300, 3
# But not after a first round with a p-value above this, or with one as low and a slope as sure.
HOPELESS, _PLAIN, _SLOPE_ERROR = 0.3, 0.002, 0.15
# Folds are fitted until the standard error is this share of the score, over at least so many draws.
_PRECISION, _ENOUGH_DRAWS = 0.05, 100
# Encoded folds are kept for the next fit, up to this many cells each.
_KEPT_CELLS = 1_500_000
# The steps of a fit that are scored, for its course: each this many times as late as the last.
_STEP_SPACING = 1.6
# The parameters that decide what the target is.
_TARGET = "outcome", "bins"


class TrainingStep(NamedTuple):
    """A moment of a fit, with its scores on the training rows and on the held-out ones."""

    seconds: float
    stage: str
    trained: float
    score: float


@dataclass(frozen=True, eq=False)
class Split:
    """One fold's rows, encoded by what its training rows alone tell.

    `draws` numbers the held-out rows that depend on each other. `probe` are the same rows of the
    whole table in every split.
    """

    number: int
    round: int
    train: EncodedRows
    test: EncodedRows
    draws: Ints
    probe: EncodedRows

    def fold(self, table: Floats, clusters: Ints, test: EncodedRows | None = None) -> Fold | None:
        """Pair the training rows' sums with the held-out rows' clusters; None if none is scored."""
        test = self.test if test is None else test
        known = table.sum(axis=0) > 0 if test.response is None else np.ones(test.n_classes, bool)
        if sparse.issparse(test.targets):
            shares = test.targets.toarray() * known
        else:
            shares = (test.targets[:, None] == np.arange(len(known))) & known
        totals = shares.sum(axis=1)
        kept = (totals > 0) & (test.weights > 0)
        if not kept.any():
            return None
        shares = shares[kept] / totals[kept, None]
        parts = table, clusters[kept], shares, test.weights[kept], self.draws[kept]
        if test.response is None or test.values is None:
            return Fold(*parts)
        return QuantityFold(*parts, test.response, test.values[kept], test.statistics[kept])

    def fold_of(self, model: Clusterer) -> Fold | None:
        """Do `fold` for a model that was fitted to the training rows."""
        table = model._outcome_table()
        assert table is not None
        clusters = model._partition().label(self.test)
        fold = self.fold(table, clusters, model._classified(self.test))
        if not isinstance(fold, QuantityFold):
            return fold
        some = self.train.probe
        bits = fold.outcome.gains(table, model.labels_[some], self.train.statistics[some])
        trained = mean_and_error(bits, self.train.weights[some])[0]
        return replace(fold, means=model._target_means(), trained_score=trained)


@dataclass(frozen=True, eq=False)
class FoldFit:
    """A model of one fold, what it says of the held-out rows, and its labels of the probe."""

    number: int
    round: int
    model: Any
    fold: Fold
    probe_labels: Ints
    compactness: float

    @classmethod
    def of(cls, split: Split, model: Clusterer) -> Self | None:
        """Apply a model that was fitted to a split's training rows; None if no row is scored."""
        if (fold := split.fold_of(model)) is None:
            return None
        compactness = split.train.compactness(np.maximum(model.labels_, 0), len(fold.table))
        probe_labels = model._partition().label(split.probe)
        return cls(split.number, split.round, model, fold, probe_labels, compactness)


@dataclass(frozen=True, eq=False)
class Validation:
    """A model's fits to the folds, the evidence that they give, and the first one's course."""

    fits: list[FoldFit]
    evidence: Evidence
    forward: bool
    course: tuple[TrainingStep, ...] = ()

    @property
    def compactness(self) -> float:
        """The fits' mean share of the features' variance that lies between clusters."""
        return float(np.mean([fit.compactness for fit in self.fits])) if self.fits else np.nan

    def grouped(self, groups_of: Callable[[Any], Ints]) -> Self:
        """Return the same for groups of each model's cells, such as the regions of a map."""
        fits = []
        for fit in self.fits:
            groups = groups_of(fit.model)
            fold = fit.fold.grouped(groups)
            fits.append(replace(fit, fold=fold, probe_labels=groups[fit.probe_labels]))
        evidence = weigh(by_round(fits), self.forward, n_permutations=0)
        return replace(self, fits=fits, evidence=evidence)


def by_round(fits: list[FoldFit]) -> list[list[Fold]]:
    """Sort the folds of `FoldFit`s into their rounds."""
    rounds: dict[int, list[Fold]] = {}
    for fit in fits:
        rounds.setdefault(fit.round, []).append(fit.fold)
    return list(rounds.values())


def is_precise(evidence: Evidence, precision: float = _PRECISION) -> bool:
    """Tell whether more folds would change a score by little."""
    return evidence.n_draws >= _ENOUGH_DRAWS and evidence.error < precision * evidence.score


class CrossValidation:
    """Splits of a table by its groups and time, the same for any order of its rows.

    Parameters
    ----------
    model
        Its encoding is that of all models that are run, and its seed that of the splits.
    rows
        The whole table under that encoding, if it is at hand.
    repeat
        Whether a small table is split several times.
    """

    def __init__(
        self,
        model: Clusterer,
        table: Table,
        rows: EncodedRows | None = None,
        n_folds: int = N_FOLDS,
        repeat: bool = True,
    ) -> None:
        if not (isinstance(n_folds, int | np.integer) and 2 <= n_folds <= 100):
            raise ValueError(f"n_folds must be a whole number from 2 to 100, not {n_folds!r}.")
        self._model, self._encoded = model.frozen(), dict[int, Split]()
        target = None if rows is None else rows.target
        self.positions: Ints = np.arange(len(table))
        if len(table) > MOST_ROWS:
            self.positions = _usable_sample(table, rows)
            table, rows = table.take(self.positions), None
        rows = model._encode_training(table, target) if rows is None else rows
        self.table = _with_uses(table, rows)
        self._target, self.forward = rows.target, rows.time is not None
        self._probe, order = rows.probe, rows.order
        self._weights = rows.weights
        draws = splits.draws(rows.groups, rows.time)
        self._order, draws = order.rows, order.of_groups(draws)
        self._draws = order.undo(np.arange(len(rows)) if draws is None else draws)
        labelled = (rows.weights > 0) & ((rows.classes >= 0) | (rows.target is None))
        self.n_labelled = int(labelled.sum())
        n_rounds = _ROUNDS if repeat and self.n_labelled < _SMALL and not self.forward else 1
        strata, rng = order.of_targets(rows.classes), model._rng()
        dependence = order.of_groups(rows.groups), order.of_values(rows.time)
        self._masks: list[tuple[int, Mask, Mask]] = [
            (number, order.undo(train), order.undo(test) & labelled)
            for number in range(n_rounds)
            for train, test in splits.split(strata, n_folds, rng, *dependence)
        ]
        self._masks = [masks for masks in self._masks if masks[1].any() and masks[2].any()]

    @classmethod
    def of(cls, model: Clusterer, *data: Any, n_folds: int = N_FOLDS, repeat: bool = True) -> Self:
        """Split the X, y, weights, groups and time that ``fit`` would take."""
        table = model._checked(*data)
        if not isinstance(table, Table):
            raise TypeError("Cross-validation needs rows in memory. Pass a sample of the table.")
        return cls(model, table, n_folds=n_folds, repeat=repeat)

    def __len__(self) -> int:
        return len(self._masks)

    @property
    def n_folds(self) -> int:
        """The number of splits in the first round."""
        return sum(round_ == 0 for round_, _, _ in self._masks)

    @property
    def probe(self) -> Ints:
        """The positions, in the table that was given, of the rows that every fit labels."""
        return self.positions[self._probe]

    def splits(self, numbers: Iterable[int] | None = None) -> Iterator[Split]:
        """Yield the splits that can be trained on, or those of the given `numbers`."""
        for number in range(len(self)) if numbers is None else numbers:
            split = self._encoded.get(number) or self._encode(number, self._model)
            if split is not None:
                if split.train.points.size <= _KEPT_CELLS:
                    self._encoded[number] = split
                yield split

    def encoded_for(self, model: Clusterer, split: Split) -> Split | None:
        """Return a split as a model encodes it, if that may be another way."""
        *settings, bends = model._encoding_key()
        *own_settings, own_bends = self._model._encoding_key()
        same_bends = bends == own_bends or (own_bends and "piece" not in split.train.encoder.roles)
        return (
            split if settings == own_settings and same_bends else self._encode(split.number, model)
        )

    def _encode(self, number: int, model: Clusterer) -> Split | None:
        round_, train, test = self._masks[number]
        is_alike = all(repr(getattr(model, n)) == repr(getattr(self._model, n)) for n in _TARGET)
        target = self._target if is_alike else None
        try:
            rows = model._encode_training(self.table.take(train), target)
        except ValueError:  # such as one class alone in the training rows
            return None
        held = self._order[test[self._order]]
        others = encode_as(rows, self.table.take(np.r_[held, self._probe]))
        test_rows = others.take(np.arange(len(held))).reweighted(self._weights[held])
        probe = others.take(np.arange(len(held), len(others)))
        return Split(number, round_, rows, test_rows, self._draws[held], probe)

    def run(self, model: Clusterer) -> Generator[float, None, Validation]:
        """Fit copies of a model to folds until its score is precise, yielding the share done."""
        fits: list[FoldFit] = []
        course: tuple[TrainingStep, ...] = ()
        for split in self.splits():
            copy, steps = cold_copy(model), list[Any]()
            try:
                for share in _timed_steps(copy, split.train, steps):
                    yield (split.number + share) / len(self)
            except ValueError:  # the rows are enough for the clusters only when none is held out
                continue
            if (fit := FoldFit.of(split, copy)) is not None:
                fits.append(fit)
                course = course or tuple(_scored(split, *step) for step in steps)
                if self._is_enough(fits):
                    break
        return Validation(fits, weigh(by_round(fits), self.forward), self.forward, course)

    def _is_enough(self, fits: list[FoldFit]) -> bool:
        """Tell whether the score is precise, or a whole first round has left no doubt."""
        if is_precise(weigh(by_round(fits), n_permutations=0)):
            return True
        if fits[-1].number + 1 != self.n_folds or len(self) == self.n_folds:
            return False
        evidence = weigh(by_round(fits), self.forward)
        sure = evidence.p_value <= _PLAIN and evidence.slope_error <= _SLOPE_ERROR
        return sure or evidence.p_value > HOPELESS

    def run_beside(
        self, validation: Validation, model_for: Callable[[Any], Clusterer]
    ) -> Generator[float, None, Validation]:
        """Fit other models to the folds of a `validation`, each made from that fold's own model."""
        fits, earlier = [], {fit.number: fit.model for fit in validation.fits}
        for done, split in enumerate(self.splits(earlier)):
            model = model_for(earlier[split.number])
            if (own := self.encoded_for(model, split)) is None:
                continue
            for step in model._iter_rows(own.train):
                yield (done + step.progress) / len(earlier)
            if (fit := FoldFit.of(own, model)) is not None:
                fits.append(fit)
        return Validation(fits, weigh(by_round(fits), self.forward), self.forward)


def cold_copy(model: Clusterer, **parameters: Any) -> Any:
    """Return an estimator with a model's parameters that starts afresh."""
    given = model.get_params(deep=False)
    if given.get("n_clusters") == "auto" and model.__sklearn_is_fitted__():
        given["n_clusters"] = model.result_.sizes["cluster"]
    given |= parameters
    return type(model)(**given | ({"warm_start": False} if "warm_start" in given else {}))


def _with_uses(table: Table, rows: EncodedRows) -> Table:
    """Fix the choice of columns as it was made for `rows`. It does not depend on the classes."""
    records = [own for own in treatments_of(rows.state) if own.reason in (None, Reason.RARE)]
    uses: dict[str, Any] = {own.column: "category" if own.reason else own.use for own in records}
    if not set(uses.values()) <= {"number", "date", "category"}:
        return table
    left_out = {name: Reason.ASKED for name in table.frame if name not in uses}
    return replace(table.with_uses(uses), left_out=left_out)


def _usable_sample(table: Table, rows: EncodedRows | None) -> Ints:
    """Draw rows of a large table, from those with a label and a weight."""
    usable = table.row_weights > 0
    for column in columns_of(table.y)[:1]:
        usable = usable & column.notna().to_numpy()
    is_whole = rows is not None and len(rows) == len(table)
    shuffled = rows.order.rows if is_whole else np.random.default_rng(0).permutation(len(table))  # type: ignore[union-attr]
    return np.sort(shuffled[usable[shuffled]][:MOST_ROWS])


def _timed_steps(model: Clusterer, rows: EncodedRows, kept: list[Any]) -> Iterator[float]:
    """Fit a model, yielding its progress, and keep it as it stood at a few of its steps."""
    start, due = time.perf_counter(), 0.0
    for step in model._iter_rows(rows):
        seconds = time.perf_counter() - start
        if step.done or (step.changed and seconds >= due):
            kept.append((seconds, step.stage, model.frozen()))
            due = _STEP_SPACING * seconds
        paused = time.perf_counter()
        yield step.progress
        start += time.perf_counter() - paused


def _scored(split: Split, seconds: float, stage: str, model: Clusterer) -> TrainingStep:
    fold = split.fold_of(model)
    assert fold is not None
    return TrainingStep(seconds, stage, fold.trained, fold.score())
