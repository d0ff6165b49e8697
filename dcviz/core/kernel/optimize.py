"""One leg of gradient descent, by SciPy's L-BFGS or conjugate gradients."""

from collections.abc import Callable
from typing import Literal

from scipy.optimize import minimize

from dcviz.core.types import Floats

Solver = Literal["lbfgs", "cg"]

# The steps that L-BFGS remembers. With a parameter for each word they cost as much as the gradient.
_MEMORY, _SHORT_MEMORY, _MANY_PARAMETERS = 10, 3, 15_000


def descend(
    loss: Callable[[Floats], tuple[float, Floats]], start: Floats, n_steps: int, solver: Solver
) -> Floats:
    """Take up to `n_steps` steps downhill. `loss` returns a value and its gradient."""
    if solver == "cg":
        return minimize(loss, start, jac=True, method="CG", options={"maxiter": 2 * n_steps}).x
    # Sums of float32 memberships are noisy in the seventh digit; line searches stall below that.
    options = {"maxiter": n_steps, "maxfun": 2 * n_steps, "maxls": 8, "ftol": 1e-6, "gtol": 1e-7}
    options["maxcor"] = _MEMORY if len(start) < _MANY_PARAMETERS else _SHORT_MEMORY
    return minimize(loss, start, jac=True, method="L-BFGS-B", options=options).x
