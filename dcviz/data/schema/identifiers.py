"""Columns that name rows, people or categories rather than measure them."""

import re

import numpy as np
import pandas as pd

from dcviz.core.types import Floats
from dcviz.data.schema import kinds

_OWNERS = (
    "client|cust|customer|user|emp|employee|pat|patient|acct|account|member|order|case|record"
    "|subject|student|invoice|loan|policy|row|obs|serial|respondent|participant|passenger|person"
    "|ticket|transaction|sample|card|phone"
)
# These patterns are matched against a column's name as `words_of` spells it.
_ID = re.compile(
    rf"\b(id|uid|uuid|pid|key|identifier|ssn|phone)$|^id\b|^(index|unnamed 0)$"
    rf"|\b({_OWNERS}) ?(id|no|nr|num|number|key)$"
)
_NUMBER = re.compile(r"\b(no|nr|num|number)$|nummer$|\bnumero\b")
_CODE = re.compile(
    r"(?<!\bof )\b(id|code|zip|zip ?5|zipcode|postcode|postalcode|postal|plz|fips|geoid|cep"
    rf"|pincode|naics|sic|sku|({_OWNERS})id)$|postleitzahl|postinumero|postnummer|postnr"
)
_MEASURE = re.compile(
    r"\b(x|y|t)\b|time|date|stamp|epoch|east|north|coord|price|income|amount|value|pop|salary"
    r"|revenue|cost|sales|total|count\b|balance|area|size|bytes|assets"
)
_PERSON = re.compile(
    r"\b(first|last|middle|given|family|full|maiden|nick|sur|fore|user|[fl]|customer|client|patient"
    r"|employee|student|member|contact|person|owner|respondent|passenger|applicant|holder) ?name$"
    r"|\b(e ?mail( address)?|vorname|nachname|etunimi|sukunimi|apellidos?|prénom|prenom)$"
)
_WORD, _CAPITAL_INSIDE = re.compile(r"[^\W_]+"), re.compile(r"(?<=[a-z])(?=[A-Z])")
_ANY_NAME = re.compile(r"^(name|names|nom|nombre|nimi|namn|navn|naam)$")
_CAPITALIZED = r"[^\W\d_][\w'’.-]*,?( [^\W\d_][\w'’.-]*){1,3}"
# The first word, after any title, or after the comma of "Smith, John".
_FIRST_NAME = r"^(?:.*, )?(?:(?:mr|mrs|ms|miss|dr)\.? )?(\w+)"
_GIVEN_NAMES = frozenset(
    """
    aaron adam ahmed alex alexander ali alice amanda amy ana andrea andreas andrew angela ann anna
    anne anthony antonio ashley barbara ben betty bob brian carlos carol charles chloe chris
    christopher claire daniel david deborah donald dorothy edward elena elizabeth emily emma eric
    erik eva fatima frank george grace hannah hans harry helen henry ivan jack jacob james jan jane
    jason jean jennifer jessica joe john jose joseph joshua juan juha julia karen kate kenneth kevin
    kimberly laura liam linda lisa lucas lucy luis marco margaret maria marie mark martin mary
    matthew matti melissa mia michael michelle mike mohammed muhammad nancy nicole noah olga oliver
    olivia omar patricia paul pedro peter pierre priya rachel rebecca richard robert ryan sam sandra
    sara sarah scott sofia sophia sophie stephanie stephen steven susan thomas tom wei william
    """.split()
)
# A few repeats, as of a row entered twice, do not make an identifier a category.
_NEARLY_ALL = 0.9
# In fewer rows than this, all values differ by chance.
FEWEST_ROWS = 8
# Up to this many different values are categories, however few rows each has.
_FEW_CATEGORIES = 30
_SAMPLED_ROWS = 2000
_FIRST_LOOK = 64  # a measurement shows a fraction within so many rows
# Fewer values than this are categories, even if they are also given names.
_FEWEST_NAMES = 5


def words_of(name: object) -> str:
    """Spell a column's name as words in lower case: "CustomerID" is "customer id"."""
    return " ".join(_WORD.findall(_CAPITAL_INSIDE.sub(" ", str(name)))).lower()


