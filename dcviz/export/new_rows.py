"""A second table under a fitted model: its labelled rows, and in plain words what has changed."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
import xarray as xr

from dcviz.analysis.describe import segments
from dcviz.analysis.describe.profiles import listed
from dcviz.analysis.result import Result
from dcviz.analysis.roles import column_or_flag
from dcviz.data.composite import Counts, Survival
from dcviz.data.encoder import Encoder
from dcviz.data.fields.encoder import FieldEncoder
from dcviz.data.schema import kinds
from dcviz.data.target import Target
from dcviz.data.text import encoder_of
from dcviz.export.outputs import named_model
from dcviz.export.tables import free_name, names_by_row, with_labels
from dcviz.models import monitoring
from dcviz.models.deployment import names_of
from dcviz.models.monitoring import percent
from dcviz.models.new_rows import reference
from dcviz.models.out_of_core.sums import Sums

# So many columns, and so many clusters, are told of one by one.
_MOST_COLUMNS, _MOST_CLUSTERS = 8, 12
# Unusual rows are worth a remark when they are this many times as common as in ordinary ones.
_MANY_UNUSUAL = 3
# So is a cluster that has gained this share of all rows, once a column has shifted.
_NOTABLE_GROWTH = 0.05
_COMPOSITES = {"counts": Counts, "survival": Survival}


@dataclass(frozen=True)
class Labeller:
    """Adds a model's columns to a table. With a `checker`, it also checks the rows."""

    model: Any
    checker: monitoring.Checker | None
    explains: bool = False

    @classmethod
    def of(cls, model: Any, checks: bool = True, explains: bool = False) -> Self:
        """Take a model without its training labels, which a worker does not need."""
        light = model._with_result(model.result_.isel(row=slice(0)))
        can_check = checks and reference.is_stored_in(model.result_)
        return cls(light, monitoring.Checker.of(model) if can_check else None, explains)

    def labelled(self, table: pd.DataFrame) -> tuple[pd.DataFrame, Sums]:
        """Return the table with its new columns, and sums that add up over tables."""
        count = self.model.result_["sizes"].size
        if self.checker is None:
            clusters, marks = self.model.predict(table), {}
            tally = Sums({"sizes": np.bincount(clusters + 1, minlength=count + 1)})
        else:
            tally = self._tally(self.checker, table)
            marks = {name: np.concatenate(parts) for name, parts in tally.by_row.items()}
            clusters = marks.pop("cluster")
        columns: dict[str, Any] = {"cluster": clusters}
        if any(names := names_of(self.model.result_, count)):
            columns["cluster_name"] = names_by_row(names, clusters)
        columns |= marks
        if self.explains:
            reasons = self.model.explain(table).drop(columns="cluster")
            columns |= {name: own.array for name, own in reasons.items()}
        return with_labels(table, columns), Sums(tally.sums)

    def _tally(self, checker: monitoring.Checker, table: pd.DataFrame) -> Sums:
        """Count the outcomes too, unless they cannot be read: that is no cause to label nothing."""
        y, unread = _target_in(table, checker.target), set()
        try:
            tally = checker.tally(self.model._new_table(table, y), by_row=True)
        except (ValueError, TypeError) as error:
            if y is None:
                raise
            tally, unread = checker.tally(self.model._new_table(table), by_row=True), {str(error)}
        tally.sums["unread"] = list(unread)
        return tally


def _target_in(table: pd.DataFrame, target: Target | None) -> Any:
    """Return the model's target as y, if the table has its columns."""
    if target is None:
        return None
    names = [target.name] if target.response is None else target.response.columns
    table = table.rename(columns=str)
    spelt = kinds.respelt(set(names) - set(table.columns), table.columns)
    try:
        columns = [column_or_flag(table, spelt.get(name, name)).rename(name) for name in names]
    except KeyError:
        return None
    if len(columns) == 1:
        return columns[0]
    composite = _COMPOSITES.get(target.outcome)
    return pd.concat(columns, axis=1) if composite is None else composite(*columns)


