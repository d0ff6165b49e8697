"""A result's verdict in words."""

import numpy as np

from dcviz.analysis.result import Result

# A doubtful score above this share of the ceiling is too large to be called nothing.
_INCONCLUSIVE = 0.15
# Scores under a lower ceiling than this, in bits, get a third decimal.
_LOW_CEILING = 0.5


def _bits(value: float, ceiling: float) -> str:
    decimals = 2 if ceiling >= _LOW_CEILING else 3
    return f"{value:z.{decimals}f}" if np.isfinite(value) else "–"


def headline(result: Result, target: str) -> tuple[str, str]:
    """Return a few large words and the rest of their sentence, about `target` as written."""
    verdict = result.verdict
    if verdict is None:
        return "Scoring", f"what the {result.group_name}s say about {target}"
    if verdict.n_rows < 2 or not np.isfinite(verdict.error):
        return "Not scored", "too few rows or groups can be set aside"
    if verdict.found:
        return f"{_bits(verdict.score, verdict.ceiling)} bits", f"about {target} on unseen rows"
    if verdict.score > _INCONCLUSIVE * verdict.ceiling:
        return "Inconclusive", f"about {target}: too few unseen rows or groups to tell"
    return "Nothing found", f"about {target} beyond chance"


def details(result: Result) -> str:
    """Put the score beside its baseline, its ceiling and its error."""
    verdict = result.verdict
    if verdict is None:
        return ""
    ceiling = verdict.ceiling
    if result.baseline is None:
        baseline = "–" if result.done else "…"
    else:
        baseline = _bits(result.baseline.score, ceiling)
    fit = "training" if result.twin is None else "a fit with the same settings"
    return (
        f"{result.inputs.method.baseline_name} {baseline} · at most {_bits(ceiling, ceiling)} · "
        f"{_bits(verdict.score, ceiling)} ± {_bits(verdict.error, ceiling)} bits per row on "
        f"{verdict.n_rows:,} rows kept out of {fit}"
    )
