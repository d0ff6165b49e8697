"""Checking an estimator's parameters, with errors that say what each may be."""

from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state


class Parameters(BaseEstimator):
    """An estimator's parameters, among which is a `random_state`."""

    random_state: Any

    def _rng(self) -> np.random.Generator:
        if isinstance(self.random_state, Integral | np.random.Generator):
            return np.random.default_rng(self.random_state)  # type: ignore[arg-type]
        return np.random.default_rng(check_random_state(self.random_state).randint(2**31))

    def _require_choice(self, name: str, *choices: str | bool | None) -> None:
        if not _among(getattr(self, name), choices):
            listed = " or ".join(map(repr, choices))
            raise ValueError(f"{name} must be {listed}, not {getattr(self, name)!r}.")

    def _require_number(
        self, name: str, low: float, high: float, whole: bool = False, also: tuple = ()
    ) -> None:
        value = getattr(self, name)
        if _among(value, also):
            return
        is_number = isinstance(value, Integral if whole else Real) and not isinstance(value, bool)
        if not (is_number and low <= value <= high):
            others = "".join(f" or {choice!r}" for choice in also)
            kind = "a whole number" if whole else "a number"
            raise ValueError(
                f"{name} must be {kind} from {low:,} to {high:,}{others}, not {value!r}."
            )


def _among(value: Any, choices: tuple) -> bool:
    return isinstance(value, str | bool | np.bool_ | None) and value in choices
