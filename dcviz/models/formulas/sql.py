"""A calculation as one SELECT, with a subquery for each step.

A feature is computed once and then named, so the query grows as clusters × features.
"""

from collections.abc import Sequence
from typing import Any

from sqlglot import exp
from sqlglot.generator import Generator

from dcviz.core.types import Floats
from dcviz.models.formulas.calculation import Calculation, Step
from dcviz.models.formulas.dialects import Dialect
from dcviz.models.formulas.expressions import (
    Expression,
    Input,
    Lookup,
    among,
    filled,
    in_groups,
    is_gap,
    literal,
    spell_float,
)

_SOURCE = "source"


def query(
    calculation: Calculation,
    dialect: Dialect,
    table: str | Sequence[str],
    column: str,
    names: Sequence[str],
) -> str:
    """Return a query for the table's columns and `column`; and for the clusters' names, if any."""
    writer, source = _Writer(dialect), _table(table)
    steps = dict(calculation.steps)
    blank = calculation.blank, literal(-1)
    if calculation.planes is None:
        tests = enumerate(calculation.rules or ())
        cluster = writer.case([blank, *((test, literal(k)) for k, own in tests for test in own)])
    else:
        sums = (_sum(plane, list(steps["features"])) for plane in calculation.planes)
        steps["scores"] = dict(zip(calculation.scores, sums, strict=True))
        cluster = writer.highest(calculation.scores, blank)
    output = exp.to_identifier(column, quoted=True)

    if dialect.excludes:
        helpers = [exp.column(name) for step in steps.values() for name in step]
        select = exp.Select().select(exp.Star(except_=helpers), exp.alias_(cluster, output))
        select = select.from_(writer.nested(steps, source), copy=False)
    else:
        by_row = exp.Select().select(cluster).from_(writer.nested(steps, None), copy=False)
        select = exp.Select().select(exp.Star(), by_row.subquery(output, copy=False), copy=False)
        select = select.from_(source, copy=False)
    if any(names):
        named = [(literal(k), literal(name)) for k, name in enumerate(names) if name]
        name = writer.case(named, subject=exp.column(output))
        outer = exp.Select().select(exp.Star(), exp.alias_(name, f"{column}_name", quoted=True))
        select = outer.from_(select.subquery("assigned", copy=False), copy=False)
    return str(select.sql(dialect.name, pretty=True, copy=False))


def _table(name: str | Sequence[str]) -> Expression:
    parts = name.split(".") if isinstance(name, str) else list(name)
    if not 1 <= len(parts) <= 3 or not all(isinstance(part, str) and part for part in parts):
        raise ValueError(
            f"table must be a name such as 'customers' or 'sales.customers', not {name!r}. If a "
            "part has a dot in it, pass a list of the parts."
        )
    own, schema, catalog = (*reversed(parts), None, None)[:3]
    return exp.table_(own, schema, catalog, quoted=True, alias=_SOURCE)


def _sum(plane: Floats, features: list[str]) -> Expression:
    """Return a plane's score, with a line for each term."""
    terms = [
        f"{'-' if weight < 0 else '+'} {spell_float(abs(weight))} * {feature}"
        for weight, feature in zip(plane, features, strict=False)
        if weight != 0
    ]
    groups = ["\n  ".join(group) for group in in_groups(terms)]
    lines = [spell_float(plane[-1]), *groups[:1], *(f"+ (0 {group})" for group in groups[1:])]
    return exp.var("\n  ".join(lines))


