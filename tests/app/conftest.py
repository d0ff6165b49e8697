from functools import partial

import pytest

from dcviz.analysis import prepared
from dcviz.models.validation.cross_validation import CrossValidation


@pytest.fixture(autouse=True)
def use_folds(monkeypatch):
    """Two folds, unless a test asks for more: they are nine tenths of a small table's fit."""

    def use(count):
        few = partial(CrossValidation, n_folds=count, repeat=False)
        monkeypatch.setattr(prepared, "CrossValidation", few)

    use(2)
    return use
