"""The parts that a calculation is made of. An expression is a syntax tree of sqlglot's."""

from dataclasses import dataclass
from functools import cache
from typing import Any, Literal

from sqlglot import exp, parse_one

Expression = Any
# A "flag" is a number that a database may well keep as a boolean.
Reading = Literal["number", "flag", "date", "category"]

# A database reads a literal such as 0.1 as a decimal, and turns only a short one into the
# nearest float. With an exponent, it is a float from the start.
_EXACT_DIGITS = 15
# SQLite takes 127 arguments, and refuses a chain of some 500 terms.
_GROUP = 100


@dataclass(frozen=True)
class Input:
    """One of the user's columns, with NULL for a gap.

    A date is counted in days since 1970 in UTC. A category is text without spare spaces, unless
    it is one of those that are kept `verbatim`.
    """

    column: str
    reading: Reading
    verbatim: tuple[str, ...] = ()


@dataclass(frozen=True)
class Lookup:
    """The value that goes with the text named `key`, with that for a `gap` and for any `other`."""

    key: str
    values: dict[str, Any]
    gap: Any = None
    other: Any = None


def literal(value: Any) -> Expression:
    """Return a text, a float with all of its digits, or NULL. An expression stays as it is."""
    if value is None:
        return exp.null()
    if isinstance(value, str):
        return exp.Literal.string(value)
    if isinstance(value, exp.Expr):
        return value.copy()
    return exp.Literal(this=spell_float(value), is_string=False)


def spell_float(number: float) -> str:
    """Write a number so that any database reads it back unchanged."""
    text = repr(float(number)).removesuffix(".0")
    return f"{text}e0" if len(text) > _EXACT_DIGITS and "e" not in text else text


def filled(template: str, dialect: str = "postgres", **values: Any) -> Expression:
    """Return an expression with `values` for its names. They are never parsed, so text is safe."""

    def replaced(node: Expression) -> Expression:
        is_name = isinstance(node, exp.Column) and node.name in values
        return literal(values[node.name]) if is_name else node

    return _parsed(template, dialect).transform(replaced)


@cache
def _parsed(template: str, dialect: str) -> Expression:
    return parse_one(template, dialect=dialect)


def among(value: Expression, options: Any) -> Expression:
    """Return the test of whether a value is one of these texts or numbers."""
    return exp.In(this=value.copy(), expressions=[literal(option) for option in options])


def is_gap(value: Expression) -> Expression:
    """Return the test of whether a value is missing."""
    return filled("x IS NULL", x=value)


def minus(value: Expression, number: float) -> Expression:
    """Return the difference in brackets, with no two signs in a row."""
    if number == 0:
        return value
    return filled("(x - size)" if number > 0 else "(x + size)", x=value, size=abs(number))


def over(value: Expression, number: float) -> Expression:
    """Return the quotient. The divisor has a decimal point, or SQLite might divide integers."""
    text = spell_float(number)
    size = exp.Literal(this=f"{text}.0" if text.isdecimal() else text, is_string=False)
    return value if number == 1 else filled("x / size", x=value, size=size)


def in_groups(items: list[Any]) -> list[list[Any]]:
    """Cut a list into parts that any program takes as arguments, or as a chain of terms."""
    return [items[start : start + _GROUP] for start in range(0, len(items), _GROUP)]