@dataclass(frozen=True)
class Review:
    """What to tell of a second table.

    Attributes
    ----------
    sentences
        The findings as plain text, the most important first.
    is_alarming
        Whether a column has shifted, or many rows are unusual.
    clusters
        A table to show, with every cell as text: names, shares then and now, and any outcomes.
    """

    sentences: list[str]
    is_alarming: bool
    clusters: pd.DataFrame

    @classmethod
    def of(cls, model: Any, tally: Sums, positive: Any = None) -> Self:
        """Put a `Labeller`'s sums into words. Of classes, it tells of `positive` or the rarest."""
        blank, sizes = tally.sums["sizes"][0], tally.sums["sizes"][1:]
        sentences = [f"{_counted(sizes.sum())} in {_counted(np.count_nonzero(sizes), 'cluster')}."]
        if blank:
            lack = "location" if model.result_.attrs.get("projection") else "value"
            sentences.append(f"Labelled −1, for want of any {lack}: {_counted(blank)}.")
        if "culprits" not in tally.sums:
            if not reference.is_stored_in(model.result_):
                sentences.append(reference.NEEDS_REFIT)
            return cls(sentences, is_alarming=False, clusters=pd.DataFrame())
        report = monitoring.report(model, tally)
        unusual, are_many = _unusual(report)
        sentences += [*_shifts(report), unusual]
        outcomes = _one_outcome(model, report, positive)
        if outcomes is not None:
            realised, expected = (
                _figure(outcomes, outcomes[f"{name}_overall"]) for name in ("realised", "expected")
            )
            rows = _counted(outcomes["labelled"].sum().item())
            title = outcomes.attrs["title"]
            sentences.append(f"In {rows}, {title} is {realised}, where {expected} was expected.")
        sentences += [f"Outcomes were not compared. {cause}" for cause in tally.sums["unread"][:1]]
        is_alarming = are_many or bool(report["shifted"].any())
        return cls(sentences, is_alarming, _clusters(report, outcomes))

    def lines(self) -> list[str]:
        """Return the sentences, and then the table of clusters, for a terminal."""
        if self.clusters.empty:
            return self.sentences
        return [*self.sentences, "", *self.clusters.to_string(index=False).splitlines(), ""]


def review(result: Result, table: pd.DataFrame) -> tuple[Review, pd.DataFrame]:
    """Return what to tell of a second table under a settled result, and its labelled rows."""
    model = named_model(result)
    rows, tally = Labeller.of(model).labelled(table)
    if result.regions is not None:
        units = model.predict(table)
        regions = np.where(units < 0, -1, result.regions[units])
        names = names_by_row(segments.names(result), regions)
        rows = with_labels(rows, {"region": regions, "region_name": names})
    return Review.of(model, tally, result.settings.get("positive")), rows


def needed_columns(result: Result) -> list[str]:
    """List the columns that a second table must have."""
    if result.is_geographic:
        return list(result.inputs.columns.coords)
    if isinstance(result.encoder, FieldEncoder):
        return result.encoder.used_columns
    return list(dict.fromkeys(result.encoder.sources))


def notes(model: Any, table: pd.DataFrame) -> list[str]:
    """Say how a table was read, and where the model had to guess."""
    lines, encoder = list(table.attrs.get("notes", ())), encoder_of(model.result_)
    if (column := free_name(table, "cluster")) != "cluster":
        lines.append(f"The table has a 'cluster' already, so the new column is {column!r}.")
    if not isinstance(encoder, Encoder) or encoder.scaler.projection:
        return lines
    levels = {name: own for name, own in encoder.categorical.items() if name in table}
    used = [name for name in dict.fromkeys(encoder.sources) if name in table]
    if gappy := [name for name in used if name not in levels and table[name].isna().any()]:
        lines.append(f"There are gaps in {listed(gappy)}.")
    if new := [n for n, own in levels.items() if kinds.codes_among(table[n], own).min() < 0]:
        lines.append(f"There are missing, rare or unseen categories in {listed(new)}.")
    return lines


