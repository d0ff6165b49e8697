from functools import partial

import pytest

from dcviz.analysis import prepared


@pytest.fixture(autouse=True)
def few_folds(monkeypatch):
    """Cross-validation is nine tenths of a small table's fit, and no check here is about it."""
    three = partial(prepared.CrossValidation, n_folds=3, repeat=False)
    monkeypatch.setattr(prepared, "CrossValidation", three)
