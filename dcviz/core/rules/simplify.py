"""From the leaves of each cluster to fewer and shorter rules that let in the same rows."""

from collections.abc import Callable, Sequence
from itertools import pairwise

from dcviz.core.rules.bins import Bins, Box
from dcviz.core.types import Ints

# A longer list may be said by the categories that it lacks, which narrowing would add to.
_SHORT_LIST = 2


def contains(box: Box, other: Box) -> bool:
    """Tell whether every row of the other box is in this one."""
    return all(variable in other and other[variable] <= own for variable, own in box.items())


def less(box: Box, variable: int) -> Box:
    """Return a box without its condition on a variable."""
    return {other: kept for other, kept in box.items() if other != variable}


def simplified(bins: Bins, boxes: Sequence[Box], labels: Ints, cluster: int) -> list[Box]:
    """Return a cluster's rules, given boxes that tile the space, the largest first.

    A box grows into the others of its cluster wherever that saves a condition or a rule.
    """
    rules = [box for box, label in zip(boxes, labels, strict=True) if label == cluster]
    foreign = [box for box, label in zip(boxes, labels, strict=True) if label != cluster]
    done: list[Box] = []
    while rules:
        rule = rules.pop(0)
        for variable in list(rule):
            wider = _widened(bins, rule, variable, foreign)
            swallows = any(contains(wider, box) and not contains(rule, box) for box in rules + done)
            if variable not in wider or swallows:
                rule = wider
        rules = [box for box in rules if not contains(rule, box)]
        done = [box for box in done if not contains(rule, box)] + [rule]
    for rule in done[::-1]:
        others = [box for box in done if box is not rule]
        if _is_covered(rule, others, bins):
            done = others
    return done


def narrowed(bins: Bins, rules: Sequence[Box], is_enough: Callable[[Box], bool]) -> list[Box]:
    """Leave out of a short list of categories those whose rows meet the cluster's other rules."""
    rules = list(rules)
    for position, rule in enumerate(rules):
        others = rules[:position] + rules[position + 1 :]
        for variable, kept in rule.items():
            if bins.variables[variable].is_ordered or not 1 < len(kept) <= _SHORT_LIST:
                continue
            slices = {one: rules[position] | {variable: frozenset([one])} for one in kept}
            needed = frozenset(one for one in kept if not _is_covered(slices[one], others, bins))
            if needed != kept and is_enough(shorter := rules[position] | {variable: needed}):
                rules[position] = shorter
    return rules


def _widened(bins: Bins, box: Box, variable: int, foreign: Sequence[Box]) -> Box:
    """Let in all the bins of a variable that a box can take without touching a foreign one."""
    rest = less(box, variable)
    everything = bins.all_of(variable)
    free = everything.difference(*(f[variable] for f in foreign if _overlap(rest, f)))
    if free == everything:
        return rest
    if bins.variables[variable].is_ordered:  # the values must stay one range
        gaps = _gaps(bins, variable)
        values, reachable = set(box[variable] - gaps), free - gaps
        for end, step in ((min(values), -1), (max(values), 1)) if values else ():
            while (end := end + step) in reachable:
                values.add(end)
        free = frozenset(values | (gaps & free))
    return box | {variable: free}


def _overlap(box: Box, other: Box) -> bool:
    for variable, own in box.items():  # a plain loop is several times as fast as `any`
        if variable in other and own.isdisjoint(other[variable]):
            return False
    return True


def without(bins: Bins, box: Box, other: Box) -> list[Box]:
    """Return boxes that tile what is in one box and not in another."""
    if not _overlap(box, other):
        return [box]
    pieces = []
    for variable, theirs in other.items():
        own = box.get(variable) or bins.all_of(variable)
        pieces += [box | {variable: part} for part in _ranges(bins, variable, own - theirs)]
        box = box | {variable: own & theirs}
    return pieces


def _ranges(bins: Bins, variable: int, kept: frozenset[int]) -> list[frozenset[int]]:
    """Part the bins that a range has been taken out of into those below it and those above."""
    values = sorted(kept - _gaps(bins, variable))
    if bins.variables[variable].is_ordered:
        for position, (one, following) in enumerate(pairwise(values), 1):
            if following > one + 1:
                return [kept.difference(values[position:]), frozenset(values[position:])]
    return [kept] if kept else []


def _gaps(bins: Bins, variable: int) -> set[int]:
    return {int(bins.offsets[variable])} if bins.variables[variable].has_gaps else set()


def _is_covered(box: Box, others: Sequence[Box], bins: Bins) -> bool:
    """Tell whether some boxes together hold all of a box."""
    others = [other for other in others if _overlap(box, other)]
    if not others:
        return False
    return all(_is_covered(piece, others[1:], bins) for piece in without(bins, box, others[0]))
