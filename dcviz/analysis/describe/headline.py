"""A result's verdict in words."""

import numpy as np

from dcviz.analysis.describe.profiles import shorten
from dcviz.analysis.result import Result

# Scores under a lower ceiling than this, in bits, get a third decimal.
_LOW_CEILING = 0.5


def _bits(value: float, ceiling: float) -> str:
    decimals = 2 if ceiling >= _LOW_CEILING else 3
    return f"{value:z.{decimals}f}" if np.isfinite(value) else "–"


def _subject(result: Result) -> str:
    return "the paired columns" if result.is_associative else shorten(result.target.name, 60)


def headline(result: Result) -> tuple[str, str]:
    """Return a few large words and the rest of their sentence, as plain text."""
    verdict, target = result.verdict, _subject(result)
    if verdict is None:
        return "Scoring", f"what the {result.group_name}s say about {target}"
    if verdict.found:
        bits = _bits(verdict.score, verdict.ceiling)
        return f"{bits} bits", f"about {target} on {result.inputs.dependence.unseen}"
    if verdict.verdict == "too few":
        return "Too few rows to tell", f"whether anything here matters to {target}"
    return "Nothing found", f"about {target} on {result.inputs.dependence.unseen}"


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
        f"{_bits(verdict.score, ceiling)} ± {_bits(verdict.error, ceiling)} bits per row on "
        f"{verdict.n_rows:,} held-out rows"
    )
