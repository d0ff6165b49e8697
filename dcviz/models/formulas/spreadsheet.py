"""A calculation as spreadsheet formulas, one to a column, which can be filled down.

A gap is the empty text. The user's own texts stand in a sheet of lookups, and never in a formula.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from sqlglot import exp
from xlsxwriter.utility import xl_col_to_name

from dcviz.io.writing.excel import Formula, Sheet
from dcviz.models.formulas.calculation import Calculation
from dcviz.models.formulas.expressions import Expression, Input, Lookup

_OPERATORS = {exp.Add: "+", exp.Sub: "-", exp.Mul: "*", exp.Div: "/"}
_COMPARISONS = {exp.EQ: "=", exp.LT: "<", exp.LTE: "<=", exp.GT: ">", exp.GTE: ">="}
_FUNCTIONS = (exp.Abs, exp.Acos, exp.Asinh, exp.Cos, exp.Sin)
# A tab, the two line ends and a hard space, which TRIM leaves in.
_SPACES = (9, 10, 13, 160)
# The first of January 1970 in a spreadsheet's calendar, and the milliseconds of a day.
_EPOCH, _DAY = 25_569, 86_400_000


def sheets(
    calculation: Calculation, rows: pd.DataFrame, clusters: Sequence[int], names: Sequence[str]
) -> list[Sheet]:
    """Return a sheet of some `rows` with the formulas beside them, and those that they refer to.

    `clusters` are the rows' own, for programs that show a sheet without calculating it.
    """
    steps = {name: own for step in calculation.steps.values() for name, own in step.items()}
    inputs = [own.column for own in steps.values() if isinstance(own, Input)]
    rules = [test for own in calculation.rules or () for test in own]
    titles = [*steps, *(f"dc rule {n}" for n in range(1, len(rules) + 1)), *calculation.scores]
    cluster = _cell(len(inputs))
    writer = _Writer(
        inputs={column: _cell(position) for position, column in enumerate(inputs)},
        cells={title: _cell(position) for position, title in enumerate(titles, len(inputs) + 2)},
    )
    texts = [writer.text(value) for value in (*steps.values(), *rules)]
    weights = []
    if calculation.planes is None:
        cells = (writer.cells[title] for title in titles[len(steps) :])
        for own in calculation.rules or ():
            texts.append(f"IF(OR({','.join(next(cells) for _ in own)}),1,0)")
    else:
        features = list(calculation.steps["features"])
        table = pd.DataFrame(
            np.roll(calculation.planes, 1, axis=1), columns=["constant", *features]
        )
        weights = [Sheet("weights", table.rename_axis("cluster").reset_index())]
        last = xl_col_to_name(len(features) + 1)
        for row in range(2, len(table) + 2):
            slopes = f"weights!$C${row}:${last}${row}"
            texts.append(f"weights!$B${row}+SUMPRODUCT({slopes},{writer.span(features)})")

    scores = writer.span(calculation.scores)
    winner = f"IF({writer.text(calculation.blank)},-1,MATCH(MAX({scores}),{scores},0)-1)"
    name = f'IF({cluster}<0,"",INDEX({writer.listed("name", names)},{cluster}+1)&"")'
    formulas = [
        Formula("cluster", winner, list(clusters)),
        Formula("name", name, [names[own] if own >= 0 else "" for own in clusters]),
        *map(Formula, titles, texts),
    ]
    lookups = Sheet("lookups", pd.concat(writer.lookups, axis=1))
    return [Sheet("formula", rows[inputs], formulas), *weights, lookups]


def _cell(position: int) -> str:
    return xl_col_to_name(position) + "{row}"


class _Writer:
    """Renders expressions, given the `cells` of their names and of the user's `inputs`."""

    def __init__(self, inputs: dict[str, str], cells: dict[str, str]) -> None:
        self._inputs, self.cells = inputs, cells
        self.lookups: list[pd.Series] = []

    def span(self, names: list[str]) -> str:
        """Return the range of cells that lie side by side."""
        return f"{self.cells[names[0]]}:{self.cells[names[-1]]}"

    def listed(self, title: str, values: Sequence[Any], skip: int = 0) -> str:
        """Add a column to the lookups, and return its range."""
        letter = xl_col_to_name(len(self.lookups))
        self.lookups.append(pd.Series(values, name=title, dtype=object))
        return f"lookups!${letter}${2 + skip}:${letter}${len(values) + 1}"

    def text(self, node: Any) -> str:
        """Return the formula of an `Input`, a `Lookup` or an expression."""
        if type(node) in _OPERATORS:
            return self.text(node.left) + _OPERATORS[type(node)] + self.text(node.right)
        if type(node) in _COMPARISONS:
            return self._comparison(node)
        if isinstance(node, _FUNCTIONS):
            return f"{node.sql_name()}({self.text(node.this)})"
        writers: dict[type, Callable[[Any], str]] = {
            Input: self._input,
            Lookup: self._lookup,
            exp.And: lambda own: f"AND({','.join(map(self.text, own.flatten()))})",
            exp.Or: lambda own: f"OR({','.join(map(self.text, own.flatten()))})",
            exp.Not: self._negation,
            exp.Case: self._case,
            exp.Coalesce: self._coalesce,
            exp.Column: lambda own: self.cells[own.name],
            exp.In: self._among,
            exp.Is: lambda own: f'{self.text(own.this)}=""',
            exp.Literal: lambda own: own.name.removesuffix("e0").upper(),
            exp.Null: lambda _: '""',
            exp.Paren: lambda own: f"({self.text(own.this)})",
        }
        return writers[type(node)](node)

    def _input(self, column: Input) -> str:
        cell = self._inputs[column.column]
        if column.reading == "category":
            text = f'{cell}&""'
            for code in _SPACES:
                text = f'SUBSTITUTE({text},_xlfn.UNICHAR({code})," ")'
            if not column.verbatim:
                return f"TRIM({text})"
            known = self.listed(column.column, column.verbatim)
            return f"IF(SUMPRODUCT(--EXACT({known},{cell}))>0,{cell},TRIM({text}))"
        value = f"{cell}+0"
        if column.reading == "date":
            day = f'IF(ISNUMBER({cell}),{cell},VALUE(SUBSTITUTE({cell},"T"," ")))'
            value = f"ROUND(({day}-{_EPOCH})*{_DAY},0)/{_DAY}"
        return f'IF(TRIM({cell})="","",{value})'

    def _lookup(self, lookup: Lookup) -> str:
        """MATCH would ignore letter case, and read * and ? as wildcards."""
        keys = self.listed(lookup.key, ["(any other)", None, *lookup.values], skip=1)
        values = self.listed("stands for", [lookup.other, lookup.gap, *lookup.values.values()])
        position = f"SUMPRODUCT(EXACT({keys},{self.cells[lookup.key]})*(ROW({keys})-2))"
        found = f"INDEX({values},1+{position})"
        return f'{found}&""' if lookup.other is None else found  # an empty cell would read as 0

    def _comparison(self, node: Expression) -> str:
        left = self.text(node.left)
        if node.right.is_string:
            return f"EXACT({left},{self.listed(node.left.name, [node.right.name]).split(':')[0]})"
        # Any text, a gap too, would count as greater than a number.
        return f"AND(ISNUMBER({left}),{left}{_COMPARISONS[type(node)]}{self.text(node.right)})"

    def _among(self, node: Expression) -> str:
        value, options = self.text(node.this), node.expressions
        if not options[0].is_string:
            return f"OR({','.join(f'{value}={self.text(own)}' for own in options)})"
        known = self.listed(node.this.name, [own.name for own in options])
        return f"SUMPRODUCT(--EXACT({known},{value}))>0"

    def _negation(self, node: Expression) -> str:
        """As in SQL, a gap is no more outside a set than inside it."""
        return f'AND({self.text(node.this.this)}<>"",NOT({self.text(node.this)}))'

    def _case(self, node: Expression) -> str:
        text = self.text(node.args["default"])
        for branch in reversed(node.args["ifs"]):
            text = f"IF({self.text(branch.this)},{self.text(branch.args['true'])},{text})"
        return text

    def _coalesce(self, node: Expression) -> str:
        value = self.text(node.this)
        return f'IF({value}="",{self.text(node.expressions[0])},{value})'
