"""A result's verdict in words."""

from typing import NamedTuple

import numpy as np

from dcviz.analysis.describe import rates
from dcviz.analysis.describe.notes import defining_columns
from dcviz.analysis.describe.profiles import listed, shorten
from dcviz.analysis.result import Result
from dcviz.data.schema.kinds import spell

# Scores under a lower ceiling than this, in bits, get a third decimal.
_LOW_CEILING = 0.5
# A group with fewer labelled rows is too unsure to be an end of the headline's range.
_FEWEST_ROWS = 10
# Of many classes, the best guess is told if it is right for this share of the rows more.
_BETTER_GUESS = 0.1


class Headline(NamedTuple):
    """Plain text: a few `large` words, the `rest` of their sentence, and `more` sentences."""

    large: str
    rest: str
    more: str


def _bits(value: float, ceiling: float) -> str:
    decimals = 2 if ceiling >= _LOW_CEILING else 3
    return f"{value:z.{decimals}f}" if np.isfinite(value) else "–"


def _about(result: Result, length: int) -> str:
    subject = "the paired columns" if result.is_associative else shorten(result.target.name, length)
    return f"about {subject} on {result.inputs.dependence.unseen}."


def headline(result: Result) -> Headline:
    """Say what was found, and on which held-out rows."""
    verdict, definition = result.verdict, _definition(result)
    about = _about(result, 48)
    if verdict is None:
        return Headline("Scoring", f"what the {result.group_name}s say {about}", definition)
    if verdict.found:
        score = f"That is {_bits(verdict.score, verdict.ceiling)} bits {_about(result, 26)}"
        return Headline(*_finding(result), f"{score} {definition}".strip())
    large = "Too few rows to tell" if verdict.verdict == "too few" else "Nothing found"
    return Headline(large, about, definition)


def _finding(result: Result) -> tuple[str, str]:
    """Give the range of a rate or a mean between groups, or how well they guess a class."""
    group, name = result.group_name, shorten(result.target.name, 48)
    estimate, overall, sizes = (result.rates[n].values for n in ("estimate", "overall", "labelled"))
    is_large = sizes >= min(_FEWEST_ROWS, np.median(sizes))
    shown = rates.shown_rates(result)
    if "shown" not in shown:
        means = shown["estimate"].values[is_large]
        mean = spell(shown["overall"].item())
        span = f"{spell(means.min())} to {spell(means.max())}"
        return span, f"is the mean {name}, depending on the {group} ({mean} overall)."
    position = shown["shown"].values[0]
    if not rates.is_two_classes(result.rates):
        right = np.average(estimate.max(axis=1), weights=result.table().sum(axis=1))
        if right >= overall.max() + _BETTER_GUESS:
            blind = f"{rates.percent(overall.max())} without it"
            return f"{rates.percent(right)} right", f"in guessing {name} by the {group} ({blind})."
        position = np.ptp(estimate[is_large], axis=0).argmax()
    shares, value = estimate[is_large, position], shorten(result.class_names[position], 24)
    have = f"are {value}" if result.is_associative else f"have {name} = {value}"
    return (
        f"{rates.percent(shares.min())} to {rates.percent(shares.max())}",
        f"{have}, depending on the {group} ({rates.percent(overall[position])} overall).",
    )


def _definition(result: Result) -> str:
    """Say which recodings determine the target, if some do."""
    if not (names := defining_columns(result)):
        return ""
    defined = "the class" if result.target.edges is None else "the target"
    is_left_out = set(names) <= set(result.inputs.left_out)
    if len(names) == 1:
        subject, ending = f"{listed(names)} defines", ", and is left out"
    else:
        both = " and ".join(shorten(name, 32) for name in names)
        subject = f"{both if len(names) == 2 else listed(names)} define"
        ending = ", and are left out"
    return f"{subject} {defined}{ending if is_left_out else ''}."


def details(result: Result) -> str:
    """Put the score beside its baseline, its ceiling and its error."""
    verdict = result.verdict
    if verdict is None or not verdict.n_rows:
        return ""
    ceiling = verdict.ceiling
    if result.baseline is None:
        baseline = "–" if result.done else "…"
    else:
        baseline = _bits(result.baseline.score, ceiling)
    return (
        f"{result.inputs.method.baseline_name} {baseline} · at most {_bits(ceiling, ceiling)} · "
        f"{_bits(verdict.score, ceiling)} ± {_bits(verdict.error, ceiling)} bits on "
        f"{verdict.n_rows:,} held-out rows"
    )