class _Writer:
    """Renders each expression on a line of its own, which sqlglot would break at every bracket."""

    def __init__(self, dialect: Dialect) -> None:
        self._dialect = dialect

    def nested(self, steps: dict[str, Step], source: Expression | None) -> Expression:
        """Return the steps, each selecting from the last. Without a `source`, they are by row."""
        inner = source
        for title, step in steps.items():
            select = exp.Select() if inner is None else exp.select("*").from_(inner, copy=False)
            named = (exp.alias_(self._rendered(own), name) for name, own in step.items())
            select = select.select(*named, copy=False)
            if source is None:  # or a planner would copy each expression to wherever it is used
                select = select.limit(1, copy=False)
            inner = select.subquery(title, copy=False)
        return inner

    def case(
        self,
        branches: list[tuple[Expression, Expression]],
        default: Expression | None = None,
        subject: Expression | None = None,
    ) -> Expression:
        lines = ["CASE" if subject is None else f"CASE {self._line(subject)}"]
        lines += [f"  WHEN {self._line(test)} THEN {self._line(own)}" for test, own in branches]
        if default is not None:
            lines.append(f"  ELSE {self._line(default)}")
        return exp.var("\n".join([*lines, "END"]))

    def highest(self, scores: list[str], blank: tuple[Expression, Expression]) -> Expression:
        """Return the number of the first of the highest scores."""
        columns = [exp.column(name) for name in scores]
        winner = literal(0)
        if len(columns) > 1:
            branches = [(own, literal(k)) for k, own in enumerate(columns)]
            winner = self.case(branches, subject=self._greatest(columns))
        test, none = map(self._line, blank)
        return exp.var(f"CASE WHEN {test} THEN {none}\nELSE {winner.name} END")

    def _greatest(self, values: list[Expression]) -> Expression:
        if self._dialect.greatest is None:
            rows = exp.values([(own,) for own in values], alias="own", columns=["score"])
            return exp.select("MAX(score)").from_(rows).subquery()
        if len(groups := in_groups(values)) > 1:
            values = [self._greatest(group) for group in groups]
        if len(values) == 1:
            return values[0]
        # No score is NULL, so the dialect's own way with those needs no translating.
        return exp.Anonymous(this=self._dialect.greatest, expressions=values)

    def _rendered(self, value: Any) -> Expression:
        if isinstance(value, Lookup):
            return self._lookup(value)
        if isinstance(value, exp.Var):
            return value
        return exp.var(self._line(self._read(value) if isinstance(value, Input) else value))

    def _read(self, column: Input) -> Expression:
        dialect = self._dialect
        # SQLite would take an unknown name in quotes for text, unless it has its table's.
        x = exp.column(exp.to_identifier(column.column, quoted=True), _SOURCE)
        if column.reading == "date":
            return filled(dialect.date, dialect.name, x=x)
        if column.reading == "flag":
            x = filled(dialect.flag, dialect.name, x=x)
        if column.reading != "category":
            return filled(dialect.number, dialect.name, x=x)
        text = filled(dialect.text, dialect.name, x=x)
        tidy = filled(f"NULLIF({dialect.tidy}, '')", dialect.name, x=text)
        if not column.verbatim:
            return tidy
        is_known = among(text, column.verbatim)
        return filled("CASE WHEN known THEN x ELSE tidy END", known=is_known, x=text, tidy=tidy)

    def _lookup(self, lookup: Lookup) -> Expression:
        key = exp.column(lookup.key)
        texts: dict[Any, list[str]] = {}
        for text, value in lookup.values.items():
            texts.setdefault(value, []).append(text)
        branches = [(among(key, own), literal(value)) for value, own in texts.items()]
        if lookup.other is None:
            return self.case(branches)
        case = self.case([(is_gap(key), literal(lookup.gap)), *branches], literal(lookup.other))
        return exp.var(exp.cast(case, "DOUBLE").sql(self._dialect.name))

    def _line(self, expression: Expression) -> str:
        if self._dialect.name == "tsql":
            expression = expression.transform(_for_sql_server)
        # A line break in the user's text must not be indented with the query's own.
        text = expression.sql(self._dialect.name)
        return str(text).replace("\n", Generator.SENTINEL_LINE_BREAK)


def _for_sql_server(node: Expression) -> Expression:
    """Write asinh, which it lacks, and text that is not ASCII, which it would lose."""
    if isinstance(node, exp.Asinh):
        return filled("(SIGN(x) * LN(ABS(x) + SQRT(POWER(x, 2) + 1)))", x=node.this)
    if isinstance(node, exp.Literal) and node.is_string and not node.name.isascii():
        return exp.National(this=node.name)
    return node
