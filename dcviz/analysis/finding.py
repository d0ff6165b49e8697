"""A result as it is handed over: the partition, what it is worth, and what was done to get it."""

import re
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from dcviz.analysis import plan
from dcviz.analysis.describe.profiles import shorten
from dcviz.analysis.fit import Fit
from dcviz.analysis.rows import Rows
from dcviz.analysis.study import Evidence, Study
from dcviz.data.schema import roles
from dcviz.data.source import Source

# The score of a fit to this many rows is known to a few thousandths of a bit.
_EVIDENCE_ROWS = 60_000


@dataclass(frozen=True, eq=False)
class Finding:
    """A fit to a source's rows.

    Attributes
    ----------
    evidence, baseline
        What it says about the target on unseen rows, and the score of a fit that ignores it.
    unused, restating
        The columns that were left out, with reasons; and features that give the target away.
    refitted
        Whether the model saw all rows, so that the evidence is that of a twin which did not.
    """

    source: Source
    method: plan.Method
    fit: Fit
    evidence: Evidence
    baseline: float | None
    unused: dict[str, str]
    restating: Sequence[str] = ()
    boundary: Any = None
    refitted: bool = False

    @property
    def target(self) -> str:
        """The name of what the partition is about."""
        assert self.fit.study.training.target is not None
        return self.fit.study.training.target.name

    def bits(self, value: float | None) -> str:
        """Write a number of bits with as many digits as this target needs."""
        if value is None or not np.isfinite(value):
            return "…" if value is None else "–"
        return f"{value:z.{2 if self.evidence.ceiling >= 0.5 else 3}f}"

    def verdict(self, target: str) -> tuple[str, str]:
        """Return a few large words and the rest of their sentence, about `target` as written."""
        if self.evidence.n_rows < 2 or not np.isfinite(self.evidence.error):
            return "Not scored", "too few rows or groups can be set aside"
        if self.evidence.found:
            return f"{self.bits(self.evidence.score)} bits", f"about {target} on unseen rows"
        if self.evidence.score > 0.15 * self.evidence.ceiling:
            return "Inconclusive", f"about {target}: too few unseen rows or groups to tell"
        return "Nothing found", f"about {target} beyond chance"

    def details(self) -> str:
        """Put the score beside its baseline, its ceiling and its error."""
        evidence, whose = (
            self.evidence,
            "a fit with the same settings" if self.refitted else "training",
        )
        return (
            f"{self.method.baseline_name} {self.bits(self.baseline)} · "
            f"at most {self.bits(evidence.ceiling)} · "
            f"{self.bits(evidence.score)} ± {self.bits(evidence.error)} bits per row on "
            f"{evidence.n_rows:,} rows kept out of {whose}"
        )

    def warning(self) -> str:
        """Point out features that restate the target; empty if there are none."""
        if not self.restating:
            return ""
        verb, it = ("restates", "it") if len(self.restating) == 1 else ("restate", "them")
        return f"{listed(self.restating, 80)} {verb} the target, or nearly. Try leaving {it} out."

    def notes(self) -> list[str]:
        """Say in a few short sentences what was imputed, encoded or left out."""
        done, study = treatments(self.fit.model.result_, {}), self.fit.study
        lines = []
        for title, words in [
            ("Gaps filled in", "filled with"),
            ("As categories:", "categories, w"),
        ]:
            if names := [n for phrase, own in done.items() if words in phrase for n in own]:
                lines.append(f"{title} {listed(names)}.")
        dropped = [n for phrase, own in done.items() if phrase.startswith("left out") for n in own]
        if dropped := [*self.unused, *dropped]:
            lines.append(f"Left out: {listed(dropped)}.")
        if count := int(np.count_nonzero(study.classes < 0)):
            lines.append(f"Assigned but not counted, for want of a target: {_rows(count)}.")
        if count := self.source.n_unplaced:
            lacking = "a location" if self.source.coords else "any value"
            lines.append(f"Labelled −1, for want of {lacking}: {_rows(count)}.")
        return lines


def _rows(count: int) -> str:
    return f"{count:,} row{'s' * (count != 1)}"


def listed(names: Sequence[str], room: int = 44) -> str:
    """Name the first few columns, as far as there is `room` for their letters; count the rest."""
    count = max(int(np.count_nonzero(np.cumsum([len(name) + 2 for name in names]) <= room)), 1)
    more = f" and {len(names) - count:,} more" * (len(names) > count)
    return ", ".join(shorten(name, 32) for name in names[:count]) + more


