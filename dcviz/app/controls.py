"""The side bar's controls that several explorers have."""

from typing import TYPE_CHECKING, Any

import panel as pn

from dcviz.app import text, widgets
from dcviz.plots import style

if TYPE_CHECKING:
    from dcviz.app.explorer import Explorer


def column_controls(explorer: "Explorer") -> list[pn.viewable.Viewable]:
    """Return the target menu and the lists of columns to tick, as far as the explorer has them."""
    on_map, controls = bool(explorer.source.coords), []
    if "paired" in explorer.param:
        height = 168 if on_map else 105
        controls += [] if on_map else _ticks(explorer, "features", "Features", None, height)
        controls += _ticks(explorer, "paired", "Paired with", "features", height)
    else:
        names = {name: name for name in explorer.param.target.objects}
        controls.append(
            widgets.menu(
                explorer.param.target, "Target", "The variable that you care about.", names
            )
        )
        controls += [] if on_map else _ticks(explorer, "features", "Features", "target", 168)
    return controls


def _ticks(
    explorer: "Explorer", setting: str, label: str, rival: str | None, height: int
) -> list[pn.viewable.Viewable]:
    """Return a list of columns to tick, without those that the `rival` setting has taken."""
    in_order, first = explorer.param[setting].objects, set(getattr(explorer, setting))
    names = sorted(in_order, key=lambda name: name not in first)

    def taken() -> set[str]:
        value = getattr(explorer, rival) if rival else []
        return set(value) if isinstance(value, list) else {value}

    css = "label { white-space: nowrap; } .bk-input-group { height: auto; }"
    boxes = pn.widgets.CheckBoxGroup(
        stylesheets=[css], css_classes=[f"dcviz-{setting}"], margin=(2, 6)
    )
    title = widgets.html(margin=(0, 0, 0, 8))

    def follow(*_: Any) -> None:
        offered = [name for name in names if name not in taken()]
        ticked = [name for name in getattr(explorer, setting) if name not in taken()]
        title.value = text.caption(label, f"{len(ticked)} of {len(offered)}")
        boxes.param.update(options=offered, value=ticked)

    def tick(features: list[str]) -> None:
        if set(features) != set(getattr(explorer, setting)) - taken():
            setattr(explorer, setting, [name for name in in_order if name in features])

    follow()
    explorer.param.watch(follow, [setting, rival] if rival else setting)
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


def compactness_slider(explorer: "Explorer") -> list[pn.viewable.Viewable]:
    """Return the λ slider, with the words at its ends."""
    tooltip = "At 0 only the target counts; at 1, only the features."
    return [
        widgets.slider(explorer.param.vq_weight, "Compactness (λ)", format="0.00"),
        widgets.slider_ends("informative", "K-means", tooltip),
    ]


def fisher_slider(explorer: "Explorer") -> list[pn.viewable.Viewable]:
    """Return the slider between the two metrics, with the words at its ends."""
    tooltip = "How much of a distance is change in the target."
    return [
        widgets.slider(explorer.param.fisher_mix, "Fisher mix", format="0.00"),
        widgets.slider_ends("Euclidean", "Fisher", tooltip),
    ]


def density_menu(explorer: "Explorer") -> pn.viewable.Viewable:
    """Return the menu of estimates of p(c | x)."""
    forms = {
        "automatic": "auto",
        "gated mixture": "gated",
        "logistic": "logistic",
        "MDA2": "mda2",
        "Parzen": "parzen",
    }
    return widgets.menu(
        explorer.param.density, "Density p(c | x)", "How the target is estimated.", forms
    )


def objective_options(explorer: "Explorer") -> list[pn.viewable.Viewable]:
    """Return the controls under "more" that the two Bayesian objectives share."""
    own, automatic = explorer.param, {"automatic": "auto"}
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


def shared_options(explorer: "Explorer") -> list[pn.viewable.Viewable]:
    """Return the controls under "more" that every method has."""
    scales = {"automatic": "auto", "standardize only": "standard", "leave as they are": None}
    bins = {"automatic": "auto", "none": None} | {str(n): n for n in (2, 3, 4, 5, 8, 10, 20)}
    own = explorer.param
    scaling = widgets.menu(
        own.scale, "Scaling", "Automatic also draws in tails and flags gaps.", scales
    )
    binning = widgets.menu(own.bins, "Bins of a numeric target", "Each holds as many rows.", bins)
    seed = pn.widgets.IntInput.from_param(own.random_state, label="Random seed", **widgets.WIDE)
    return [scaling, seed] if "paired" in own else [scaling, binning, seed]
