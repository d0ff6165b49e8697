"""Long element-wise expressions, each run by numexpr in one call.

The objective's terms for a table, and the gradient's way back to the prototypes, are many
operations on few numbers. There NumPy spends its time between the operations, and numexpr takes
as little as a third of it. On blocks of rows NumPy wins, since numexpr has no SIMD.
"""

import threading
from typing import Any

import numexpr
import numpy as np

from dcviz.core.types import Floats


class Fused(threading.local):
    """An expression in float64, with its operands' names in the order that a call takes them.

    It is compiled once in each thread: a program that is shared between threads aborts the process.
    """

    def __init__(self, operands: str, expression: str) -> None:
        self.operands, self.expression = operands.split(", "), expression
        self._program = numexpr.NumExpr(expression, [(name, np.float64) for name in self.operands])

    def __call__(self, *operands: Any) -> Floats:
        """Evaluate it, with the operands broadcast against each other."""
        return np.asarray(self._program(*operands, order="C", casting="safe", ex_uses_vml=False))
