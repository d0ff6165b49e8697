"""The side bar's controls that several explorers have."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import panel as pn
from param import Parameterized
from param.parameterized import Parameters

from dcviz.app import text, widgets
from dcviz.plots import style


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
        settings: Parameterized,
        on_map: bool,
        main: list[Any],
        more: list[Any],
        followers: Sequence[widgets.AutoSlider] = (),
    ) -> Self:
        """Add the controls that every method has to its own."""
        more = [*more, *_shared_options(settings.param)]
        return cls(_column_controls(settings, on_map), main, more, followers)


def _column_controls(settings: Parameterized, on_map: bool) -> list[pn.viewable.Viewable]:
    """Return the target menu and the lists of columns to tick, as far as there are such roles."""
    controls = []
    if "paired" in settings.param:
        height = 168 if on_map else 105
        controls += [] if on_map else _ticks(settings, "features", "Features", None, height)
        controls += _ticks(settings, "paired", "Paired with", "features", height)
    else:
        names = {name: name for name in settings.param.target.objects}
        controls.append(
            widgets.menu(
                settings.param.target, "Target", "The variable that you care about.", names
            )
        )
        controls += [] if on_map else _ticks(settings, "features", "Features", "target", 168)
    return controls


def _ticks(
    settings: Parameterized, setting: str, label: str, other: str | None, height: int
) -> list[pn.viewable.Viewable]:
    """Return a list of columns to tick, without those that the `other` setting has taken."""
    in_order, first = settings.param[setting].objects, set(getattr(settings, setting))
    names = sorted(in_order, key=lambda name: name not in first)

    def taken() -> set[str]:
        value = getattr(settings, other) if other else []
        return set(value) if isinstance(value, list) else {value}

    css = "label { white-space: nowrap; } .bk-input-group { height: auto; }"
    boxes = pn.widgets.CheckBoxGroup(
        stylesheets=[css], css_classes=[f"dcviz-{setting}"], margin=(2, 6)
    )
    title = widgets.html(margin=(0, 0, 0, 8))

    def follow(*_: Any) -> None:
        offered = [name for name in names if name not in taken()]
        ticked = [name for name in getattr(settings, setting) if name not in taken()]
        title.value = text.caption(label, f"{len(ticked)} of {len(offered)}")
        boxes.param.update(options=offered, value=ticked)

    def tick(features: list[str]) -> None:
        if set(features) != set(getattr(settings, setting)) - taken():
            setattr(settings, setting, [name for name in in_order if name in features])

    follow()
    settings.param.watch(follow, [setting, other] if other else setting)
    boxes.param.watch(lambda event: tick(event.new), "value")
    link = (
        ".bk-btn { padding: 1px 5px !important; background: none !important; border: none; "
        f"color: {style.ACCENT} !important; }}"
    )
    buttons = [
        pn.widgets.Button(label=label, on_click=action, margin=0, height=20, stylesheets=[link])
        for label, action in [("all", lambda _: tick(boxes.options)), ("none", lambda _: tick([]))]
    ]
    box = {
        "overflow": "auto",
        "background": "white",
        "border": "1px solid #ccc",
        "border-radius": "4px",
    }
    return [
        pn.Row(title, *buttons, sizing_mode="stretch_width", margin=(4, 4, 0, 0)),
        pn.Column(boxes, height=min(height, 21 * len(names) + 4), styles=box, **widgets.WIDE),
    ]


def compactness_slider(own: Parameters) -> list[pn.viewable.Viewable]:
    """Return the λ slider, with the words at its ends."""
    tooltip = "At 0 only the target counts; at 1, only the features."
    return [
        widgets.slider(own.vq_weight, "Compactness (λ)", format="0.00"),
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


def _shared_options(own: Parameters) -> list[pn.viewable.Viewable]:
    """Return the controls under "more" that every method has."""
    scales = {"automatic": "auto", "standardize only": "standard", "leave as they are": None}
    bins = {"automatic": "auto", "none": None} | {str(n): n for n in (2, 3, 4, 5, 8, 10, 20)}
    scaling = widgets.menu(
        own.scale, "Scaling", "Automatic also draws in tails and flags gaps.", scales
    )
    binning = widgets.menu(own.bins, "Bins of a numeric target", "Each holds as many rows.", bins)
    seed = pn.widgets.IntInput.from_param(own.random_state, label="Random seed", **widgets.WIDE)
    return [scaling, seed] if "paired" in own else [scaling, binning, seed]