def is_identifier(column: pd.Series) -> bool:
    """Tell whether a column names its rows: text that seldom repeats, or numbers named as IDs."""
    kind = kinds.kind_of(column)
    if kind == "category":
        count, distinct = _count_distinct(column)
        mostly = distinct > max(count / 2, _FEW_CATEGORIES)
        return count >= FEWEST_ROWS and (mostly or distinct >= _NEARLY_ALL * count)
    name = words_of(column.name)
    if not (_ID.search(name) or _NUMBER.search(name)) or _whole_numbers(column) is None:
        return False
    count, distinct = _count_distinct(column)
    needed = 0.5 if _ID.search(name) else _NEARLY_ALL
    return count >= FEWEST_ROWS and distinct > needed * count


def counts_rows(column: pd.Series) -> bool:
    """Tell whether a column of any name runs through consecutive numbers, about once each."""
    numbers = _whole_numbers(column)
    if numbers is None or len(numbers) < 20:
        return False
    if not _NEARLY_ALL * len(numbers) - 1 <= np.ptp(numbers) < 1.5 * len(numbers):
        return False
    count, distinct = _count_distinct(column)
    return distinct >= (_NEARLY_ALL if count >= 50 else 1) * count


def is_serial_number(column: pd.Series) -> bool:
    """Tell whether a column holds long numbers of one length, as account numbers are.

    Measurements seldom have six significant digits, and times and amounts are named as such.
    """
    numbers = _whole_numbers(column)
    if numbers is None or len(numbers) < 20 or numbers.min() < 100_000:
        return False
    one_length = np.ptp(np.floor(np.log10([numbers.min(), numbers.max()]))) == 0
    if not one_length or np.mean(numbers % 10 == 0) > 0.5 or _MEASURE.search(words_of(column.name)):
        return False
    count, distinct = _count_distinct(column)
    return distinct >= _NEARLY_ALL * count


def is_code(column: pd.Series) -> bool:
    """Tell whether numbers are named as postal or similar codes, which have no order."""
    if not _CODE.search(words_of(column.name)):
        return False
    numbers = _whole_numbers(column)
    return numbers is not None and len(np.unique(numbers)) > 2


def is_personal_name(column: pd.Series) -> bool:
    """Tell whether text holds people's names or e-mail addresses, however often they repeat."""
    if kinds.kind_of(column) != "category":
        return False
    distinct, name = kinds.distinct_among(column, _step(column))[0], words_of(column.name)
    if len(distinct) <= 2:  # such as whether there is an e-mail address
        return False
    some = [str(value).strip() for value in distinct]
    if _PERSON.search(name) or (_ANY_NAME.search(name) and len(some) > _FEW_CATEGORIES):
        return True
    if _share_matching(r"[^@\s]+@[^@\s]+\.\w+", some) > 0.5:
        return True
    if len(some) < _FEWEST_NAMES:
        return False
    firsts = [re.search(_FIRST_NAME, value.lower()) for value in some]
    given = np.mean([first is not None and first[1] in _GIVEN_NAMES for first in firsts])
    is_full_name = _share_matching(_CAPITALIZED, some) > _NEARLY_ALL
    # Many towns and streets are named after people, but not a quarter of a column's.
    return bool(given > (0.25 if is_full_name else 0.5))


def _share_matching(pattern: str, values: list[str]) -> float:
    return sum(re.fullmatch(pattern, value) is not None for value in values) / len(values)


def _step(column: pd.Series) -> int:
    """Return how far apart the rows of a sample are."""
    return len(column) // _SAMPLED_ROWS + 1


def _count_distinct(column: pd.Series) -> tuple[int, int]:
    """Count the values, and the different ones; only those of a sample, if most of it repeats."""
    for step in dict.fromkeys([_step(column), 1]):
        codes, values = kinds.as_categories(column.iloc[::step])
        if len(values) < (count := int(np.count_nonzero(codes >= 0))) / 4:
            break
    return count, len(values)


def _whole_numbers(column: pd.Series) -> Floats | None:
    """Return the values that are present, if there are some and all are whole numbers."""
    if column.dtype.kind in "bm" or kinds.kind_of(column) != "number":
        return None
    numbers = kinds.as_numbers(column, "number")
    if column.dtype.kind in "iu" and kinds.is_plain(column.dtype):
        return numbers if len(numbers) else None
    for part in (numbers[:_FIRST_LOOK], numbers):
        if np.any(part > np.floor(part)):
            return None
    numbers = numbers[np.isfinite(numbers)]
    return numbers if len(numbers) else None