def treatments(result: xr.Dataset, unused: dict[str, str]) -> dict[str, list[str]]:
    """Return what was done to the columns, each phrase with the columns that it is true of."""
    groups: dict[str, list[str]] = {}
    if "bin_start" in result:
        binned = f"the target, cut into {result.sizes['category']} quantile bins"
        groups[binned] = [result.attrs["target"]]
    for side in [side for side in ("", "y_") if f"{side}column" in result.coords]:
        said = zip(result[f"{side}column"].values, result[f"{side}treatment"].values, strict=True)
        for column, treatment in said:
            for phrase in treatment.split("; "):
                general = re.sub(r"^[\d,]+ missing", "missing cells", phrase)
                groups.setdefault(general, []).append(column)
    for column, reason in unused.items():
        groups.setdefault(f"left out: {reason}", []).append(column)
    return groups


def restating(source: Source, study: Study) -> list[str]:
    """List the features of a study that give its target away."""
    if source.coords or study.paired is not None or study.training.is_sparse:
        return []
    used = list(dict.fromkeys(study.training.encoder.sources))
    return roles.restating_target(source.table[used], study.classes)


def analyse(
    table: Any,
    *,
    method: str | None = None,
    target: Any = None,
    features: Any = None,
    paired: Any = None,
    coords: Any = None,
    weights: Any = None,
    groups: Any = None,
    ignore: Sequence[str] = (),
    n_clusters: Sequence[int] = (),
    progress: Callable[[str, float], None] = lambda stage, share: None,
    settings: dict[str, Any] | None = None,
    lazy: Any = None,
) -> Finding:
    """Fit a model to all rows, and measure a twin of it on rows that the twin never saw.

    The roles are as for `explore`. `n_clusters` is of clusters, a map's regions, or both sides.
    If `table` is a sample of a `lazy` frame, the model is fitted to that.
    """
    method, coords = plan.choose_method(table, method, target, features, paired, coords)
    source = Source.of(table, coords, weights, groups).without(ignore)
    columns, unused = plan.assign_roles(source, method, target, features, paired)
    if both := set(source.named(ignore, "a column to ignore")) & {
        *columns["features"],
        *columns.get("paired", ()),
    }:
        raise ValueError(f"{min(both)!r} is both used and ignored.")
    how, settings = plan.METHODS[method], dict(settings or {})
    view: dict[str, Any] = {}
    if len(n_clusters) > 1 + (method == "ac"):
        raise ValueError("Only associative clustering takes two numbers of clusters.")
    if method == "ac":
        usual = plan.default_shape(source, columns)
        settings["n_clusters"] = (*n_clusters, *usual[len(n_clusters) :])
    elif n_clusters:
        own, name = (view, "n_regions") if method != "dc" else (settings, "n_clusters")
        own[name] = n_clusters[0]
    settings |= {"geographic": True} if source.coords else {}
    if method == "dc":
        settings.setdefault("geometry", plan.geometry_for(source, columns["features"]))
    if unknown := set(settings) - set(how.estimator().get_params()):
        raise ValueError(f"{how.title} has no setting {min(unknown)!r}.")

    given = *plan.sides(source, columns), *source.extras()
    model = how.estimator(**settings)
    whole = (
        given
        if lazy is None
        else [
            part if part is None else lazy[part.name if part.ndim == 1 else list(part)]
            for part in given
        ]
    )
    for step in model.iter_fit(*whole):
        progress(step.stage, 0.55 * step.progress)
    fit = Fit.of_model(model, *given[:3], **view)

    twin, blind = how.estimator(**settings), how.baseline(model)
    study = Rows.of(twin, *given).at_most(_EVIDENCE_ROWS).study(twin)
    try:
        for step in twin.iter_prepared(study.training):
            progress("scoring on unseen rows", 0.55 + 0.35 * step.progress)
        deque(blind.iter_prepared(study.training), maxlen=0)
        evidence, baseline = Fit.of(study, twin).evidence, Fit.of(study, blind).evidence.score
    except ValueError:  # the rows are enough for the clusters only when none is set aside
        evidence, baseline = fit.evidence, np.nan
    echoes, used = (
        restating(source, fit.study),
        {*columns["features"], *columns.get("paired", [columns.get("target")])},
    )
    unused = {name: reason for name, reason in unused.items() if name not in used}
    return Finding(source, how, fit, evidence, baseline, unused, echoes, refitted=True)
