"""A result's verdict in words."""

from typing import NamedTuple

import numpy as np

from dcviz.analysis.describe.measures import measure_of
from dcviz.analysis.describe.notes import defining_columns
from dcviz.analysis.describe.profiles import listed, shorten
from dcviz.analysis.plan import Method
from dcviz.analysis.result import Result
from dcviz.models.partitions import RulePartition

# Scores under a lower ceiling than this, in bits, get a third decimal.
_LOW_CEILING = 0.5
_NAME_LENGTH = 80
# Rules and planes whose scores differ by less than this share count as equal.
_AS_MUCH = 0.03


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
    if verdict is None:
        finding = f"Scoring what the {measure_of(result).noun}s say {about}…"
    elif verdict.found:
        finding = measure_of(result).finding()
    elif verdict.verdict == "too few":
        finding = f"Too few rows to tell {about}."
    else:
        finding = f"Nothing found {about}."
    return Headline(finding, f"{_definition(result)} {_against_planes(result)}".strip())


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
