"""See the structure in a table that matters to one variable.

The names are listed in ``__init__.pyi``. They load on first use, so fitting a model imports
neither Panel nor Bokeh.
"""

from importlib import import_module
from typing import Any

import lazy_loader

_public, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("dcviz")
    return _public(name)
