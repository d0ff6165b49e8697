"""A result's verdict in words."""

from typing import NamedTuple

import numpy as np

from dcviz.analysis.describe import places, segments
from dcviz.analysis.describe.measures import measure_of
from dcviz.analysis.describe.notes import defining_columns
from dcviz.analysis.describe.patterns import has_stand_in, patterns_of
from dcviz.analysis.describe.profiles import listed, shorten
from dcviz.analysis.describe.rates import percent
from dcviz.analysis.plan import Method
from dcviz.analysis.result import Result
from dcviz.data.schema.kinds import spell
from dcviz.models.partitions import RulePartition

# Scores under a lower ceiling than this, in bits, get a third decimal.
_LOW_CEILING = 0.5
_NAME_LENGTH = 80
# Rules and planes whose scores differ by less than this share count as equal.
_AS_MUCH = 0.03
_FOR_REGIONS = (
    "Try more regions, or pair only a few shares and means: counts mostly tell large places from "
    "small."
)


class Headline(NamedTuple):
    """Plain text: the `finding` in a sentence, and any `more` that must be read with it."""

    finding: str
    more: str


def bits(value: float, ceiling: float) -> str:
    """Write a score, with as many decimals as suit its `ceiling`."""
    decimals = 3 if ceiling < _LOW_CEILING else 2
    return f"{value:z.{decimals}f}" if np.isfinite(value) else "–"


def _about(result: Result, length: int) -> str:
    subject = "the paired columns" if result.is_associative else shorten(result.target.name, length)
    return f"about {subject} on {result.inputs.dependence.unseen}"


def headline(result: Result) -> Headline:
    """Say what was found."""
    verdict, about = result.verdict, _about(result, _NAME_LENGTH)
    if has_stand_in(result):
        return _of_fields(result)
    if verdict is None:
        finding = f"Scoring what the {measure_of(result).noun}s say {about}…"
    elif verdict.found:
        finding = measure_of(result).finding()
        if result.is_geographic and (explained := places.explained(result)) > 0:
            return Headline(_of_regions(result, explained), finding)
    elif verdict.verdict == "too few":
        finding = f"Too few rows to tell {about}."
    else:
        finding = f"Nothing found {about}."
        if result.is_geographic and result.is_associative:
            return Headline(finding, _FOR_REGIONS)
    return Headline(finding, f"{_definition(result)} {_against_planes(result)}".strip())


def _of_fields(result: Result) -> Headline:
    """With no target, tell how much of the first field its groups' patterns hold."""
    field, noun = patterns_of(result.model, result.encoder)[0], measure_of(result).noun
    name, largest = shorten(field.name, _NAME_LENGTH), int(result.sizes.argmax())
    patterns = f"{np.count_nonzero(field.sizes)} typical patterns of {name}"
    finding = f"{patterns} hold {percent(field.explained)} of its variance in these rows"
    if result.is_map:
        finding += f", and fall into {result.n_clusters} {noun}s"
    share = percent(result.sizes[largest] / result.sizes.sum())
    return Headline(
        f"{finding}.",
        f"The largest {noun}, with {share} of rows, is “{segments.names(result)[largest]}”. With "
        f"no target, {noun}s are ranked by {shorten(result.target.name, _NAME_LENGTH)}: the "
        "strength of the field's main pattern, in standard deviations.",
    )


def _of_regions(result: Result, explained: float) -> str:
    """Tell how much of the paired columns regions explain, and how small a region is."""
    columns = listed(result.settings["paired"], _NAME_LENGTH)
    finding = (
        f"{result.n_clusters} regions explain {percent(explained)} of how places differ in "
        f"{columns}"
    )
    if (sizes := places.sizes(result)) is None:
        return f"{finding}."
    name, sums = sizes
    return f"{finding}; the smallest has {spell(sums.min())} in “{shorten(name, 40)}”."


def method_of(result: Result) -> Method:
    """Return the method that made a result, under its algorithm's name."""
    return result.inputs.method.for_model(result.model)


def _against_planes(result: Result) -> str:
    """Say what rules give up against clusters that weigh all columns, once that is known."""
    is_found = result.verdict is not None and result.verdict.found
    if not (isinstance(result.partition, RulePartition) and is_found):
        return ""
    if result.baseline is None or np.isnan(result.baseline.score):
        return ""
    planes, score = "planes (a formula of all columns)", result.baseline.score
    if result.score > (1 + _AS_MUCH) * score:
        return f"These rules find more than {planes} do."
    if result.score >= (1 - _AS_MUCH) * score:
        return f"These rules find as much as {planes} do."
    return f"These rules keep {result.score / score:.0%} of what {planes} find."


def _definition(result: Result) -> str:
    """Say which recodings determine the target, if some do."""
    if not (names := defining_columns(result)):
        return ""
    defined = "the target" if result.target.response or result.target.ordered else "the class"
    is_left_out = set(names) <= set(result.inputs.left_out)
    if len(names) == 1:
        subject, ending = f"{listed(names)} defines", ", and is left out"
    else:
        both = " and ".join(shorten(name, 32) for name in names)
        subject = f"{both if len(names) == 2 else listed(names)} define"
        ending = ", and are left out"
    return f"{subject} {defined}{ending if is_left_out else ''}."


def details(result: Result) -> str:
    """Give the score and the rows that it holds on, beside its error, baseline and ceiling."""
    verdict = result.verdict
    if verdict is None or not verdict.n_rows:
        return ""
    ceiling, baseline = verdict.ceiling, "–" if result.done else "…"
    if result.baseline is not None:
        baseline = bits(result.baseline.score, ceiling)
    parts = [
        f"{bits(verdict.score, ceiling)} bits {_about(result, 40)}",
        f"± {bits(verdict.error, ceiling)} on {verdict.n_rows:,} rows",
        measure_of(result).short_skill(),
        f"{method_of(result).baseline_name} {baseline}",
        f"at most {bits(ceiling, ceiling)}" if np.isfinite(ceiling) else "",
    ]
    return " · ".join(filter(None, parts))