def _counted(count: Any, noun: str = "row") -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def _shifts(report: xr.Dataset) -> list[str]:
    changes = report["change"].to_series()[report["shifted"].values]
    if changes.empty:
        return ["No column has shifted since the fit."]
    lines = [f"{name} has shifted: {words}." for name, words in changes[:_MOST_COLUMNS].items()]
    if others := list(changes.index[_MOST_COLUMNS:]):
        lines.append(f"Also shifted: {listed(others)}.")
    then, now = report["share_then"].values, report["share_now"].values
    grown = int(np.argmax(now - then))
    if now[grown] - then[grown] >= _NOTABLE_GROWTH:
        name = report["name"].values[grown]
        cluster = f"Cluster {grown} ({name})" if name else f"Cluster {grown}"
        lines.append(
            f"{cluster} has {percent(now[grown])} of rows, against {percent(then[grown])} then."
        )
    return lines


def _unusual(report: xr.Dataset) -> tuple[str, bool]:
    count, n_rows = report["n_unusual"].item(), report["n_rows"].item()
    ordinary = reference.ALARM_RATE * n_rows
    are_many = bool(count > _MANY_UNUSUAL * (ordinary + np.sqrt(ordinary)))
    found = f"Unusual: {_counted(count)}, or {percent(count / n_rows)}"
    by_column = report["unusual_in"].to_series()
    if are_many and by_column.max() > count / 2:
        found += f", most of them in {by_column.idxmax()}"
    return f"{found}. About {reference.ALARM_RATE:.0%} of ordinary rows are.", are_many


def _one_outcome(model: Any, report: xr.Dataset, positive: Any) -> xr.Dataset | None:
    """Pick the class or the amount to tell of, and give it a title."""
    target = Target.stored_in(model.result_)
    if target is None or "realised" not in report or not report["labelled"].any():
        return None
    if target.response is not None:
        first = report.isel(part=0)
        titles = {"survival": "the hazard ratio of {}", "amounts": "mean {}", "counts": "mean {}"}
        return first.assign_attrs(title=titles[target.outcome].format(first["part"].item()))
    names = [str(name) for name in target.classes]
    rarest = model.result_["contingency"].values.sum(axis=0).argmin()
    shown = names.index(str(positive)) if str(positive) in names else rarest
    return report.isel(category=shown).assign_attrs(title=f"{target.name} = {names[shown]}")


def _figure(outcomes: xr.Dataset, value: Any) -> str:
    value = float(value)
    return percent(value) if "category" in outcomes.coords and value >= 0 else kinds.spell(value)


def _clusters(report: xr.Dataset, outcomes: xr.Dataset | None) -> pd.DataFrame:
    then, now = report["share_then"].values, report["share_now"].values
    columns: dict[str, Any] = {"cluster": map(str, range(len(now)))}
    if any(report["name"].values):
        columns["name"] = report["name"].values
    columns["rows"] = map("{:,}".format, report["rows"].values)
    columns |= {"share then": map(percent, then), "share now": map(percent, now)}
    if outcomes is not None:
        expected, realised, low, high = (
            [_figure(outcomes, value) for value in outcomes[name].values]
            for name in ("expected", "realised", "realised_low", "realised_high")
        )
        columns |= {"expected": expected, "realised": realised}
        columns["95% interval"] = [
            "–" if a == "–" else f"{a} to {b}" for a, b in zip(low, high, strict=True)
        ]
    table = pd.DataFrame({name: list(cells) for name, cells in columns.items()})
    return table.iloc[np.sort(np.argsort(-np.abs(now - then), kind="stable")[:_MOST_CLUSTERS])]
