"""The side bar's controls that several explorers have."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import panel as pn
from param.parameterized import Parameters

from dcviz.app import widgets
from dcviz.app.panels.roles import role_controls
from dcviz.app.settings import Settings

# The score falls between λ = 0.08 and 0.75, and hardly outside, so most of the slider is there.
_COMPACTNESS_SCALE = {"middle_odds": 0.5, "power": 0.8}


@dataclass(frozen=True)
class Controls:
    """A side bar: the `columns`' roles, the `main` controls, and `more` that are folded away.

    `followers` are those of its sliders that show something of the result.
    """

    columns: list[Any]
    main: list[Any]
    more: list[Any]
    followers: Sequence[widgets.AutoSlider]

    @classmethod
    def around(
        cls,
        settings: Settings,
        on_map: bool,
        main: list[Any],
        more: list[Any],
        followers: Sequence[widgets.AutoSlider] = (),
    ) -> Self:
        """Add the controls that every method has to its own."""
        columns, more_columns = role_controls(settings, on_map)
        more = [*more_columns, *more, *_shared_options(settings.param, on_map)]
        return cls(columns, main, more, followers)


def compactness_slider(own: Parameters) -> list[pn.viewable.Viewable]:
    """Return the λ slider, with the words at its ends."""
    tooltip = "At 0 only the target counts; at 1, only the features."
    return [
        widgets.bent_slider(own.vq_weight, "Compactness (λ)", **_COMPACTNESS_SCALE),
        widgets.slider_ends("informative", "K-means", tooltip),
    ]


def fisher_slider(own: Parameters) -> list[pn.viewable.Viewable]:
    """Return the slider between the two metrics, with the words at its ends."""
    tooltip = "How much of a distance is change in the target."
    return [
        widgets.slider(own.fisher_mix, "Fisher mix", format="0.00"),
        widgets.slider_ends("Euclidean", "Fisher", tooltip),
    ]


def density_menu(own: Parameters) -> pn.viewable.Viewable:
    """Return the menu of estimates of p(c | x)."""
    forms = {
        "automatic": "auto",
        "gated mixture": "gated",
        "logistic": "logistic",
        "MDA2": "mda2",
        "Parzen": "parzen",
    }
    return widgets.menu(own.density, "Density p(c | x)", "How the target is estimated.", forms)


def objective_options(own: Parameters) -> list[pn.viewable.Viewable]:
    """Return the controls under "more" that the two Bayesian objectives share."""
    automatic = {"automatic": "auto"}
    pulls = {"off": 0} | {str(value): value for value in (0.1, 0.2, 0.5, 1)}
    softness = {"soft (0.65)": 0.65, "0.35": 0.35, "0.18": 0.18, "sharp (0.08)": 0.08}
    priors = {str(value): value for value in (0.1, 0.5, 1, 2, 10)}
    solvers = {
        "L-BFGS": "lbfgs",
        "conjugate gradients": "cg",
        "on-line": "online",
        "annealing": "annealing",
    }
    solvers = {label: value for label, value in solvers.items() if value in own.solver.objects}
    return [
        widgets.menu(
            own.equalize, "Equal sizes (β − 1)", "The pull toward equal sizes.", automatic | pulls
        ),
        widgets.menu(
            own.smoothing, "Smoothing (σ)", "Soft borders overfit less.", automatic | softness
        ),
        widgets.menu(
            own.prior, "Prior count (n⁰)", "Imagined rows in each cell of the table.", priors
        ),
        widgets.menu(own.solver, "Optimiser", "The paper uses conjugate gradients.", solvers),
    ]


def _shared_options(own: Parameters, on_map: bool) -> list[pn.viewable.Viewable]:
    """Return the controls under "more" that every method has."""
    scales = {"automatic": "auto", "standardize only": "standard", "leave as they are": None}
    scaling = widgets.menu(
        own.scale, "Scaling", "Automatic also draws in tails and flags gaps.", scales
    )
    scaling.visible = not on_map or "paired" in own
    seed = pn.widgets.IntInput.from_param(own.random_state, label="Random seed", **widgets.WIDE)
    return [scaling, seed]
