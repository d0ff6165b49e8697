"""Whether to believe a result, in sentences for someone who has never heard of bits."""

import numpy as np

from dcviz.analysis.describe.headline import bits, method_of
from dcviz.analysis.describe.measures import measure_of
from dcviz.analysis.evaluation.stability import DISSOLVED, STABLE
from dcviz.analysis.result import Result
from dcviz.models.partitions import RulePartition
from dcviz.models.validation.evidence import N_PERMUTATIONS, Evidence

_VERDICTS = {
    "found": "The differences are more than chance.",
    "nothing": "The differences are no more than chance, so every {noun} gets the overall figure.",
    "too few": "There are too few rows to tell the differences from chance.",
}


def reasons(result: Result) -> list[str]:
    """Say how the result was tested, how firm its groups are, and what its figures mean."""
    verdict, measure = result.verdict, measure_of(result)
    if verdict is None or not verdict.n_rows:
        return [_VERDICTS["too few"]]
    noun = measure.noun
    lines = [
        f"{_VERDICTS[verdict.verdict].format(noun=noun)} The {noun}s were made again without some "
        f"of the rows, and tried on {result.inputs.dependence.unseen} ({verdict.n_rows:,} rows in "
        f"all). {_shuffles(verdict)}".strip()
    ]
    if verdict.found:
        lines += [
            _stability(result, noun),
            _score(result, verdict, measure.scored_noun),
            measure.skill(),
        ]
        lines.append(
            f"{noun.title()}s are chosen for their differences, which flatters them. The figures "
            "here are corrected for that: they are what to expect of new rows like these. They "
            "tell what goes together, and not what causes what."
        )
    return [line for line in lines if line]


def _shuffles(verdict: Evidence) -> str:
    if np.isnan(verdict.p_value):
        return ""
    count = round(verdict.p_value * (N_PERMUTATIONS + 1)) - 1
    return (
        f"Of {N_PERMUTATIONS} random shuffles of the target, {count or 'none'} did as well "
        f"(p = {verdict.p_value:.3f})."
    )


def _stability(result: Result, noun: str) -> str:
    if result.stability is None:
        return ""
    stability = result.stability[result.sizes > 0].round(2)
    n_stable, n_unstable = np.sum(stability >= STABLE), np.sum(stability < DISSOLVED)
    many = f"{n_stable or 'None'} of the {len(stability)}"
    if n_stable == len(stability):
        many = f"All {n_stable}"
    words = (
        f"{many} {noun}s came back much the same in those fits (a stability of {STABLE} or more, "
        "where 1 is the very same rows)."
    )
    if n_unstable:
        words += f" Do not rely on the borders of the {n_unstable} marked unstable."
    return words


def _score(result: Result, verdict: Evidence, noun: str) -> str:
    ceiling = verdict.ceiling
    words = (
        f"Knowing a row's {noun} gives {bits(verdict.score, ceiling)} bits about its target, give "
        f"or take {bits(verdict.error, ceiling)}. 0 is chance, and 1 halves the possibilities."
    )
    if np.isfinite(ceiling):
        words += f" So many {noun}s could give {bits(ceiling, ceiling)} at most."
    if result.baseline is not None:
        name, score = method_of(result).baseline_name, bits(result.baseline.score, ceiling)
        if isinstance(result.partition, RulePartition):
            words += f" Planes, which weigh all columns in a formula, give {score}."
        else:
            words += f" A fit that ignores the target ({name}) gives {score}."
    return words
