"""Names for the kinds of array that the layers pass around."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Mask: TypeAlias = NDArray[np.bool_]
# Each row's class, with -1 for none; or a sparse (rows, classes) array of each row's shares.
Labels: TypeAlias = Any
